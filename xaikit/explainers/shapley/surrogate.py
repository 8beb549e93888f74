"""A surrogate of the model as a control variate (Witter, Liu and Musco, 2025).

The surrogate's gains are taken off the model's on every walk, and its Shapley values are added back. What
the two have in common then adds no error, and a poor surrogate adds no bias. All rows share it.
The paper uses boosted trees. This is a small network, which learns from the walks that were made anyway,
sooner and more closely than trees do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xaikit.core.interface import Case
from xaikit.core.threads import in_threads, slices
from xaikit.explainers.shapley import surrogate_kernels as kernels
from xaikit.explainers.shapley.function_walks import FunctionWalks
from xaikit.explainers.shapley.gains import Walks, random_orders
from xaikit.explainers.shapley.surrogate_kernels import BINS, UNITS

SHORT_STEPS = 200
EPOCHS, MOST_EPOCHS, LEAST_STEPS = 10, 20, 900
BATCH = 48
RATES = np.array([0.002, 0.008], np.float32)
SHRINKAGES = np.array([0.05, 0.025], np.float32)
"""Each is for the bins, and for the values."""
HEAD_RATE = 0.012
LEVEL_WEIGHT = 0.0005
LEAST_SPREAD = 0.1
HELD_OUT = 200
NEGLIGIBLE = 1e-3
"""Two walks that differ by less than this share of their gains leave nothing to win."""
LINEAR_UNITS = 2
GOOD_ENOUGH, MOST_VARIANCE_LEFT = 0.06, 0.8
"""Shares of the variance left. Below the first a short training will do; above the second it is unused."""
ORDERS = 2048
AIM, ADDED_VARIANCE = 0.14, 0.15
"""Its own values are sampled too: until `AIM` of the variance is left in all, or they add only this share."""
MOST_ORDERS_PER_WALK = 24


@dataclass(frozen=True)
class Surrogate:
    inputs: np.ndarray
    head: np.ndarray
    squashed: bool
    """Whether its score goes through a sigmoid, as that of a probability does."""
    columns: np.ndarray
    """The features that it reads: those that have moved the output. The others keep their zeros."""
    bins: np.ndarray
    values: np.ndarray
    """The draws and then the rows, in `columns`: each cell's bin, and its standardised value."""
    draws: int
    features: int
    case: Case
    weight: float = 1.0
    variance_left: float = 1.0

    def walks(self, rows: np.ndarray, draws: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """Like `FunctionWalks.walks`."""
        flat = orders.reshape(-1, orders.shape[2])
        ways = self.ways(self.pairs(rows, draws), self.narrowed(flat))
        if len(self.columns) < flat.shape[1]:
            taken = np.insert(np.isin(flat, self.columns).cumsum(axis=1), 0, 0, axis=1)
            ways = np.take_along_axis(ways, taken[:, None], axis=2)
        return _joined(ways).reshape(*draws.shape, -1)

    def ways(self, pairs: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """(pairs, 2, columns + 1): its outputs while the columns are put in, and while they are taken out."""
        return np.float64(self.weight) * kernels.walks(*self._network, pairs, orders)

    @property
    def _network(self) -> tuple[np.ndarray, np.ndarray, bool, np.ndarray, np.ndarray]:
        return self.inputs, self.head, self.squashed, self.bins, self.values

    def shapley_values(self, rows: np.ndarray, walks_per_draw: float) -> np.ndarray:
        """(rows, 2, features): its values, and their variance."""
        rng, pairs = np.random.default_rng([self.case.seed, rows[0]]), self.pairs(rows, np.arange(self.draws))
        left = self.variance_left
        per_walk = min((1 - left) / max(AIM - left, ADDED_VARIANCE * left), MOST_ORDERS_PER_WALK)
        count = int(np.ceil(per_walk * walks_per_draw))
        # With few draws, the variance needs more groups of orders to be measured from.
        groups = min(max(2, 32 // self.draws), count + 1)
        total = len(pairs) * groups * -(-count // groups)
        orders = random_orders(rng, (min(total, max(ORDERS, 16 * count)),), len(self.columns))
        picks = (np.arange(total) % len(orders)).reshape(len(pairs), -1)
        means = self.mean_gains(pairs, orders, picks, groups).reshape(len(rows), self.draws, groups, -1)
        estimate = np.zeros((len(rows), 2, self.features))
        estimate[:, 0, self.columns] = means.mean(axis=(1, 2))
        estimate[:, 1, self.columns] = means.var(axis=2, ddof=1).mean(axis=1) / (groups * self.draws)
        return estimate

    def pairs(self, rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return np.stack(np.broadcast_arrays(self.draws + rows[:, None], draws), axis=2).reshape(-1, 2)

    def narrowed(self, orders: np.ndarray) -> np.ndarray:
        """(walks, features) orders, as orders of `columns`."""
        if len(self.columns) == orders.shape[1]:
            return orders
        places = np.full(orders.shape[1], -1, np.int32)
        places[self.columns] = np.arange(len(self.columns))
        return (own := places[orders])[own >= 0].reshape(len(orders), -1)

    def mean_gains(self, pairs: np.ndarray, orders: np.ndarray, picks: np.ndarray, groups: int) -> np.ndarray:
        """(pairs, groups, columns). Each pair's `picks` among the `orders` are split into equal groups."""

        def of_pairs(some: slice) -> np.ndarray:
            return kernels.mean_gains(
                *self._network, pairs[some], orders, picks[some].reshape(-1, groups, size)
            )

        size = picks.shape[1] // groups
        pieces = slices(len(pairs), (1 << 17) // (picks.shape[1] * len(self.columns)))
        return self.weight * np.concatenate(list(in_threads(of_pairs, pieces, self.case.jobs)))


def surrogates_for(game: FunctionWalks, made: list[Walks], case: Case, least: int) -> dict[int, Surrogate]:
    """A surrogate for each output that has `least` walks, if it cuts the variance on held-out ones."""
    columns = np.flatnonzero(game.has_moved)
    if len(columns) < 3:
        return {}
    bins, values = _encoded(np.vstack([game.removed, game.rows])[:, columns])
    rng, empty = np.random.default_rng(case.seed), np.empty(0)
    blank = Surrogate(empty, empty, False, columns, bins, values, game.draws, len(game.has_moved), case)
    pairs = np.vstack([blank.pairs(some.rows, some.draws) for some in made])
    orders = np.vstack([some.orders.reshape(-1, some.orders.shape[2]) for some in made])
    outputs = np.vstack([some.outputs.reshape(-1, some.outputs.shape[2]) for some in made])
    # The walks' points, less those after a step of a feature that the surrogate does not read.
    is_read = np.insert(game.has_moved[orders], 0, True, axis=1)
    ways = outputs[:, : is_read.shape[1]], outputs[:, -is_read.shape[1] :]
    targets = np.stack([way[is_read].reshape(len(way), -1) for way in ways], axis=1)
    orders, explained, surrogates = blank.narrowed(orders), game.outputs[pairs[:, 0] - game.draws], {}
    for output in np.flatnonzero(np.bincount(explained) >= least):
        own = np.flatnonzero(explained == output)
        held_out = own[_twins(pairs[own], rng)]
        gains = _gains(orders[held_out], targets[held_out])
        if np.abs(gains[::2] - gains[1::2]).sum() <= NEGLIGIBLE * np.abs(gains).sum():
            continue
        training = rng.permutation(np.setdiff1d(own, held_out))
        for trained in _training(blank, pairs[training], orders[training], targets[training], rng):
            weighted = _weighted(trained, pairs[held_out], orders[held_out], gains)
            if weighted.variance_left < GOOD_ENOUGH:
                break
        if weighted.variance_left < MOST_VARIANCE_LEFT:
            surrogates[int(output)] = weighted
    return surrogates


def _encoded(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's bin by rank, in which gaps come last, and its standardised value, which for a gap is 0."""
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in table.T])
    known = np.ma.masked_invalid(table)
    values = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    return (ranks * BINS // len(table)).astype(np.uint8), np.ascontiguousarray(values, np.float32)


def _twins(pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions of some walks, two by two on the same pair."""
    order = np.lexsort(pairs.T)
    seconds = 1 + np.flatnonzero((np.diff(pairs[order], axis=0) == 0).all(axis=1))
    seconds = rng.permutation(seconds)[: min(HELD_OUT, len(pairs) // 16)]
    return np.column_stack([order[seconds - 1], order[seconds]]).ravel()


def _joined(ways: np.ndarray) -> np.ndarray:
    return np.concatenate([ways[:, 0], ways[:, 1, 1:]], axis=1)


def _walks(orders: np.ndarray, ways: np.ndarray) -> Walks:
    return Walks(np.arange(1), 0, np.arange(len(orders))[None], orders[None], _joined(ways)[None])


def _gains(orders: np.ndarray, ways: np.ndarray) -> np.ndarray:
    return _walks(orders, ways).gains()[0]


def _training(
    blank: Surrogate, pairs: np.ndarray, orders: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> Iterator[Surrogate]:
    """The surrogate after a short training, and then after a full one."""
    squashed, features = bool(targets.min() >= 0 and targets.max() <= 1), orders.shape[1]
    centre, scale = (0.0, 1.0) if squashed else (targets.mean(), targets.std() or 1.0)
    scaled = ((targets - centre) / scale).astype(np.float32)
    sample = _walks(orders[:1000], scaled[:1000])
    sizes = np.sqrt((sample.gains()[0] ** 2).mean(axis=0)) + 1e-12
    jumps, gradient, squares = np.zeros((3, features, BINS + 1, UNITS), np.float32)
    jumps[:, BINS] = rng.normal(size=(features, UNITS)) * (0.5 * sizes / np.linalg.norm(sizes))[:, None]
    inputs, (head, of_head, head_squares) = jumps.copy(), np.zeros((3, 3, UNITS), np.float32)
    head[0], head[1] = rng.normal(scale=0.15, size=UNITS), 0.2 * (-1) ** np.arange(UNITS)
    head[2, :LINEAR_UNITS] = -1e9
    spreads = np.sqrt(sample.interactions()[0].mean(axis=0)) + 1e-12
    # Weighted so, the squared errors add up like absolute ones, and weak features are learned too.
    weights = np.append(1 / (spreads / spreads.mean() + LEAST_SPREAD), LEVEL_WEIGHT).astype(np.float32)
    data, epoch = (blank.bins, blank.values, pairs, orders, scaled), len(pairs) // BATCH
    for steps in (SHORT_STEPS, int(np.clip(LEAST_STEPS, EPOCHS * epoch, MOST_EPOCHS * epoch))):
        for step in range(steps):
            batch = (step * BATCH + np.arange(BATCH)) % len(pairs)
            kernels.add_gradients(inputs, head, squashed, *data, batch, weights, gradient, of_head)
            # The rate warms up, and falls to nothing over the second half.
            rate, memory = min((step + 1) / 20, 1, 2 * (1 - step / steps)), min(step / (step + 1), 0.99)
            kernels.update_inputs(
                inputs, jumps, gradient, squares, rate * RATES, SHRINKAGES, np.float32(memory)
            )
            head_squares = memory * head_squares + (1 - memory) * of_head**2
            head -= rate * HEAD_RATE * of_head / np.sqrt(head_squares + 1e-20)
            of_head[:] = 0
        yield replace(blank, inputs=inputs, head=head, squashed=squashed, weight=float(scale))


def _weighted(trained: Surrogate, pairs: np.ndarray, orders: np.ndarray, gains: np.ndarray) -> Surrogate:
    """The surrogate at the weight that leaves the least variance. The walks are two by two on one pair."""
    own = _gains(orders, trained.ways(pairs, orders))
    noise, own_noise = (gains[::2] - gains[1::2]).ravel(), (own[::2] - own[1::2]).ravel()
    weight = np.clip(noise @ own_noise / max(own_noise @ own_noise, 1e-300), 0, 1)
    left = ((noise - weight * own_noise) ** 2).sum() / (noise @ noise)
    return replace(trained, weight=trained.weight * weight, variance_left=float(left))
