"""From a fitted signomial to an expression: drop the parts that it can spare, and round its exponents."""

from collections.abc import Iterator

import numpy as np

from xaikit.whitebox.expression.tree import Expression, Number, apply, joined, product_of_powers
from xaikit.whitebox.search.refinement.fitter import Fitter, Inputs
from xaikit.whitebox.search.refinement.signomial import Factor, Term

_STEPS = 30
_NUMBER_LENGTH = 4.0  # nats: about what a fitted number saves when it is rounded
_PART_LENGTH = 12.0  # likewise for a term or a factor that is dropped


class Rounder:
    """Keeps each simplification that costs less in fit than it saves in length. Below `goal` all fits tie."""

    def __init__(self, fitter: Fitter, formula: Factor, goal: float) -> None:
        self._fitter, self._goal = fitter, goal
        self.formula = formula.copy()
        self.loss = max(fitter.fit(self.formula, _STEPS), goal)
        while any(self._accept(smaller, _PART_LENGTH) for smaller in _without_one_part(self.formula)):
            pass
        self._round_exponents()

    def cost(self) -> float:
        """Misfit plus a rough description length, in nats."""
        free = sum(term.is_free.sum() for term in self.formula.all_terms())
        return (
            self.loss * len(self._fitter.rows.target)
            + _NUMBER_LENGTH * free
            + _PART_LENGTH * self.formula.size()
        )

    def odd_exponents(self) -> int:
        """How many could not be rounded."""
        return len(list(_free_exponents(self.formula)))

    def _accept(self, trial: Factor, saving: float) -> bool:
        bar = self.loss + saving / len(self._fitter.rows.target)
        loss = self._fitter.fit(trial, _STEPS, bar)
        if loss < bar:
            self.formula, self.loss = trial, max(loss, self._goal)
        return loss < bar

    def _round_exponents(self) -> None:
        """The one nearest to a multiple of 1/2 first. The others are fitted again after each."""
        tried: set[tuple[int, int]] = set()
        while untried := {
            place: value for place, value in _free_exponents(self.formula) if place not in tried
        }:
            place = min(untried, key=lambda place: abs(untried[place] - round(2 * untried[place]) / 2))
            tried.add(place)
            value = untried[place]
            for simple in dict.fromkeys([round(value), round(2 * value) / 2]):
                if self._accept(_with_exponent(self.formula, place, simple), _NUMBER_LENGTH):
                    break


def _free_exponents(formula: Factor) -> Iterator[tuple[tuple[int, int], float]]:
    """Each with its place: a term and a column, or a sum and 0."""
    for index, term in enumerate(formula.all_terms()):
        for column in (1 + np.flatnonzero(term.is_free[1:])).tolist():
            yield (index, column), float(term.numbers[column])
    yield from (((index, 0), part.number) for index, part in enumerate(formula.sums()) if part.is_free)


def _with_exponent(formula: Factor, place: tuple[int, int], value: float) -> Factor:
    formula, (index, column) = formula.copy(), place
    if column:
        term = formula.all_terms()[index]
        term.numbers[column], term.is_free[column] = value, False
    else:
        part = list(formula.sums())[index]
        part.number, part.is_free = value, False
    return formula


def _without_one_part(formula: Factor) -> Iterator[Factor]:
    for index, part in enumerate(formula.sums()):
        for place, term in enumerate(part.terms):
            if len(part.terms) > 1:
                del list((smaller := formula.copy()).sums())[index].terms[place]
                yield smaller
            for factor in range(len(term.factors)):
                del list((smaller := formula.copy()).sums())[index].terms[place].factors[factor]
                yield smaller


def expression_of(factor: Factor, inputs: Inputs) -> Expression:
    if factor.op == "column":
        return inputs.others[int(factor.number)]
    inner = joined("+", [_product(term, inputs) for term in factor.terms])
    if factor.op != "^":
        return apply(factor.op, inner)
    if abs(factor.number) != 1 and factor.number % 2 and not inputs.problem.is_positive(inner):
        inner = apply("abs", inner)
    return apply("^", inner, Number(factor.number))


def _product(term: Term, inputs: Inputs) -> Expression:
    exponents = term.numbers[1:]
    coefficient = Number(float(term.numbers[0] * np.exp(-exponents @ inputs.centre)))
    functions = [expression_of(factor, inputs) for factor in term.factors]
    return joined("*", [coefficient, product_of_powers(inputs.positives, exponents.tolist()), *functions])
