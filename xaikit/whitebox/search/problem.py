"""A table and its target, checked, with the things that a formula can be built from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.whitebox.expression.algebra import rewritings
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.dates import read_days, show_days
from xaikit.whitebox.expression.tree import Expression, Label, Name, apply, is_condition, names, size
from xaikit.whitebox.fitting.row_weights import resampled, weighted_rows
from xaikit.whitebox.grammar.knowledge import Knowledge
from xaikit.whitebox.parts import ClassLabel, InputRange, Miv

Task = Literal["classification", "regression"]

MAX_CLASSES = 100
MAX_COLUMNS = 5_000
MAX_CHAIN = 100  # known MIVs that each read the one before
MAX_LEVELS = 30  # of one column; the commonest are kept


@dataclass(frozen=True, eq=False)
class Problem:
    table: pd.DataFrame
    y: np.ndarray
    """Numbers, or indices into `classes`."""
    classes: tuple[ClassLabel, ...]
    categorical: frozenset[str]
    fills: dict[str, float]
    known: tuple[Miv, ...]
    variables: tuple[Expression, ...] = ()
    positives: tuple[Expression, ...] = ()
    flags: tuple[Expression, ...] = ()
    target: str = "y"
    weights: np.ndarray | None = None
    """How much each row counts; None if all count alike."""

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.table.columns, *(miv.name for miv in self.known))

    @cached_property
    def columns(self) -> Columns:
        return self._columns_of(self.table)

    @cached_property
    def mixed_columns(self) -> Columns:
        """Of rows that are mixed from the table's, as those are that explainers ask about."""
        count = max(200, min(4000, 1_000_000 // max(1, self.table.shape[1])))
        return self._columns_of(mixed_rows(self.table, count, np.random.default_rng(0)))

    def _columns_of(self, table: pd.DataFrame) -> Columns:
        columns = Columns(table, self.fills)
        for miv in self.known:
            columns.define(miv.name, columns.of(miv.expression))
        return columns

    @property
    def leaf_count(self) -> int:
        return len(self.variables) + len(self.flags)

    @cached_property
    def dates(self) -> frozenset[str]:
        return frozenset(str(name) for name, dtype in self.table.dtypes.items() if dtype.kind == "M")

    def range_of(self, name: str) -> InputRange | None:
        """Of a numeric column, unless it is empty."""
        values = self.columns.numbers(name)[~self.columns.missing(name)]
        if not len(values):
            return None
        low, high, is_whole = float(values.min()), float(values.max()), bool((values % 1 == 0).all())
        if 0 < high - low < math.inf and not (is_whole and name in self.dates):
            digits = min(3 - math.floor(math.log10(high - low)), 0 if is_whole else 300)
            low, high = _rounded_towards(low, digits, 1), _rounded_towards(high, digits, -1)
        return InputRange(
            name, low, high, "date" if name in self.dates else "whole" if is_whole else "number"
        )

    def is_positive(self, expression: Expression) -> bool:
        """Whether it is negative on no row."""
        return not (self.columns.of(expression) < 0).any()

    def rewritings(self, expression: Expression) -> list[Expression]:
        """Equal formulas, the shortest first. They are kept, because the search asks again and again."""
        if expression not in self._rewritten:
            self._rewritten[expression] = rewritings(expression, self.is_positive)
        return self._rewritten[expression]

    def shortest(self, expression: Expression) -> Expression:
        """The expression simplified, unless that makes it longer."""
        return (
            expression if size(expression) < 3 else min(self.rewritings(expression)[0], expression, key=size)
        )

    @cached_property
    def _rewritten(self) -> dict[Expression, list[Expression]]:
        return {}

    def in_order(self) -> "Problem":
        """Sorted by the target and the first number, so that the rows' order does not change the model."""
        return self.take(np.lexsort([*map(self.columns.of, self.variables[:1]), self.y]))

    def unweighted(self, random: np.random.Generator) -> "Problem":
        """With rows drawn in proportion to their weights, for the searches that count every row alike."""
        if self.weights is None:
            return self
        return replace(self.take(resampled(self.weights, random)), weights=None)

    def take(self, rows: np.ndarray) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), y=self.y[rows], weights=weights)


def pose(
    X: pd.DataFrame, y: np.ndarray, task: Task, knowledge: Knowledge, sample_weight: ArrayLike | None = None
) -> Problem:
    _check_shape(X, y)
    _check_chains(knowledge.mivs)
    y, weights = np.asarray(y), None
    if sample_weight is not None:
        rows, weights = weighted_rows(sample_weight, len(y))
        X, y = X.take(rows), y[rows]
    classes, y = _encode(y, task)
    categorical = frozenset(str(name) for name, dtype in X.dtypes.items() if dtype.kind not in "iufMm")
    raw = Columns(X, {})
    fills = {name: typical(raw.numbers(name)) for name in X.columns if name not in categorical}
    for name in X.columns[[dtype.kind == "M" for dtype in X.dtypes]]:  # so that the text has the same value
        fills[name] = read_days(show_days(fills[name]))
    problem = Problem(X, y, classes, categorical, fills, knowledge.mivs, weights=weights)
    offered: list[Expression] = [*map(Name, problem.names), *knowledge.pieces]
    conditions = {Name(miv.name) for miv in knowledge.mivs if is_condition(miv.expression)}
    variables: list[Expression] = []
    flags: list[Expression] = []
    for leaf in offered:
        if isinstance(leaf, Name) and leaf.name in knowledge.exclude:
            continue
        if isinstance(leaf, Name) and leaf.name in X and problem.columns.missing(leaf.name).sum() >= 2:
            flags.append(apply("missing", leaf))
        if isinstance(leaf, Name) and leaf.name in categorical:
            flags += _level_tests(leaf, problem.columns)
        elif (values := problem.columns.of(leaf)).min() != values.max():
            (flags if is_condition(leaf) or leaf in conditions else variables).append(leaf)
    positives = [leaf for leaf in variables if _stays_clear_of_zero(problem.columns.of(leaf))]
    return replace(problem, variables=tuple(variables), positives=tuple(positives), flags=tuple(flags))


def _check_shape(X: pd.DataFrame, y: np.ndarray) -> None:
    if np.ndim(y) != 1 or len(y) != len(X):
        raise XaikitError(f"the target must hold one value for each of the {len(X)} rows, not {np.shape(y)}")
    if len(X) == 0:
        raise XaikitError("the table has no rows")
    if X.shape[1] > MAX_COLUMNS:
        raise XaikitError(
            f"the table has {X.shape[1]:,} columns; a white box is sought in up to {MAX_COLUMNS:,}"
        )
    if not all(isinstance(name, str) for name in X.columns):
        raise XaikitError("the names of the columns must be text")
    if X.columns.has_duplicates:
        raise XaikitError(f"two columns are named {X.columns[X.columns.duplicated()][0]!r}")


def _check_chains(mivs: tuple[Miv, ...]) -> None:
    lengths: dict[str, int] = {}
    for miv in mivs:
        lengths[miv.name] = 1 + max((lengths.get(name, 0) for name in names(miv.expression)), default=0)
        if lengths[miv.name] > MAX_CHAIN:
            raise XaikitError(
                f"the knowledge file's MIV {miv.name!r} ends a chain of more than {MAX_CHAIN} MIVs "
                "that each read the one before; write some of them as one formula"
            )


def _encode(y: np.ndarray, task: Task) -> tuple[tuple[ClassLabel, ...], np.ndarray]:
    if task not in ("classification", "regression"):
        raise unknown_name("task", task, ("classification", "regression"))
    if gaps := int(pd.isna(y).sum()):
        raise XaikitError(f"the target has {gaps} gap(s); leave those rows out")
    if task == "regression":
        try:
            numbers = y.astype(float)
        except (TypeError, ValueError) as error:
            raise XaikitError(f"the target of a regression must hold numbers: {error}") from error
        if not (np.abs(numbers) < 1e100).all():
            raise XaikitError("the target holds a number that is infinite or beyond 1e100")
        return (), numbers
    try:
        codes, labels = pd.factorize(y, sort=True)
        classes = tuple(sorted(label.item() if isinstance(label, np.generic) else label for label in labels))
    except TypeError as error:
        raise XaikitError("the classes must be all text or all numbers") from error
    if not all(isinstance(label, ClassLabel) for label in classes):
        raise XaikitError("the classes must be text, numbers or booleans")
    if len(classes) > MAX_CLASSES:
        raise XaikitError(f"the target has {len(classes):,} classes; a white box takes up to {MAX_CLASSES}")
    return classes, codes.astype(np.int64)


def mixed_rows(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Each takes some columns from one row and the rest from another. All shares are equally likely."""
    first, second = random.integers(len(table), size=(2, count))
    shares = random.random(count)
    mixed = {
        name: column.array.take(np.where(random.random(count) < shares, first, second))
        for name, column in table.items()
    }
    return pd.DataFrame(mixed, index=pd.RangeIndex(count))


def typical(values: np.ndarray) -> float:
    """The median of the finite values, rounded as far as it stays among the middle tenth of them."""
    known = values[np.isfinite(values)]
    if not len(known):
        return 0.0
    places = [len(known) * percent // 100 for percent in (45, 50, 55)]
    low, median, high = np.partition(known, places)[places].tolist()
    return next(near for digits in range(1, 18) if low <= (near := float(f"{median:.{digits}g}")) <= high)


def _rounded_towards(value: float, digits: int, side: int) -> float:
    near = round(value, digits)
    return near if side * (near - value) >= 0 else round(near + side * 10.0**-digits, digits)


def _level_tests(column: Name, columns: Columns) -> list[Expression]:
    codes, levels = columns.levels(column.name)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    common = sorted(
        np.flatnonzero((counts >= 2) & (counts < len(codes))), key=lambda k: (-counts[k], levels[k])
    )
    return [apply("==", column, Label(levels[code])) for code in common[:MAX_LEVELS]]


def _stays_clear_of_zero(values: np.ndarray) -> bool:
    return bool(values.min() > 0.01 * abs(typical(values)))
