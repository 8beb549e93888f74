"""Simplifying a formula, in well under a millisecond, so that the search can do it as it goes.

A formula becomes a sum of monomials, whose factors are names, functions or bracketed sums. Like terms
then merge and factors cancel. There are several ways to write the result; `rewritings` gives them all.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from xaikit.whitebox.expression.syntax import show
from xaikit.whitebox.expression.tree import (
    OPERATORS,
    Apply,
    Expression,
    Knots,
    Label,
    Name,
    Number,
    apply,
    is_condition,
    joined,
    operands,
    size,
    substitute,
    walk,
)
from xaikit.whitebox.fitting.description_length import spelling

Monomial = tuple[tuple[Expression, float], ...]  # factors with their exponents
Sum = dict[Monomial, float]  # monomials with their coefficients

ONE = Number(1.0)
_MAX_EXPANSION = 24
_ODD = ("sin", "asin", "atan", "tanh")


def rewritings(expression: Expression, is_positive: Callable[[Expression], bool]) -> list[Expression]:
    """Equal formulas, the shortest first. The formula itself, if it has no finite simplification."""
    found = []
    for expand, clear, lead_constant in product((False, True), repeat=3):
        algebra = Algebra(is_positive, expand=expand, clear=clear, lead_constant=lead_constant)
        total = algebra.sum_of(expression)
        if expand and clear:  # clearing denominators leaves new brackets to multiply out
            total = algebra.sum_of(algebra.write(algebra.factored(total)))
        found += [algebra.write(total), algebra.write(algebra.factored(total))]
        if not any(map(_is_sum, walk(found[0]))):  # the ways differ only in how they write sums
            break
    finite = (e for e in found if all(math.isfinite(n.value) for n in walk(e) if isinstance(n, Number)))
    return sorted(dict.fromkeys(finite), key=size) or [expression]


@dataclass(frozen=True)
class Algebra:
    is_positive: Callable[[Expression], bool]
    """Whether a factor is never negative, so that a root may be taken of it alone."""
    expand: bool = False
    """Multiply brackets out."""
    clear: bool = False
    """Put a bracket's terms over one denominator."""
    lead_constant: bool = False
    """Scale a bracket so that its constant term is 1, instead of its smallest other coefficient."""

    def sum_of(self, node: Expression) -> Sum:
        match node:
            case Number(value):
                return {(): value} if value else {}
            case Apply("pi"):
                return {(): math.pi}
            case Apply("+" | "-" as op, (left, right)):
                return added(self.sum_of(left), self.sum_of(right), 1 if op == "+" else -1)
            case Apply("neg", (inner,)):
                return added({}, self.sum_of(inner), -1)
            case Apply("*", (left, right)):
                return self.times(self.sum_of(left), self.sum_of(right))
            case Apply("/", (left, right)):
                return self.times(self.sum_of(left), self.power(self.sum_of(right), -1))
            case Apply("sqrt", (inner,)):
                return self.power(self.sum_of(inner), 0.5)
            case Apply("^", (base, exponent)) if not any(constant := self.sum_of(exponent)):
                return self.power(self.sum_of(base), constant.get((), 0.0))
            case Apply("exp", (inner,)):
                return self._exp(self.sum_of(inner))
            case Apply(op, args) if not isinstance(args[-1], Label | Knots):
                return self._call(op, [self.sum_of(arg) for arg in args])
        return {((node, 1.0),): 1.0}

    def times(self, left: Sum, right: Sum) -> Sum:
        if any(left) and any(right) and not (self.expand and len(left) * len(right) <= _MAX_EXPANSION):
            left, right = self.factored(left), self.factored(right)
        total: Sum = {}
        for (first, a), (second, b) in product(left.items(), right.items()):
            total = added(total, self._term([*first, *second], a * b))
        return total

    def power(self, base: Sum, exponent: float) -> Sum:
        if not base:
            return {} if exponent > 0 else {(): math.nan}
        if self.expand and exponent == 2 and len(base) > 1:
            return self.times(base, base)
        whole = float(exponent).is_integer()
        ((monomial, coefficient),) = self.factored(base).items()
        loose = [(f, e) for f, e in monomial if whole or self.is_positive(f)]
        bound = tuple(pair for pair in monomial if pair not in loose)
        factors = [(factor, e * exponent) for factor, e in loose]
        if all(e % 2 == 0 for _, e in bound):  # the root of a square
            factors += [(self._magnitude(factor), e * exponent) for factor, e in bound]
            bound = ()
        if not whole and (bound or coefficient < 0):
            factors.append((self.write({bound: math.copysign(1, coefficient)}), exponent))
            coefficient = abs(coefficient)
        return self._term(factors, _constant("^", coefficient, exponent))

    def factored(self, total: Sum) -> Sum:
        """One monomial: what the terms share, times a bracket."""
        if len(total) < 2:
            return total
        exponents = [dict(monomial) for monomial in total]
        shared = []
        for factor in dict.fromkeys(factor for monomial in total for factor, _ in monomial):
            each = [own.get(factor, 0.0) for own in exponents]
            shared.append((factor, min(each) if self.clear or min(each) > 0 else min(max(each), 0.0)))
        divisor = [(factor, -exponent) for factor, exponent in shared]
        rest: Sum = {}
        for monomial, coefficient in total.items():
            rest = added(rest, self._term([*monomial, *divisor], coefficient))
        if len(rest) < 2:
            return {} if not rest else self.times(rest, self._term(shared, 1.0))
        lead = (
            rest[()] if self.lead_constant and () in rest else min((c for m, c in rest.items() if m), key=abs)
        )
        lead = math.copysign(lead, rest[min(rest, key=_monomial_order)])
        return self._term([*shared, (self.write(added({}, rest, 1 / lead)), 1.0)], lead)

    def write(self, total: Sum) -> Expression:
        terms = sorted(total.items(), key=lambda term: _monomial_order(term[0]))
        if not terms:
            return Number(0.0)
        terms.insert(
            0, terms.pop(next((i for i, (_, c) in enumerate(terms) if c > 0), 0))
        )  # b - a, not -a + b
        written = self._write_term(*terms[0])
        for monomial, coefficient in terms[1:]:
            written = apply(
                "-" if coefficient < 0 else "+", written, self._write_term(monomial, abs(coefficient))
            )
        return written

    def _term(self, factors: list[tuple[Expression, float]], coefficient: float) -> Sum:
        exponents: dict[Expression, float] = {}
        for factor, exponent in factors:
            exponents[factor] = round(exponents.get(factor, 0.0) + exponent, 12)
        growths = [(f, e) for f, e in exponents.items() if isinstance(f, Apply) and f.op == "exp"]
        if len(growths) > 1 or (growths and growths[0][1] != 1):
            rate: Sum = {}
            for growth, exponent in growths:
                rate = added(rate, self.sum_of(growth.args[0]), exponent)
                del exponents[growth]
            if rate:
                exponents[apply("exp", self.write(rate))] = 1.0
        monomial = tuple(
            sorted(((f, e) for f, e in exponents.items() if e), key=lambda pair: _order(pair[0]))
        )
        return {monomial: coefficient} if coefficient else {}

    def _exp(self, rate: Sum) -> Sum:
        total: Sum = {(): _constant("exp", rate.get((), 0.0))}
        rest = {monomial: coefficient for monomial, coefficient in rate.items() if monomial}
        for monomial, coefficient in rate.items():
            match monomial:
                case ((Apply("log", (inner,)), 1),) if monomial in rest:
                    total = self.times(total, self.power(self.sum_of(inner), rest.pop(monomial)))
                case ((flag, 1),) if is_condition(flag):
                    jump = _constant("exp", rest.pop(monomial)) - 1
                    total = self.times(total, {(): 1.0, monomial: jump})
                case ((Name() as name, 1), (Apply("log", (inner,)), 1)):
                    # exp(name*log(inner) + k*name) is (e^k*inner)^name
                    scale = _constant("exp", rest.pop(((name, 1.0),), 0.0) / coefficient)
                    base = added({}, self.sum_of(inner), scale)
                    total = self.times(total, self._call("^", [base, {((name, 1.0),): rest.pop(monomial)}]))
                case (*others, (Apply("log", (inner,)), 1)) if others and monomial in rest:
                    power = self._call("^", [self.sum_of(inner), {tuple(others): abs(rest.pop(monomial))}])
                    total = self.times(total, self.power(power, math.copysign(1, coefficient)))
        return self.times(total, {((apply("exp", self.write(rest)), 1.0),): 1.0}) if rest else total

    def _call(self, op: str, args: list[Sum]) -> Sum:
        if not any(map(any, args)):
            return self.sum_of(Number(_constant(op, *(arg.get((), 0.0) for arg in args))))
        written = [self.write(arg) for arg in args]
        if op == "abs" and self.is_positive(written[0]):
            return args[0]
        if op == "abs" and self.is_positive(apply("neg", written[0])):
            return added({}, args[0], -1)
        if op == "log" and isinstance(written[0], Apply) and written[0].op == "exp":
            return self.sum_of(written[0].args[0])
        if op == "log" and (root := self._common_root(args[0])):
            return added({}, self._call(op, [self.power(args[0], 1 / root)]), root)
        if op in (*_ODD, "cos", "abs") and max(args[0].values()) < 0:
            return added({}, self._call(op, [added({}, args[0], -1)]), -1 if op in _ODD else 1)
        return {((apply(op, *written), 1.0),): 1.0}

    def _magnitude(self, factor: Expression) -> Expression:
        return self.write(self._call("abs", [self.sum_of(factor)]))

    def _common_root(self, total: Sum) -> float | None:
        """k, if the total is a k-th power of a plainer product: log(a^2/b^2) is 2*log(a/b)."""
        if len(total) != 1 or 1 not in total.values():
            return None
        (monomial,) = total
        (power, *others) = {abs(exponent) for _, exponent in monomial}
        return power if not others and power != 1 and all(self.is_positive(f) for f, _ in monomial) else None

    def _write_term(self, monomial: Monomial, coefficient: float) -> Expression:
        if coefficient < 0 and (flipped := self._flipped(monomial)):
            return self._write_term(flipped, -coefficient)
        roots = tuple((factor, 2 * e) for factor, e in monomial if abs(e) == 0.5)
        factors = [pair for pair in monomial if abs(pair[1]) != 0.5]
        if roots:
            way = 1.0 if any(e > 0 for _, e in roots) else -1.0
            factors.append((apply("sqrt", self._write_term(tuple((f, e * way) for f, e in roots), 1.0)), way))
        above = [_power(factor, e) for factor, e in factors if e > 0]
        below = [_power(factor, -e) for factor, e in factors if e < 0]
        if (number := Number(_cleaned(abs(coefficient)))) != ONE or not above:
            above.insert(0, number)
        if coefficient < 0:
            above[0] = _negated(above[0])
        return apply("/", joined("*", above), joined("*", below)) if below else joined("*", above)

    def _flipped(self, monomial: Monomial) -> Monomial | None:
        """The monomial with the other sign, if some a - b in it can become b - a, or log(a/b) log(b/a)."""
        for index, (factor, exponent) in enumerate(monomial):
            if isinstance(factor, Apply) and factor.op == "-" and exponent % 2 == 1:
                turned = self.write(added({}, self.sum_of(factor), -1))
                return (*monomial[:index], (turned, exponent), *monomial[index + 1 :])
            match factor:
                case Apply("log", (Apply("/", (top, bottom)),)) if exponent % 2 == 1:
                    turned = apply("log", apply("/", bottom, top))
                    return (*monomial[:index], (turned, exponent), *monomial[index + 1 :])
        return None


def rescaled_brackets(
    expression: Expression, is_positive: Callable[[Expression], bool]
) -> Iterator[Expression]:
    """Equal formulas, each with one term or one input taken out of one bracket: a + b becomes a*(1 + b/a)."""
    algebra = Algebra(is_positive)
    nodes = (node for node in walk(expression) if isinstance(node, Apply) and not _is_sum(node))
    for bracket in dict.fromkeys(arg for node in nodes for arg in node.args if _is_sum(arg)):
        total = algebra.sum_of(bracket)
        for monomial in dict.fromkeys([*total, *((power,) for term in total for power in term)]):
            rest: Sum = {}
            for term, coefficient in total.items():
                rest = added(rest, algebra.times({term: coefficient}, algebra.power({monomial: 1.0}, -1)))
            taken_out = apply("*", algebra.write({monomial: 1.0}), algebra.write(rest))
            yield algebra.write(algebra.sum_of(substitute(expression, {bracket: taken_out})))


def quarter_turns(wave: Apply, is_positive: Callable[[Expression], bool]) -> list[Expression]:
    """A sine or cosine with a phase, written with each of the two phases that are nearest to 0."""
    algebra = Algebra(is_positive)
    angle = algebra.sum_of(wave.args[0])
    quarters = angle.pop((), 0.0) / (math.pi / 2)
    if not (angle and 0 < abs(quarters) < 1e6):
        return []
    turned: list[Expression] = []
    for whole in (math.floor(quarters), math.floor(quarters) + 1):
        shifted = algebra.write(added(angle, {(): round((quarters - whole) * math.pi / 2, 11)}))
        place = (whole + (wave.op == "cos")) % 4  # in the cycle sin, cos, -sin, -cos
        plain = apply("cos" if place % 2 else "sin", shifted)
        turned.append(apply("neg", plain) if place >= 2 else plain)
    return turned


def spelled(node: Expression) -> Expression:
    """With fractions and multiples of π written as such: 12.566...*a/b becomes 4*pi*a/b."""
    if isinstance(node, Name | Label) or (isinstance(node, Apply) and node.op not in ("*", "/")):
        return Apply(node.op, tuple(map(spelled, node.args))) if isinstance(node, Apply) else node
    above, below = _fraction(node)
    if isinstance(first := above[0], Number) and isinstance(number := spelling(abs(first.value)), Apply):
        top, bottom = _fraction(number)
        above = [factor for factor in top if factor != ONE] + above[1:] or [ONE]
        if first.value < 0:
            above[0] = _negated(above[0])
        below = bottom + below
    above, below = ([f if isinstance(f, Number) else spelled(f) for f in side] for side in (above, below))
    return apply("/", joined("*", above), joined("*", below)) if below else joined("*", above)


def _fraction(node: Expression) -> tuple[list[Expression], list[Expression]]:
    if isinstance(node, Apply) and node.op == "/":
        return operands(node.args[0], "*"), operands(node.args[1], "*")
    return operands(node, "*"), []


def _negated(node: Expression) -> Expression:
    return Number(-node.value) if isinstance(node, Number) else apply("neg", node)


def added(total: Sum, more: Sum, scale: float = 1.0) -> Sum:
    total = dict(total)
    for monomial, coefficient in more.items():
        old = total.pop(monomial, 0.0)
        if not abs(new := old + scale * coefficient) <= 1e-13 * abs(old):
            total[monomial] = new
    return total


def _constant(op: str, *values: float) -> float:
    with np.errstate(all="ignore"):
        return float(OPERATORS[op](*map(float, values)))


def _cleaned(value: float) -> float:
    return float(f"{value:.14g}")


def _power(factor: Expression, exponent: float) -> Expression:
    return factor if exponent == 1 else apply("^", factor, Number(exponent))


def _is_sum(node: Expression) -> bool:
    return isinstance(node, Apply) and node.op in ("+", "-")


def _is_arithmetic(factor: Expression) -> bool:
    return isinstance(factor, Apply) and factor.op in ("+", "-", "*", "/", "neg")


@lru_cache(maxsize=4096)
def _order(factor: Expression) -> tuple[int, str]:
    return 0 if isinstance(factor, Name) else 1 if _is_arithmetic(factor) else 2, show(factor)


def _monomial_order(monomial: Monomial) -> tuple[bool, list[tuple[tuple[int, str], float]]]:
    return not monomial, [(_order(factor), -exponent) for factor, exponent in monomial]
