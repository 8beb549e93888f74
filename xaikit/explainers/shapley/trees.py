"""Exact values for models whose explained output is a sum over trees.

A mix of a row and a background row reaches a leaf if some features are kept and some others removed.
Their shares of the leaf's value depend only on the two counts, so weights are indexed [removed, kept].
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import binom

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.core.progress import Progress, counted, silent
from xaikit.core.threads import in_threads, slices
from xaikit.explainers.shapley import descent_kernels, pattern_kernels
from xaikit.explainers.shapley.descent_kernels import PARTNERS
from xaikit.explainers.shapley.pattern_kernels import SLOTS
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.forest import Forest
from xaikit.models.compiled.lanes import aligned_lines
from xaikit.models.compiled.pipelines import Encoded

Piece = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Work for one thread. It gives the positions of some rows, and what some trees add for them."""

NODE_BLOCK = 1 << 13
DESCENT_ROWS = 64
PATTERN_ROWS = 1 << 14
PIECE_CELLS = 1 << 21
GROUPED_FROM_ROWS = 500
LEAST_SAVING = 1e7  # nanoseconds
FEW_ROWS = 8
MOST_KEPT_BITS = 1 << 31
MOST_INTERACTIONS = 200_000_000
_STAGE = "Shapley values"


def additive_forest(model: BlackBox) -> Forest | None:
    structure = model.structure
    return structure if isinstance(structure, Forest) and structure.link == "identity" else None


@dataclass(frozen=True)
class TreeShap:
    """Shapley values where the removed features come together from one background row."""

    forest: Forest
    background: np.ndarray
    encoded: Encoded | None = None
    _trees: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, model: BlackBox, background: np.ndarray) -> "TreeShap | None":
        """None unless the model's explained output is a sum over trees."""
        encoded = model.structure if isinstance(model.structure, Encoded) else None
        forest = additive_forest(replace(model, structure=encoded.inner) if encoded else model)
        return None if forest is None else cls(forest, background, encoded)

    def values(
        self, rows: np.ndarray, outputs: np.ndarray, jobs: int | None, progress: Progress
    ) -> np.ndarray:
        return self._added_up(np.zeros(rows.shape, order="F"), rows, outputs, jobs, progress)

    def interactions(
        self, rows: np.ndarray, outputs: np.ndarray, jobs: int | None, progress: Progress
    ) -> np.ndarray:
        """(rows, features, features), as in the shap library: each line sums to its feature's value."""
        return self._added_up(np.zeros((*rows.shape, self._features)), rows, outputs, jobs, progress)

    def _added_up(
        self, total: np.ndarray, rows: np.ndarray, outputs: np.ndarray, jobs: int | None, progress: Progress
    ) -> np.ndarray:
        inputs, in_pairs, pieces = self._inputs(rows), total.ndim == 3, list[Piece]()
        trees_for = {output: self._trees_for(output) for output in np.unique(outputs)}
        suits = self._suits_patterns(trees_for[outputs[0]], len(rows) / len(trees_for))
        for output, trees in trees_for.items():
            own, is_counted = np.flatnonzero(outputs == output), suits[trees]
            pieces += self._by_patterns(trees[is_counted], inputs, own, int(output), in_pairs=in_pairs)
            pieces += self._by_descent(trees[~is_counted], inputs, own, int(output), in_pairs=in_pairs)
        parts = in_threads(lambda work: work(), pieces, jobs)
        for own, part in counted(parts, len(pieces), progress, "interactions" if in_pairs else _STAGE):
            total[_as_slice(own)] += part
        total /= len(self.background)
        return total

    def values_again(self, rows: np.ndarray, outputs: np.ndarray, jobs: int | None) -> np.ndarray:
        """`values` for a service: what depends only on the background is kept from call to call."""
        if len(rows) > FEW_ROWS or self._bounds[-1] * len(self.background) > MOST_KEPT_BITS:
            return self.values(rows, outputs, jobs, silent)
        inputs, values = self._inputs(rows), np.zeros(rows.shape)
        roots = self.forest.trees.root[self._trees_for(outputs[0]) if len(rows) == 1 else slice(None)]
        for sides, everyone in self._all_sides:
            self._descend(roots, 0, sides, everyone, inputs, outputs, values)
        return values / len(self.background)

    def _suits_patterns(self, trees: np.ndarray, rows: float) -> np.ndarray:
        """For each tree, whether to count patterns. The two costs, in nanoseconds, were fitted to timings."""
        leaves, others = (np.diff(self._bounds)[trees] + 1) / 2, len(self.background)
        widest = min(self.forest.trees.depth, self._features)
        patterns = 2 ** min(widest, SLOTS)
        answers = min(rows, patterns / 2, 8 * rows**0.6) * max(min(others, patterns) / 100, 1)
        by_patterns = leaves.sum() * (1.8 * (rows + others) + 18 * answers)
        by_descent = 1.2 * rows * others * (leaves**0.75).sum()
        if widest <= SLOTS:
            return np.full(len(self._bounds) - 1, by_patterns < by_descent)
        # Both kernels may then have to be compiled, which a small saving does not repay.
        if by_descent < 2 * by_patterns + LEAST_SAVING:
            return np.zeros(len(self._bounds) - 1, bool)
        return pattern_kernels.path_widths(self.forest.trees, self._origins) <= SLOTS

    def _by_patterns(
        self, trees: np.ndarray, inputs: np.ndarray, own: np.ndarray, output: int, *, in_pairs: bool
    ) -> Iterator[Piece]:
        def add_up(some: np.ndarray, table: np.ndarray, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scratch = [aligned_lines(2 * len(some), pattern_kernels.LANES) for _ in range(2)]
            values, nodes = np.zeros((self._features, len(some))), self.forest.trees
            game = nodes, nodes.root[block], table, self._origins, output, *self._weights, *scratch, values
            if in_pairs:
                pairs = np.zeros((self._features, *values.shape))
                pattern_kernels.add_by_patterns(*game, self._pair_weights, pairs)
                return some, _shared_out(pairs.T, values.T)
            if len(some) >= GROUPED_FROM_ROWS:
                pattern_kernels.add_by_groups(*game)
            else:
                pattern_kernels.add_by_patterns(*game, None, None)
            return some, values.T

        # No fewer rows than the background has, since its patterns are counted for each block.
        size = max(min(PATTERN_ROWS, PIECE_CELLS // inputs.shape[1]), len(self.background))
        size = min(size, PIECE_CELLS // self._features**2) if in_pairs else size
        for some in slices(len(own) if len(trees) else 0, size):
            table = np.ascontiguousarray(np.vstack([inputs[_as_slice(own[some])], self._removed]).T)
            yield from (partial(add_up, own[some], table, block) for block in self._blocks(trees))

    def _by_descent(
        self, trees: np.ndarray, inputs: np.ndarray, own: np.ndarray, output: int, *, in_pairs: bool
    ) -> Iterator[Piece]:
        def add_up(some: np.ndarray, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            first, last = self._bounds[block[0]], self._bounds[block[-1] + 1]
            roots, rows, outputs = self.forest.trees.root[block], inputs[some], np.full(len(some), output)
            values = np.zeros((len(some), self._features))
            pairs = np.zeros((*values.shape, self._features)) if in_pairs else None
            for sides, everyone in self._sides(first, last):
                self._descend(roots, first, sides, everyone, rows, outputs, values, pairs)
            return some, values if pairs is None else _shared_out(pairs, values)

        size = min(DESCENT_ROWS, PIECE_CELLS // self._features**2) if in_pairs else DESCENT_ROWS
        blocks = self._blocks(trees)
        return (partial(add_up, own[some], block) for some in slices(len(own), size) for block in blocks)

    def _descend(
        self,
        roots: np.ndarray,
        first: int,
        sides: np.ndarray,
        everyone: np.ndarray,
        rows: np.ndarray,
        outputs: np.ndarray,
        values: np.ndarray,
        pairs: np.ndarray | None = None,
    ) -> None:
        game = (sides, everyone, rows, self._origins, outputs, *self._weights)
        descent_kernels.add_by_descent(
            self.forest.trees, roots, first, *game, values, self._pair_weights, pairs
        )

    def _sides(self, first: int, last: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each block of the background, those that go left at each of these nodes, and all of them."""
        for block in slices(len(self._removed), PARTNERS):
            sides, table = np.empty((last - first, 2), np.int64), np.ascontiguousarray(self._removed[block].T)
            descent_kernels.going_left(self.forest.trees, first, table, sides)
            yield sides, np.packbits(np.arange(PARTNERS) < table.shape[1], bitorder="little").view("<i8")

    @cached_property
    def _all_sides(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(self._sides(0, self._bounds[-1]))

    def _trees_for(self, output: int) -> np.ndarray:
        """Boosting grows trees for each class, and those of the other classes add nothing."""
        if output not in self._trees:
            nodes = self.forest.trees
            self._trees[output] = np.flatnonzero(
                np.logical_or.reduceat(nodes.value[:, output] != 0, nodes.root)
            )
        return self._trees[output]

    def _blocks(self, trees: np.ndarray) -> list[np.ndarray]:
        starts = np.flatnonzero(np.diff(self._bounds[trees] // NODE_BLOCK)) + 1
        return np.split(trees, starts) if len(trees) else []

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.forest.rounded(rows if self.encoded is None else self.encoded.encode(rows))

    @cached_property
    def _removed(self) -> np.ndarray:
        return self._inputs(self.background)

    @property
    def _features(self) -> int:
        return self.background.shape[1]

    @cached_property
    def _origins(self) -> np.ndarray:
        return np.arange(self._features) if self.encoded is None else self.encoded.origins

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.append(self.forest.trees.root, len(self.forest.trees.left))

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray]:
        """What each kept feature gains, and what each removed one loses."""
        sizes = np.arange(min(self.forest.trees.depth, self._features) + 1)
        return _chance_of_order(sizes[:, None], sizes - 1), _chance_of_order(sizes[:, None] - 1, sizes)

    @cached_property
    def _pair_weights(self) -> np.ndarray:
        """[removed, kind, kept]. A pair counts as one player, and `kind` of its two features are removed."""
        size = len(self._weights[0])
        removed, kind, kept = np.ogrid[:size, :3, :size]
        return _chance_of_order(removed - kind, kept - (2 - kind))


def pair_interactions(case: Case) -> np.ndarray:
    """SHAP interaction values (Lundberg, Erion and Lee, 2018), against the background rows."""
    if case.imputer is not None or (shap := TreeShap.of(case.model, case.background)) is None:
        raise XaikitError(
            f"interactions need an output that is a sum over trees, and that of {case.model.name} is not; "
            'for a boosted classifier, pass output="log-odds" with two classes, or output="value"'
        )
    if (count := case.rows.size * len(case.features)) > MOST_INTERACTIONS:
        raise XaikitError(
            f"these rows have {count:,} interactions; the limit is {MOST_INTERACTIONS:,}, so pass fewer"
        )
    return shap.interactions(case.rows, case.outputs, case.jobs, case.progress)


def _chance_of_order(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """That, in a random order, so many given features come after a player and so many before it."""
    after, before = np.maximum(after, 0), np.maximum(before, 0)
    return 1 / (binom(after + before, before) * (after + before + 1))


def _shared_out(pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each feature of a pair gets half of its interaction, and the diagonal the rest of the value."""
    halves, each = (pairs + pairs.transpose(0, 2, 1)) / 2, np.arange(values.shape[1])
    halves[:, each, each] += values - halves.sum(axis=2)
    return halves


def _as_slice(positions: np.ndarray) -> slice | np.ndarray:
    """Ascending positions without a break, which NumPy then needs no copy for."""
    is_unbroken = positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_unbroken else positions
