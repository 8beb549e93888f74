"""The parts of a white box: intermediate variables, defaults, and the three kinds of head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.tree import Apply, Expression, Name

ClassLabel = str | int | float | bool
Rewrite = Callable[[Expression], Expression]


@dataclass(frozen=True)
class Miv:
    """A meaningful intermediate variable. It reads inputs and earlier MIVs."""

    name: str
    expression: Expression


@dataclass(frozen=True)
class Default:
    """What stands in for a gap in a numeric input or, under the target's name, for an undefined result."""

    name: str
    value: float
    used: bool = True
    """Whether a training row needed it. The short text of a model leaves out those that none did."""


@dataclass(frozen=True)
class InputRange:
    """What a numeric input held in the training rows. Its ends are rounded inwards, to be no row's value."""

    name: str
    low: float
    high: float
    kind: Literal["number", "whole", "date"] = "number"


@dataclass(frozen=True)
class Formula:
    """The head of a regression."""

    expression: Expression

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (self.expression,)

    def rewritten(self, rewrite: Rewrite) -> "Formula":
        return Formula(rewrite(self.expression))


@dataclass(frozen=True)
class Rule:
    condition: Expression | None
    """None in the last rule, which takes every row that is left."""
    outcome: int
    """An index into the model's classes."""
    chances: tuple[float, ...]
    """The share of each class among the training rows that this rule took."""


@dataclass(frozen=True)
class Rules:
    """The first rule whose condition holds decides. A comparison with an undefined value does not hold."""

    rules: tuple[Rule, ...]

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(rule.condition for rule in self.rules if rule.condition is not None)

    def rewritten(self, rewrite: Rewrite) -> "Rules":
        *tested, last = self.rules
        conditions = map(rewrite, self.expressions)
        return Rules((*(replace(r, condition=c) for r, c in zip(tested, conditions, strict=True)), last))

    def fired(self, columns: Columns) -> np.ndarray:
        """The index of the rule that decides each row."""
        return first_holding(self.expressions, columns)

    def chances(self, columns: Columns) -> np.ndarray:
        return np.array([rule.chances for rule in self.rules]).take(self.fired(columns), axis=0)

    def outcomes(self, columns: Columns) -> np.ndarray:
        return np.array([rule.outcome for rule in self.rules])[self.fired(columns)]


@dataclass(frozen=True)
class Scores:
    """One score for each class. The highest wins, and their softmax gives the chances."""

    expressions: tuple[Expression, ...]

    def rewritten(self, rewrite: Rewrite) -> "Scores":
        return Scores(tuple(map(rewrite, self.expressions)))

    def chances(self, columns: Columns) -> np.ndarray:
        return softmax(self._scores(columns)).T

    def outcomes(self, columns: Columns) -> np.ndarray:
        return self._scores(columns).argmax(axis=0)

    def _scores(self, columns: Columns) -> np.ndarray:
        scores = np.array([columns.of(expression) for expression in self.expressions])
        if np.isfinite(scores).all():
            return scores
        return np.nan_to_num(scores, nan=0.0, posinf=1e300, neginf=-1e300)


Head = Formula | Rules | Scores


def written_out_size(expression: Expression, mivs: Sequence[Miv]) -> tuple[int, int]:
    """The depth and the number of nodes that it would have with each MIV replaced by its formula."""
    known: dict[str, tuple[int, int]] = {}

    def measure(node: Expression) -> tuple[int, int]:
        if isinstance(node, Apply) and node.args:
            depths, counts = zip(*map(measure, node.args), strict=True)
            return 1 + max(depths), 1 + sum(counts)
        return known.get(node.name, (1, 1)) if isinstance(node, Name) else (1, 1)

    for miv in mivs:
        known[miv.name] = measure(miv.expression)
    return measure(expression)


def first_holding(conditions: tuple[Expression, ...], columns: Columns) -> np.ndarray:
    fired = np.zeros(columns.rows, dtype=np.intp)
    undecided = np.ones(columns.rows, dtype=bool)
    for condition in conditions:
        undecided &= columns.of(condition) == 0
        fired += undecided
    return fired


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the first axis, which holds the classes."""
    weights = np.exp(scores - scores.max(axis=0))
    return weights / weights.sum(axis=0)
