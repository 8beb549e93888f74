"""What a term can read: a number with its candidate knots, or a category with its levels.

Any function of an input is a vector with one value for each knot or level. A curve is straight between
its knots and flat beyond them, so no term grows without bound.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.tree import Apply, Expression, Label
from xaikit.whitebox.fitting.description_length import simplest_between
from xaikit.whitebox.search.problem import Problem

Shape = tuple[int, int]
"""A ramp from 0 at the first knot to 1 at the second; (k, k) is 1 on level k of a category."""
FLAT: Shape = (-1, -1)
"""1 everywhere."""

_MOST_KNOTS = 24
_ROWS_PER_KNOT = 15


@dataclass(frozen=True, eq=False)
class Input:
    expressions: tuple[Expression, ...]
    """One number, or the conditions for levels 1, 2, ... of a category. Level 0 is every other row."""
    knots: np.ndarray
    """For a category, the numbers of its levels."""
    is_category: bool
    values: np.ndarray
    """Each row's number or level."""
    length: float = 0.0
    """What it costs to write down, beyond the name of a column."""

    @classmethod
    def of_number(cls, expression: Expression, columns: Columns, length: float = 0.0) -> "Input":
        values = columns.of(expression)
        return cls((expression,), _knots(values), False, values, length)

    @classmethod
    def of_levels(cls, conditions: tuple[Expression, ...], columns: Columns) -> "Input":
        if len(conditions) == 2 and _levels(conditions, columns).all():  # one is the other's opposite
            conditions = conditions[1:]
        return cls(conditions, np.arange(len(conditions) + 1.0), True, _levels(conditions, columns))

    def on(self, columns: Columns) -> "Input":
        """The same input, on other rows."""
        values = _levels(self.expressions, columns) if self.is_category else columns.of(self.expressions[0])
        return Input(self.expressions, self.knots, self.is_category, np.nan_to_num(values), self.length)

    def take(self, rows: np.ndarray) -> "Input":
        return replace(self, values=self.values[rows])

    @property
    def line(self) -> Shape:
        return (1, 1) if self.is_category else (0, len(self.knots) - 1)

    @cached_property
    def shapes(self) -> list[Shape]:
        """Every level, or every rising ramp."""
        count = len(self.knots)
        if self.is_category:
            return [(level, level) for level in range(1, count)]
        return [(low, high) for low in range(count) for high in range(low + 1, count)]

    @cached_property
    def shape_values(self) -> np.ndarray:
        """(shapes, knots)"""
        if self.is_category:
            return np.eye(len(self.knots))[1:]
        low, high = self.knots[np.array(self.shapes).T][:, :, None]
        return ((self.knots - low) / (high - low)).clip(0, 1)

    @cached_property
    def shape_bends(self) -> np.ndarray:
        return np.array([self.bends(shape) for shape in self.shapes])

    def bends(self, shape: Shape) -> int:
        """How many inner knots a shape uses."""
        return (
            0
            if self.is_category
            else (0 < shape[0] < len(self.knots) - 1) + (0 < shape[1] < len(self.knots) - 1)
        )

    def at_knots(self, shape: Shape) -> np.ndarray:
        return self._shape_of(self.knots, shape)

    def at_rows(self, shape: Shape) -> np.ndarray:
        return self._shape_of(self.values, shape)

    def _shape_of(self, values: np.ndarray, shape: Shape) -> np.ndarray:
        if shape == FLAT:
            return np.ones(len(values))
        if self.is_category:
            return 1.0 * (values == shape[0])
        start, end = self.knots[shape[0]], self.knots[shape[1]]
        ramp = (values - start) * (1 / (end - start))
        return np.minimum(np.maximum(ramp, 0, out=ramp), 1, out=ramp)

    def interpolate(self, at_knots: np.ndarray) -> np.ndarray:
        """The value of a function on each row."""
        return self.shares.T @ at_knots

    @cached_property
    def shares(self) -> sparse.csc_array:
        """(knots, rows): each row is shared between the two knots around it."""
        place = np.interp(self.values, self.knots, np.arange(len(self.knots)))
        below = np.minimum(place.astype(np.int32), len(self.knots) - 2)
        shares, knots = (
            np.column_stack([below + 1 - place, place - below]),
            np.column_stack([below, below + 1]),
        )
        starts = np.arange(0, shares.size + 1, 2, dtype=np.int32)
        return sparse.csc_array((shares.ravel(), knots.ravel(), starts), (len(self.knots), len(place)))


def table_inputs(problem: Problem, targets: np.ndarray, most: int) -> list[Input]:
    """An input for each number and each categorical column. Of too many, those that tell most alone."""
    levels: dict[Expression, list[Expression]] = defaultdict(list)
    for flag in problem.flags:
        is_level = isinstance(flag, Apply) and flag.op == "==" and isinstance(flag.args[1], Label)
        levels[flag.args[0] if isinstance(flag, Apply) and is_level else flag].append(flag)
    numbers = [leaf for leaf in problem.variables if is_usable(problem.columns.of(leaf))]
    if len(numbers) > most:
        numbers.sort(key=lambda leaf: -_strength(problem.columns.of(leaf), targets))
    inputs = [Input.of_number(leaf, problem.columns) for leaf in numbers[:most]]
    categories = [Input.of_levels(tuple(tests), problem.columns) for tests in levels.values()]
    if len(categories) > most:
        categories.sort(key=lambda category: -_level_strength(category, targets))
    return inputs + categories[:most]


def is_usable(values: np.ndarray) -> bool:
    return bool((np.abs(values) < 1e100).all() and np.ptp(values) > max(1e-100, 1e-13 * np.abs(values).max()))


def _strength(values: np.ndarray, targets: np.ndarray) -> float:
    """How well a line or a V through the ranks fits the targets."""
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right") - len(values)
    shapes = np.array([ranks, np.abs(ranks)], dtype=float)
    shapes -= shapes.mean(axis=1, keepdims=True)
    return float((((shapes @ targets.T) ** 2).sum(axis=1) / ((shapes**2).sum(axis=1) + 1e-9)).max())


def _level_strength(category: Input, targets: np.ndarray) -> float:
    sums = category.shares @ (targets - targets.mean(axis=1, keepdims=True)).T
    return float(((sums**2).sum(axis=1) / (category.shares.sum(axis=1) + 1)).max())


def _levels(conditions: tuple[Expression, ...], columns: Columns) -> np.ndarray:
    return np.sum([level * (columns.of(test) != 0) for level, test in enumerate(conditions, 1)], axis=0) * 1.0


def _knots(values: np.ndarray) -> np.ndarray:
    """Every value if there are few; otherwise round numbers near evenly spaced ranks."""
    ordered = np.sort(values)
    distinct = ordered[np.append(True, np.diff(ordered) > 0)]
    count = int(np.clip(len(values) // _ROWS_PER_KNOT, 3, _MOST_KNOTS))
    if len(distinct) <= count and all(float(f"{value:.5g}") == value for value in distinct):
        return distinct
    # Where many rows share a value, the other rows get the knots that it would waste.
    firsts = np.searchsorted(ordered, distinct)
    ranks = np.cumsum(np.minimum(np.diff(firsts, append=len(values)), len(values) / count))
    wanted, slack = np.linspace(0, ranks[-1], count)[1:-1], ranks[-1] / count / 3
    if len(values) >= 1000:  # so that a curve can level off before a few far values
        wanted = np.concatenate([[slack / 2], wanted, [ranks[-1] - slack / 2]])
    lows, highs = (
        distinct[np.searchsorted(ranks, wanted + side * slack / 1.5).clip(0, len(distinct) - 1)]
        for side in (-1, 1)
    )
    is_whole = bool((distinct % 1 == 0).all())
    inner = [
        _round_between(low, high, is_whole) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]
    low, high = float(distinct[0]), float(distinct[-1])
    margin = 0.02 * (high - low)
    first = low if float(f"{low:.2g}") == low else _round_between(low - margin, low, is_whole)
    last = high if float(f"{high:.2g}") == high else _round_between(high, high + margin, is_whole)
    return np.unique([first, *(knot for knot in inner if low < knot < high), last])


def _round_between(low: float, high: float, is_whole: bool) -> float:
    """The shortest decimal from `low` to `high`, both included."""
    slack = max(0.4 * is_whole, 2 * math.ulp(max(abs(low), abs(high))))
    return simplest_between(low - slack, high + slack)
