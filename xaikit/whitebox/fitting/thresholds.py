"""Rule lists from formulas and conditions, with their thresholds solved and rounded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.expression.tree import Apply, Expression, Name, Number, apply, substitute, walk
from xaikit.whitebox.fitting.description_length import (
    EFFECTIVE_ROWS,
    description_length,
    digit_count,
    number_length,
    simplest_between,
)
from xaikit.whitebox.kernels.cutting import best_bands
from xaikit.whitebox.parts import Rule, Rules, first_holding
from xaikit.whitebox.search.problem import Problem

MAX_RULES = 8


@dataclass(frozen=True)
class RuleList:
    head: Rules
    wrong: int
    nats: float
    length: float

    @property
    def cost(self) -> float:
        return self.nats + self.length


def rule_list(conditions: Sequence[Expression], problem: Problem) -> RuleList:
    """Each rule gives the commonest class among its rows. Rules that change nothing are dropped."""
    conditions, classes = list(conditions), len(problem.classes)
    while True:
        fired = first_holding(tuple(conditions), problem.columns)
        counts = np.bincount(fired * classes + problem.y, minlength=(len(conditions) + 1) * classes)
        counts = counts.reshape(-1, classes)
        outcomes = counts.argmax(axis=1)
        if not (taken := counts.any(axis=1)).all():
            del conditions[min(int(taken.argmin()), len(conditions) - 1)]
        elif conditions and outcomes[-1] == outcomes[-2]:
            conditions.pop()
        else:
            break
    wrong = len(problem) - int(counts.max(axis=1).sum())
    smoothed = counts + (1 / classes if wrong else 0)
    chances = smoothed / smoothed.sum(axis=1, keepdims=True)
    nats = -float(counts[counts > 0] @ np.log(chances[counts > 0])) * min(1, EFFECTIVE_ROWS / len(problem))
    rules = map(Rule, [*conditions, None], outcomes.tolist(), map(tuple, chances.tolist()))
    cost = _length(conditions, problem) + len(conditions) * math.log(2 * classes)
    return RuleList(Rules(tuple(rules)), wrong, nats, cost)


def _length(conditions: list[Expression], problem: Problem) -> float:
    """No date is rounder than another, so each costs as much as a number of two digits."""
    dated = (test for test in threshold_tests(conditions) if _tests_a_date(test, problem))
    plain: dict[Expression, Expression] = {
        test: apply(test.op, test.args[0], Number(11.0 + index)) for index, test in enumerate(dated)
    }
    return description_length([substitute(c, plain) if plain else c for c in conditions], problem.leaf_count)


def _tests_a_date(test: Apply, problem: Problem) -> bool:
    return isinstance(test.args[0], Name) and test.args[0].name in problem.dates


def bands(formula: Expression, problem: Problem) -> RuleList:
    """The best way to cut a formula's range into classes. A class with a single value gets `==`."""
    values = problem.columns.of(formula)
    defined = np.isfinite(values)
    order = np.flatnonzero(defined)[np.argsort(values[defined])]
    if len(order) < 2:
        return rule_list([], problem)
    ordered, classes = values[order], len(problem.classes)
    is_new = np.append(True, np.diff(ordered) > 1e-12 * np.abs(ordered[1:]))
    lows, highs = ordered[is_new], ordered[np.append(is_new[1:], True)]
    cells = (np.cumsum(is_new) - 1) * classes + problem.y[order]
    counts = np.bincount(cells, minlength=len(lows) * classes).reshape(-1, classes)
    band, cut_cost = np.zeros(len(lows), np.int64), min(1.9, len(problem) / 12) + len(problem) / 200
    while True:
        best_bands(counts, cut_cost, np.empty(counts.shape), band)
        ends = np.flatnonzero(np.diff(band))
        if len(ends) < max(MAX_RULES, classes):
            break
        cut_cost *= 2
    firsts, lasts = np.append(0, ends + 1), np.append(ends, len(lows) - 1)
    is_point = (firsts == lasts) & (lows[firsts] == highs[lasts]) & (counts[firsts].sum(axis=1) > 1)
    is_point[[0, -1]] = False
    conditions = []
    for index, end in enumerate(ends):
        if is_point[index] or is_point[index + 1]:
            op, edge = ("==", lows[end]) if is_point[index] else ("<", lows[end + 1])
        else:
            op, edge = _edge(highs[end], lows[end + 1])
        conditions.append(apply(op, formula, Number(float(edge))))
    return rule_list(conditions, problem)


def settled(rules: RuleList, problem: Problem) -> RuleList:
    """Move each threshold in turn to where the whole list errs least, preferring round numbers."""
    for index in range(len(threshold_tests(rules.head.expressions))):
        tests = threshold_tests(rules.head.expressions)
        if index < len(tests) and (moved := _moved(tests[index], rules, problem)) != tests[index]:
            trial = rule_list([substitute(c, {tests[index]: moved}) for c in rules.head.expressions], problem)
            rules = trial if trial.cost <= rules.cost + 1 else rules
    return rules


def threshold_tests(expressions: Sequence[Expression]) -> list[Apply]:
    """The comparisons with a number."""
    nodes = (node for expression in expressions for node in walk(expression) if isinstance(node, Apply))
    return [node for node in nodes if node.op in ("<", "<=", ">", ">=") and isinstance(node.args[1], Number)]


def _edge(low: float, high: float) -> tuple[str, float]:
    """The shortest test that holds at `low` and fails at `high`; between equals, the one in the middle."""
    inside = simplest_between(float(low), float(high))
    options = [("<", inside), ("<=", float(low)), ("<", float(high))]
    return min(options, key=lambda option: digit_count(option[1]))


def _moved(test: Apply, rules: RuleList, problem: Problem) -> Expression:
    nats_a_row = math.log((len(problem) + 1) / (rules.wrong + 0.5))

    def nats_when(holds: float) -> np.ndarray:
        fixed = rules.head.rewritten(lambda condition: substitute(condition, {test: Number(holds)}))
        return nats_a_row * (fixed.outcomes(problem.columns) != problem.y)

    return best_threshold(test, nats_when(0.0) - nats_when(1.0), problem)


def best_threshold(test: Apply, gains: np.ndarray, problem: Problem) -> Expression:
    """The test with the threshold that gains most for its length. A row gains if the test holds on it."""
    is_upper = test.op in ("<", "<=")
    values = problem.columns.of(test.args[0])
    decided = np.flatnonzero((gains != 0) & np.isfinite(gains) & np.isfinite(values))
    order = decided[np.argsort(values[decided])]
    ordered = values[order]
    gaps = np.flatnonzero(np.diff(ordered) > 0)
    if not len(gaps):
        return test
    gained = np.cumsum(gains[order] if is_upper else -gains[order])[gaps]
    lost = (gained.max() - gained) * min(1, EFFECTIVE_ROWS / len(problem))
    near = np.argsort(lost, kind="stable")[:40]
    edges = [(_edge(ordered[gaps[i]], ordered[gaps[i] + 1]), lost[i]) for i in near[lost[near] < 7]]
    roundness = 0 if _tests_a_date(test, problem) else 1
    (op, edge), _ = min(edges, key=lambda option: roundness * number_length(option[0][1]) + option[1])
    if not is_upper:
        op = ">=" if op == "<" and edge in values else ">"
    return apply(op, test.args[0], Number(edge))
