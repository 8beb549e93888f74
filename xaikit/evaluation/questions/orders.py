"""How good an order of the features is in a game, and the best that any order can be.

An order is good if its first features, put in alone, give a high output, and taken out, a low one. So a
coalition's *margin* is its value less that of all the other features, and an order's *area* is the sum
of the margins of its first one, two, three... features. Reversing an order negates its area, so a random
order's is 0. Dividing by the best area follows Edin et al. (2025), "Normalized AOPC".
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from xaikit.core.game import Game

SWAP_EVERY = 4
PATIENCE, SMALL_GAIN = 4, 0.002
"""A row's search ends after so many moves in a row that each gain under that share."""


@dataclass(frozen=True)
class Margins:
    game: Game
    players: np.ndarray
    """For each feature, the player that it belongs to. Orders and coalitions are of players."""

    @property
    def count(self) -> int:
        return int(self.players.max()) + 1

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        kept = coalitions.take(self.players, axis=2)
        values = np.asarray(self.game(rows, np.concatenate([kept, ~kept], axis=1)), dtype=float)
        return values[:, : kept.shape[1]] - values[:, kept.shape[1] :]

    def along(self, rows: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """(rows, players - 1): the margins of each row's first one, two, three... players."""
        return self(rows, _prefixes(orders)[:, 1:-1])

    def of_all(self, rows: np.ndarray) -> np.ndarray:
        """(rows, 1): the margin of all the players. That of none is its negative."""
        return self(rows, np.ones((len(rows), 1, self.count), dtype=bool))


def best_of_all_orders(margins: Margins, rows: np.ndarray) -> np.ndarray:
    """Each row's best area, by dynamic programming over the coalitions."""
    count = margins.count
    # In Gray code each coalition differs from the last by one player. The second half are complements.
    codes = np.arange(1 << count - 1) ^ (np.arange(1 << count - 1) >> 1)
    members = (codes[:, None] >> np.arange(count)) & 1 == 1
    table = np.empty((len(rows), 1 << count))
    table[:, codes] = margins(rows, np.broadcast_to(members, (len(rows), *members.shape)))
    table[:, (1 << count) - 1 - codes] = -table[:, codes]
    table[:, [0, -1]] = 0
    for size in range(1, count + 1):
        bits = 1 << np.array(list(combinations(range(count), size)))
        coalitions = bits.sum(axis=1)
        table[:, coalitions] += table[:, coalitions[:, None] - bits].max(axis=2)
    return table[:, -1]


def improved(
    margins: Margins, rows: np.ndarray, orders: np.ndarray, moves: int
) -> tuple[np.ndarray, np.ndarray]:
    """Better orders and their areas, from moving one player at a time and from swapping neighbours."""
    orders, ends = orders.copy(), margins.of_all(rows)
    chain = np.hstack([-ends, margins.along(rows, orders), ends])
    tried, idle = np.zeros(orders.shape, dtype=bool), np.zeros(len(rows), dtype=int)
    for move in range(1, moves + 1):
        if not len(active := np.flatnonzero(idle < PATIENCE)):
            break
        before = chain[active].sum(axis=1)
        if move % SWAP_EVERY:
            place = _most_misplaced(chain[active], np.take_along_axis(tried[active], orders[active], axis=1))
            tried[active, orders[active, place]] = True
            tried[tried.all(axis=1)] = False
            orders[active], chain[active] = _moved(
                margins, rows[active], orders[active], chain[active], place
            )
        else:
            orders[active], chain[active] = _swapped(margins, rows[active], orders[active], chain[active])
        gained = chain[active].sum(axis=1) - before > SMALL_GAIN * np.abs(before)
        idle[active] = np.where(gained, 0, idle[active] + 1)
    return orders, chain.sum(axis=1)


def sampled_shares(margins: Margins, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, players): Shapley values, estimated from `count` random orders and their reverses."""
    orders = rng.random((len(rows) * count, margins.count)).argsort(axis=1)
    chain = margins(rows, _prefixes(orders)[:, 1:].reshape(len(rows), -1, margins.count)).reshape(
        orders.shape
    )
    gains = np.take_along_axis(
        np.diff(chain, axis=1, prepend=-chain[:, -1:]) / 2, orders.argsort(axis=1), axis=1
    )
    return gains.reshape(len(rows), count, -1).mean(axis=1)


def _prefixes(orders: np.ndarray) -> np.ndarray:
    return orders.argsort(axis=1)[:, None] < np.arange(orders.shape[1] + 1)[:, None]


def _most_misplaced(chain: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """The place of the player that stands behind the most smaller gains, or before the most larger ones."""
    gains, places = np.diff(chain, axis=1), np.arange(tried.shape[1])
    disorder = ((gains[:, :, None] - gains[:, None]) * np.sign(places[:, None] - places)).clip(0).sum(axis=2)
    return np.where(tried, -1, disorder + 1e-3 * np.abs(gains)).argmax(axis=1)


def _moved(
    margins: Margins, rows: np.ndarray, orders: np.ndarray, chain: np.ndarray, place: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The orders with the player at `place` moved to where it does best, and their margins."""
    each, count, place = np.arange(len(rows))[:, None], orders.shape[1], place[:, None]
    sizes, places = np.arange(1, count), np.arange(count)
    # A coalition that lacks the player gains it in place of its last member, or else the other way round.
    others = _prefixes(orders)[each, np.where(sizes <= place, sizes - 1, sizes + 1)]
    others[each, sizes - 1, orders[each, place]] ^= True
    changed, own = margins(rows, others), chain[:, 1:-1]
    with_it, without = np.where(sizes <= place, changed, own), np.where(sizes <= place, own, changed)
    best = np.hstack([np.zeros(place.shape), (without - with_it).cumsum(axis=1)]).argmax(axis=1)[:, None]
    keys = np.where(places == place, best + np.where(best < place, -0.5, 0.5), places)
    inner = np.where(sizes <= best, without, with_it)
    return orders[each, keys.argsort(axis=1)], np.hstack([chain[:, :1], inner, chain[:, -1:]])


def _swapped(
    margins: Margins, rows: np.ndarray, orders: np.ndarray, chain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The orders with each pair of neighbours swapped that gains more by it than the pairs beside it."""
    prefixes = _prefixes(orders)
    changed = margins(rows, prefixes[:, :-2] | (prefixes[:, 2:] & ~prefixes[:, 1:-1]))
    gains = np.pad(changed - chain[:, 1:-1], ((0, 0), (1, 1)))
    row, first = np.nonzero((gains[:, 1:-1] > gains[:, :-2].clip(0)) & (gains[:, 1:-1] >= gains[:, 2:]))
    orders[row, first], orders[row, first + 1] = orders[row, first + 1], orders[row, first]
    chain[row, first + 1] = changed[row, first]
    return orders, chain
