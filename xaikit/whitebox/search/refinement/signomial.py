"""A nested signomial: a sum of products of powers of the inputs, and of functions of further such sums."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from xaikit.whitebox.kernels.signomials import MAX_FREE, MAX_PARTS


@dataclass(eq=False, slots=True)
class Term:
    numbers: np.ndarray
    """The coefficient, then the exponent of each positive input over its geometric mean."""
    is_free: np.ndarray
    """Whether each number is fitted."""
    factors: list[Factor] = field(default_factory=list)

    def copy(self) -> Term:
        return Term(self.numbers.copy(), self.is_free.copy(), [factor.copy() for factor in self.factors])


@dataclass(eq=False, slots=True)
class Factor:
    """A function of a sum of terms. A whole formula is one too, with the power 1."""

    op: str
    """A function's name, "^" for a power, or "column" for an input that may be negative."""
    terms: list[Term]
    number: float = 1.0
    """The power, or the index of the column."""
    is_free: bool = False

    def copy(self) -> Factor:
        return Factor(self.op, [term.copy() for term in self.terms], self.number, self.is_free)

    def sums(self) -> Iterator[Factor]:
        """Itself and every factor within it, the outer ones first."""
        yield self
        for term in self.terms:
            for factor in term.factors:
                yield from factor.sums()

    def all_terms(self) -> list[Term]:
        return [term for part in self.sums() for term in part.terms]

    def size(self) -> int:
        """Its number of functions, and of terms with exponents to fit."""
        functions = sum(part.op != "^" or len(part.terms) > 1 for part in self.sums() if part is not self)
        return functions + sum(bool(term.is_free[1:].any()) for term in self.all_terms())

    def round_exponents(self) -> None:
        """To whole numbers, or to halves where they are near."""
        for term in self.all_terms():
            exponents = term.numbers[1:]
            exponents[:] = np.where(
                np.abs(exponents % 1 - 0.5) < 0.12, (2 * exponents).round() / 2, exponents.round()
            )
        for part in self.sums():
            part.number = round(2 * part.number) / 2

    def fits_the_kernel(self) -> bool:
        sums, terms = list(self.sums()), self.all_terms()
        free = sum(np.count_nonzero(term.is_free) for term in terms) + len(sums)
        return max(len(sums), len(terms)) <= MAX_PARTS and bool(free <= MAX_FREE)


def monomial(coefficient: float, exponents: np.ndarray, *factors: Factor) -> Term:
    numbers = np.concatenate([[coefficient], exponents])
    return Term(numbers, np.ones(len(numbers), bool), list(factors))


def constant(value: float, inputs: int, *factors: Factor, is_free: bool = False) -> Term:
    """A term whose exponents stay 0."""
    term = Term(np.zeros(1 + inputs), np.zeros(1 + inputs, bool), list(factors))
    term.numbers[0], term.is_free[0] = value, is_free
    return term
