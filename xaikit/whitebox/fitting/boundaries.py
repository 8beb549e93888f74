"""Rewriting a formula whose range is cut into classes. Only the order of its values matters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from xaikit.whitebox.expression.algebra import Algebra, Sum, added
from xaikit.whitebox.expression.tree import Apply, Expression, apply, size, walk
from xaikit.whitebox.fitting.calibration import numbers, with_numbers
from xaikit.whitebox.fitting.description_length import description_length, roundings
from xaikit.whitebox.fitting.linear import fit_linear
from xaikit.whitebox.fitting.links import weighted_sum
from xaikit.whitebox.fitting.thresholds import RuleList, bands, settled
from xaikit.whitebox.search.problem import Problem

# Nearby values to try for a number: significant digits, and a factor.
_STEPS = ((1, 0.8), (1, 1.25), (2, 0.92), (2, 0.96), (2, 1.04), (2, 1.08), (3, 0.985), (3, 1.015))
_WEIGHT_PRICE = 7.0
_POLE_PRICE = 12.0  # nats, for dividing by what can be zero when the rules could do without


def best_bands_of(formula: Expression, problem: Problem, *, tune: bool) -> RuleList:
    """Rules on the plainest formula that sorts the rows as this one does. `tune` also moves its numbers."""
    shapes = {shape: bands(shape, problem) for shape in dict.fromkeys(_monotone_kin(formula, problem))}
    if tune:
        shapes = dict(_tuned(shape, rules, problem) for shape, rules in sorted(shapes.items(), key=_cost)[:2])
    for shape, rules in sorted(shapes.items(), key=_cost)[:2]:
        for cleared in _cleared(shape, rules, problem):
            shapes.setdefault(cleared, bands(cleared, problem))
    best = shapes[min(shapes, key=lambda e: shapes[e].cost + _POLE_PRICE * _has_pole(e, shapes[e], problem))]
    return settled(best, problem) if best.wrong else best


def linear_boundary(terms: list[Expression], singled_out: int, problem: Problem) -> Expression:
    """The weighted sum that best sets one class apart on all rows, without the terms it can spare."""
    two_classes = replace(problem, y=1 * (problem.y == singled_out), classes=(0, 1))
    values = {term: problem.columns.of(term) for term in terms}

    @cache
    def boundary(kept: tuple[Expression, ...]) -> Expression:
        fit = fit_linear([values[term] for term in kept], two_classes, ridge=1e-3)
        return weighted_sum(list(zip(kept, (fit.unscale @ fit.weights[1])[1:].tolist(), strict=True)))

    @cache
    def cost(kept: tuple[Expression, ...]) -> float:
        return (
            bands(boundary(kept), problem).nats
            + description_length(kept, problem.leaf_count)
            + _WEIGHT_PRICE * len(kept)
        )

    best = tuple(term for term, own in values.items() if (np.abs(own) < 1e100).all() and np.ptp(own) > 0)
    while len(best) > 1 and cost(fewer := min(combinations(best, len(best) - 1), key=cost)) <= cost(best):
        best = fewer
    return boundary(best)


def _cost(item: tuple[Expression, RuleList]) -> float:
    return item[1].cost


def _monotone_kin(formula: Expression, problem: Problem) -> Iterator[Expression]:
    """The formula without what only stretches or shifts it."""
    for expand in (False, True):
        algebra = Algebra(problem.is_positive, expand=expand)
        total = {monomial: c for monomial, c in algebra.sum_of(formula).items() if monomial}
        if not total or not all(abs(c) < 1e100 for c in total.values()):
            continue
        for lead in sorted(total.values(), key=abs)[:3]:
            yield problem.rewritings(algebra.write(added({}, total, 1 / lead)))[0]
        if len(total) > 1:
            continue
        (monomial,) = total
        (factor, exponent), *others = monomial
        if not others and isinstance(factor, Apply) and factor.op in ("exp", "log", "tanh", "atan"):
            yield from _monotone_kin(factor.args[0], problem)
        elif not others and (exponent % 2 == 1 or problem.is_positive(factor)) and factor != formula:
            yield from _monotone_kin(factor, problem)
        yield algebra.write({tuple((f, abs(e)) for f, e in monomial): 1.0})  # has the same sign
        for power in (-1, 2) if any(e % 1 for _, e in monomial) else (-1,):
            yield algebra.write(algebra.power({monomial: 1.0}, power))
    yield formula


def _cleared(formula: Expression, rules: RuleList, problem: Problem) -> Iterator[Expression]:
    """For top/bottom < t: top - t*bottom, which is defined everywhere. For u - sqrt(v) < 0: u^2 - v."""
    algebra = Algebra(problem.is_positive, expand=True, clear=True)
    edges = [test.args[1] for test in rules.head.expressions if isinstance(test, Apply)]
    for edge in dict.fromkeys(edges) if _divisors(formula) or _has_root(formula) else ():
        whole = algebra.factored(algebra.sum_of(apply("-", formula, edge)))
        for factor, exponent in next(iter(whole), ()):
            if exponent == 1 and isinstance(factor, Apply) and factor.op in ("+", "-"):
                if _has_root(factor):
                    factor = apply("-", *(apply("*", side, side) for side in factor.args))
                if total := {monomial: c for monomial, c in algebra.sum_of(factor).items() if monomial}:
                    yield algebra.write(_unit_first(total))


def _has_root(formula: Expression) -> bool:
    return any(isinstance(node, Apply) and node.op == "sqrt" for node in walk(formula))


def _unit_first(total: Sum) -> Sum:
    """Scaled so that the smallest coefficient is 1: b^2 - 4*a*c, not 4*a*c - b^2."""
    return added({}, total, 1 / min(total.values(), key=lambda c: (abs(c), -c)))


def _divisors(formula: Expression) -> list[Expression]:
    return [node.args[1] for node in walk(formula) if isinstance(node, Apply) and node.op == "/"]


def _has_pole(formula: Expression, rules: RuleList, problem: Problem) -> bool:
    """An exact test on a quotient or a root counts too, since those round."""
    is_exact = any(isinstance(test, Apply) and test.op == "==" for test in rules.head.expressions)
    return (is_exact and _has_root(formula)) or any(
        is_exact or (values := problem.columns.of(divisor)).min() <= 0 <= values.max()
        for divisor in _divisors(formula)
    )


def _tuned(formula: Expression, rules: RuleList, problem: Problem) -> tuple[Expression, RuleList]:
    """Try simpler and nearby values for each fitted number, while that lowers the cost."""
    for _ in range(2):
        before = rules.cost
        for place, value in enumerate(values := numbers(formula)):
            if value in (1, 2):  # most likely the shape of the formula, as in a square
                continue
            nearby = [float(f"{value * step:.{digits}g}") for digits, step in _STEPS]
            for option in dict.fromkeys([*roundings(value, special=False)[:5], *nearby]):
                trial = with_numbers(formula, [*values[:place], option, *values[place + 1 :]])
                if (trial_rules := bands(trial, problem)).cost < rules.cost:
                    formula, rules, values[place] = trial, trial_rules, option
        if size(simpler := problem.shortest(formula)) < size(formula):
            formula, rules = simpler, bands(simpler, problem)
        if rules.cost >= before:
            break
    return formula, rules
