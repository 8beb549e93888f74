"""The description length of a model, in nats. The model with the least length plus misfit is chosen."""

import math
from collections.abc import Iterable
from functools import lru_cache

from xaikit.whitebox.expression.tree import Apply, Expression, Label, Name, Number, apply

EFFECTIVE_ROWS = 2000
"""Misfit counts as if a table had at most this many rows, so that size never buys a negligible gain."""

LAW_LENIENCE = 0.8
"""The share of its length that a law or a rule list pays when it competes with a weighted sum."""

_DIGIT = math.log(10)
_OPERATOR = 1.5
_BENDING = {"sqrt", "exp", "log", "sin", "cos", "asin", "acos", "atan", "tanh"}


def _special() -> dict[float, tuple[Expression, float]]:
    """Numbers that are better written as a fraction or with π, with their description lengths."""
    pi = apply("pi")
    table: dict[float, tuple[Expression, float]] = {}

    def add(value: float, spelling: Expression, length: float) -> None:
        table.setdefault(float(f"{value:.13g}"), (spelling, length))

    def times(k: int, factor: Expression) -> Expression:
        return factor if k == 1 else apply("*", Number(k), factor)

    for top in (1, 2, 3, 4, 5, 6, 8):
        extra = math.log(top)
        add(top * math.pi, times(top, pi), 4.0 + extra)
        add(1 / (top * math.pi), apply("/", Number(1), times(top, pi)), 5.0 + extra)
        add(top / math.pi, apply("/", Number(top), pi), 6.0 + extra)
        add(top * math.pi**2, times(top, apply("^", pi, Number(2))), 6.5 + extra)
        for bottom in (2, 3, 4, 6, 7, 8, 9, 12, 180):
            if math.gcd(top, bottom) == 1:
                length = 3.5 + extra + math.log(bottom)
                add(top * math.pi / bottom, apply("/", times(top, pi), Number(bottom)), length + 1.5)
                if bottom not in (2, 4, 8, 180):
                    add(top / bottom, apply("/", Number(top), Number(bottom)), length - 1)
    add(math.sqrt(2), apply("sqrt", Number(2)), 5.5)
    add(math.sqrt(3), apply("sqrt", Number(3)), 6.5)
    add(1 / math.sqrt(2 * math.pi), apply("/", Number(1), apply("sqrt", times(2, pi))), 6.5)
    return table


_SPECIAL = _special()


def spelling(value: float) -> Expression:
    """A positive number as a person would write it."""
    special = _SPECIAL.get(float(f"{value:.13g}"))
    return special[0] if special else Number(float(f"{value:.14g}"))


@lru_cache(maxsize=4096)
def number_length(value: float) -> float:
    value = float(f"{abs(value):.13g}")
    if value in (0, 1):
        return 0.0
    if value in _SPECIAL:
        return _SPECIAL[value][1]
    roundness = 0.8 * _digits(value).endswith("5") + (value.is_integer() and value <= 10)
    return 0.7 + _DIGIT * digit_count(value) - roundness + 0.1 * abs(math.log10(value))


def digit_count(value: float) -> int:
    return len(_digits(value))


def _digits(value: float) -> str:
    return f"{abs(value):.12e}".split("e")[0].replace(".", "").rstrip("0")


def roundings(value: float, *, special: bool = True) -> list[float]:
    """Simpler numbers near the value: 0, ±1, its roundings and, with `special`, fractions and π's kin."""
    sign = math.copysign(1, value)
    near = [0.0, sign, *(float(f"{value:.{digits}g}") for digits in range(1, 13))]
    near += [float(f"{2 * value:.{digits}g}") / 2 for digits in (1, 2)]
    if special:
        near += [sign * known for known in _SPECIAL if abs(known - abs(value)) < 0.02 * known]
    return list(dict.fromkeys(near))


def simplest_between(low: float, high: float) -> float:
    """The shortest decimal strictly between two numbers, as near to their middle as its length allows."""
    if low < 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    shortest = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((value for value in shortest if low < value < high), high)


def name_length(leaves: int) -> float:
    return math.log(2 * leaves + 2)


def description_length(expressions: Iterable[Expression], leaves: int) -> float:
    """A part that occurs twice is paid for once, as it is when it has a name."""
    seen: set[Expression] = set()

    def of(node: Expression) -> float:
        match node:
            case Number(value):
                return 1 + number_length(value)
            case Apply("pi"):
                return 3.0
            case Apply("^", (base, Number(2))):
                return _OPERATOR + of(base)
            case Apply(op, args) if not (op == "missing" or isinstance(args[-1], Label)):
                if node in seen:
                    return name_length(leaves)
                seen.add(node)
                return _OPERATOR * (1 + (op in _BENDING)) + sum(map(of, args))
        return name_length(leaves) * (1 if isinstance(node, Name) else 1.2)

    return sum(map(of, expressions))
