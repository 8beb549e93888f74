"""The expression tree that every white box is made of, and its value on columns of data.

Arithmetic is IEEE: what is undefined becomes NaN or infinite, and the model on top deals with it.
A condition is worth 1 where it holds and 0 elsewhere, so that it can be a term of a sum.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Date(Number):
    """A number of days since 1970 that is written as a date."""


@dataclass(frozen=True, slots=True)
class Name:
    """An input column or an intermediate variable."""

    name: str


@dataclass(frozen=True, slots=True)
class Label:
    """A category. It stands only on the right of `==` or `!=`, with a `Name` on the left."""

    text: str


@dataclass(frozen=True, slots=True)
class Knots:
    """The points that a `curve` joins with straight lines. Beyond them it is flat."""

    places: tuple[float, ...]
    """Rising."""
    values: tuple[float, ...]
    are_dates: bool = False


@dataclass(frozen=True, slots=True)
class Apply:
    """An operator of `OPERATORS` on its arguments, `missing` on a `Name`, or `curve` with its `Knots`."""

    op: str
    args: tuple[Expression, ...] = ()


Expression = Number | Name | Label | Knots | Apply

OPERATORS: dict[str, Callable[..., Any]] = {
    "pi": lambda: np.float64(np.pi),
    "neg": np.negative,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "tanh": np.tanh,
    "abs": np.abs,
    "not": np.logical_not,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
CONDITIONS = (*COMPARISONS, "and", "or", "not", "missing")


class Values(Protocol):
    """Where `evaluate` finds what a name stands for."""

    def numbers(self, name: str) -> np.ndarray: ...
    def equals(self, name: str, label: str) -> np.ndarray: ...
    def missing(self, name: str) -> np.ndarray: ...


def apply(op: str, *args: Expression) -> Apply:
    return Apply(op, args)


def joined(op: str, parts: Iterable[Expression]) -> Expression:
    """The parts in a chain of one operator, from the left: the inverse of `operands`."""
    return reduce(lambda left, right: apply(op, left, right), parts)


def product_of_powers(bases: Iterable[Expression], exponents: Iterable[float]) -> Expression:
    pairs = [(base, exponent) for base, exponent in zip(bases, exponents, strict=True) if exponent]
    powers = [base if exponent == 1 else apply("^", base, Number(exponent)) for base, exponent in pairs]
    return joined("*", powers or [Number(1.0)])


def evaluate(expression: Expression, values: Values) -> np.ndarray:
    """The expression's value on each row, as floats; a scalar if it reads no name."""
    with np.errstate(all="ignore"):
        return _value(expression, values)


def _value(expression: Expression, values: Values) -> np.ndarray:
    match expression:
        case Number(value):
            return np.asarray(value, dtype=float)
        case Name(name):
            return values.numbers(name)
        case Apply("missing", (Name(name),)):
            result = values.missing(name)
        case Apply("==" | "!=" as op, (Name(name), Label(text))):
            result = values.equals(name, text) == (op == "==")
        case Apply("curve", (argument, Knots(places, heights))):
            result = np.interp(_value(argument, values), places, heights)
        case Apply("^", (base, Number(exponent))):
            result = _value(base, values) ** float(exponent)  # NumPy squares far faster than it powers
        case Apply(op, args):
            result = OPERATORS[op](*[_value(arg, values) for arg in args])
        case _:
            raise TypeError(f"{expression} has no value of its own")
    return np.asarray(result, dtype=float)


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, parents before their children."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Apply):
            pending.extend(reversed(node.args))


def size(expression: Expression) -> int:
    return sum(2 * len(node.places) if type(node) is Knots else 1 for node in walk(expression))


def names(expression: Expression) -> tuple[str, ...]:
    """The names it reads, in order of first use."""
    return tuple(dict.fromkeys(node.name for node in walk(expression) if isinstance(node, Name)))


def substitute(expression: Expression, replacements: Mapping[Expression, Expression]) -> Expression:
    if expression in replacements:
        return replacements[expression]
    if isinstance(expression, Apply):
        return Apply(expression.op, tuple(substitute(arg, replacements) for arg in expression.args))
    return expression


def is_condition(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.op in CONDITIONS


def operands(expression: Expression, *ops: str) -> list[Expression]:
    """What a chain of the given operators joins: `operands(a + b - c, "+", "-")` is a, b and c."""
    if isinstance(expression, Apply) and expression.op in ops:
        return [part for arg in expression.args for part in operands(arg, *ops)]
    return [expression]
