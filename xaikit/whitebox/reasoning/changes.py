"""For one row: the inputs that force its outcome, and the smallest change that gives another.

Trying points on the model finds most changes at once. z3 finds those that trying misses, and proves
that there is none or no smaller one, unless the points are so few that all can be tried.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from xaikit.whitebox.expression.tree import Expression
from xaikit.whitebox.reasoning.domains import Value
from xaikit.whitebox.reasoning.forward import show_value
from xaikit.whitebox.reasoning.solving.neighbourhood import Neighbourhood
from xaikit.whitebox.reasoning.solving.question import RowQuestion
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import System

CLOSE_ENOUGH = 0.98
"""A change is the smallest once none is under this share of it."""
_HALVINGS = 16
_MOST_SUBSETS = 500
_TRIED_TOGETHER = 3
"""Changes of up to this many inputs are still tried once the budget of the solver is spent."""


@dataclass(frozen=True)
class Change:
    feature: str
    before: Value
    after: Value

    def __str__(self) -> str:
        return f"{self.feature}: {show_value(self.before)} → {show_value(self.after)}"


@dataclass(frozen=True)
class Counterfactual:
    changes: tuple[Change, ...]
    outputs: dict[str, Value]
    """What the model gives for the changed row."""


@dataclass(frozen=True)
class Contrast:
    """Why a row does not reach a goal, and what would."""

    sufficient: tuple[str, ...]
    """While these inputs keep their values, no values of the others reach the goal."""
    counterfactual: Counterfactual | None
    is_minimal: bool
    """Whether it is proved that none of the sufficient inputs can be left out."""
    is_smallest: bool
    """Whether it is proved that there is no smaller change or, without a counterfactual, none at all."""

    def __str__(self) -> str:
        if self.counterfactual and not self.counterfactual.changes:
            return "The row already gives what is wanted."
        if self.counterfactual is None and self.is_smallest:
            return "No change of the inputs gives what is wanted."
        doubt = "" if self.is_minimal else " (unknown if fewer would do)"
        lines = [f"Forced by: {', '.join(self.sufficient)}{doubt}"]
        if self.counterfactual is None:
            return "\n".join([*lines, "Smallest change: unknown; the solver could not decide"])
        outputs = (f"{name} = {show_value(value)}" for name, value in self.counterfactual.outputs.items())
        doubt = "" if self.is_smallest else " found (unknown if there is a smaller one)"
        lines += [f"Smallest change{doubt}:", *(f"  {change}" for change in self.counterfactual.changes)]
        return "\n".join([*lines, f"  gives {', '.join(outputs)}"])


def contrast(system: System, row: Mapping[str, float], goal: Expression, budget: Budget) -> Contrast:
    """`row` holds every input, encoded."""
    around = Neighbourhood(system, row, goal, budget)
    if around.reaches(around.origin[None])[0]:
        return Contrast((), _confirmed(around, around.origin), is_minimal=True, is_smallest=True)
    search = _Search(around, budget)
    sufficient, is_minimal = search.sufficient()
    point, is_smallest = search.smallest(sufficient)
    found = None if point is None else _confirmed(around, point)
    return Contrast(sufficient, found, is_minimal, is_smallest and (point is None) == (found is None))


def single_change(
    system: System, row: Mapping[str, float], goal: Expression, budget: Budget
) -> Counterfactual | None:
    """The nearest change of one input that trying finds. It is quick, and proves nothing."""
    around = Neighbourhood(system, row, goal, budget)
    point = around.nearest([(name,) for name in around.names])
    return None if point is None else _confirmed(around, point)


class _Search:
    def __init__(self, around: Neighbourhood, budget: Budget) -> None:
        self.around = around
        self._budget = budget
        self._questions: dict[tuple[str, ...], RowQuestion] = {}

    def sufficient(self) -> tuple[tuple[str, ...], bool]:
        """Sets each input free in turn, unless that lets the goal be reached."""
        names = self.around.names
        free: tuple[str, ...] = ()
        is_minimal = True
        for name in reversed(names):
            possible = self._is_reachable((name, *free))
            if possible is False:
                free = (name, *free)
            is_minimal &= possible is not None
        return tuple(name for name in names if name not in free), is_minimal

    def _is_reachable(self, free: tuple[str, ...]) -> bool | None:
        around = self.around
        if len(around.tried([free[:1], free])):
            return True
        if (points := around.all_reaching(free, gaps=True)) is not None:
            return len(points) > 0
        if self._budget.is_spent:
            return None
        answer = self._question(free).ask()
        if answer.possible is None and answer.solution is not None:
            return True if around.reaches(self._question(free).point(answer)[None])[0] else None
        return answer.possible

    def smallest(self, sufficient: Sequence[str]) -> tuple[np.ndarray | None, bool]:
        """The fewest inputs first, and among those the shortest way. Some sufficient input must change."""
        around, is_proved = self.around, True
        for size in range(1, len(around.names) + 1 if sufficient else 0):
            hitting = (
                free for free in combinations(around.names, size) if not set(free).isdisjoint(sufficient)
            )
            subsets = list(islice(hitting, _MOST_SUBSETS))
            is_proved &= len(subsets) < _MOST_SUBSETS
            best = around.nearest(subsets)
            for free in subsets:
                best, is_settled = self._improved(free, best)
                is_proved &= is_settled
            if best is not None:
                return best, is_proved
            if (self._budget.is_spent and size >= _TRIED_TOGETHER) or len(subsets) == _MOST_SUBSETS:
                return around.nearest([around.names]), False
        return None, is_proved

    def _improved(self, free: tuple[str, ...], best: np.ndarray | None) -> tuple[np.ndarray | None, bool]:
        """A nearer point that changes only `free`, found by halving the distance, or else `best`."""
        around, ruled_out = self.around, self.around.least_distance(free)
        if best is not None and around.distance(best) <= ruled_out:
            return best, True
        if (points := around.all_reaching(free, gaps=False)) is not None:
            points = points if best is None else np.vstack([best, points])
            return points[around.distance(points).argmin()] if len(points) else None, True
        for attempt in range(_HALVINGS):
            limit = math.inf if best is None else CLOSE_ENOUGH * around.distance(best)
            if limit <= ruled_out:
                return best, True
            if self._budget.is_spent:
                break
            if attempt % 2 == 0 and attempt:
                limit = (ruled_out + limit) / 2
            question = self._question(free)
            answer = question.ask(within=limit)
            if answer.possible is False:
                ruled_out = limit
                continue
            point = None if answer.solution is None else around.polished(question.point(answer))
            if point is None or (best is not None and around.distance(point) >= around.distance(best)):
                break
            best = point
        return best, False

    def _question(self, free: tuple[str, ...]) -> RowQuestion:
        if free not in self._questions:
            self._questions[free] = RowQuestion(self.around, free, self._budget)
        return self._questions[free]


def _confirmed(around: Neighbourhood, point: np.ndarray) -> Counterfactual | None:
    """The change, if the model itself, given the changed row as a table, agrees."""
    system = around.system
    before, after = (
        {name: system.inputs[name].decode(value) for name, value in zip(around.names, values, strict=True)}
        for values in (around.origin, point)
    )
    points = around.run(point[None])
    outputs = {name: system.domains[name].decode(points.encoded[name][0]) for name in system.outputs}
    if system.box is not None:
        table = pd.DataFrame({name: [math.nan if value is None else value] for name, value in after.items()})
        if system.box.predict(table)[0] != outputs[system.box.target]:
            return None
    changes = [Change(name, before[name], after[name]) for name in after if before[name] != after[name]]
    return Counterfactual(tuple(changes), outputs)
