"""The terms of a sum: a curve or an effect of one input, alone or times a function of another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xaikit.whitebox.curves.inputs import Input, Shape
from xaikit.whitebox.expression.columns import Columns


@dataclass(frozen=True)
class Factor:
    """A fixed function of one input, by which a pair's other part is multiplied."""

    input: Input
    shapes: tuple[Shape, ...]
    weights: tuple[float, ...]

    @cached_property
    def at_knots(self) -> np.ndarray:
        return np.array(self.weights) @ [self.input.at_knots(shape) for shape in self.shapes]

    @cached_property
    def at_rows(self) -> np.ndarray:
        return self.input.interpolate(self.at_knots)

    def scaled(self) -> "Factor":
        """With 1 as its value that is furthest from 0."""
        top = self.at_knots[np.abs(self.at_knots).argmax()] or 1.0
        return replace(self, weights=tuple(float(weight / top) for weight in self.weights))


@dataclass(frozen=True)
class Term:
    """Each shape gets a weight for each output."""

    input: Input
    factor: Factor | None = None
    shapes: tuple[Shape, ...] = ()

    def column(self, shape: Shape) -> np.ndarray:
        values = self.input.at_rows(shape)
        return values if self.factor is None else np.multiply(values, self.factor.at_rows, out=values)

    def function(self, weights: np.ndarray) -> Factor:
        """The part that reads `input`, with these weights."""
        return Factor(self.input, self.shapes, tuple(weights.tolist()))

    def turned(self, weights: np.ndarray) -> "Term":
        """The same pair with the fitted part fixed, and the fixed part free to be fitted."""
        assert self.factor is not None
        return Term(self.factor.input, self.function(weights).scaled(), self.factor.shapes)

    def on(self, columns: Columns) -> "Term":
        """The same term, on other rows."""
        factor = self.factor and replace(self.factor, input=self.factor.input.on(columns))
        return Term(self.input.on(columns), factor, self.shapes)


def design(terms: list[Term], rows: int) -> np.ndarray:
    """(shapes of all terms, rows)"""
    return np.array([term.column(shape) for term in terms for shape in term.shapes]).reshape(-1, rows)


def split_weights(terms: list[Term], weights: np.ndarray) -> list[np.ndarray]:
    """Each term's (outputs, shapes), from weights that begin with the intercept."""
    return np.split(weights, np.cumsum([1, *(len(term.shapes) for term in terms)]), axis=1)[1:-1]
