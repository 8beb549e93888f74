"""Expressions as z3 terms over the real numbers.

The encoding admits everything that the model can do, so "impossible" is a proof. Where it cannot
follow the model, as in comparing an undefined value, it leaves the result free and records a guess.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import z3

from xaikit.whitebox.expression.tree import COMPARISONS, Apply, Expression, Knots, Label, Name, Number
from xaikit.whitebox.reasoning.domains import FLAG, Domain
from xaikit.whitebox.reasoning.solving.curves import Curve, exact

_LARGEST_POWER = 32
_HIGHEST_DEGREE = 600
"""Past this, exact numbers grow so long that z3 does not even stop for its time limit."""
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "neg": operator.neg,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "abs": lambda x: z3.If(x >= 0, x, -x),
    "min": lambda x, y: z3.If(x <= y, x, y),
    "max": lambda x, y: z3.If(x >= y, x, y),
}


class Term(NamedTuple):
    value: z3.ExprRef
    """A real number, or a truth value that counts as 1 or 0."""
    undefined: z3.BoolRef | None = None
    """Where it is NaN or infinite; None for never."""


class Variable(NamedTuple):
    term: Term
    """As formulas read it."""
    encoded: z3.ArithRef
    """Its number, or the code of its level."""
    gap: z3.BoolRef | None
    domain: Domain


class Encoding:
    def __init__(self, context: z3.Context, fills: Mapping[str, float]) -> None:
        self.context = context
        self.variables: dict[str, Variable] = {}
        self.facts: list[z3.BoolRef] = []
        self.curves: list[Curve] = []
        self.guesses: list[z3.BoolRef] = []
        """A solution in which none of these holds is one that the model itself would give."""
        self._fills = fills
        self._terms: dict[Expression, Term] = {}
        self._degrees: dict[Expression, float] = {}

    @property
    def size(self) -> int:
        return len(self._terms) + len(self.facts)

    def declare(self, name: str, domain: Domain, undefined: z3.BoolRef | None = None) -> Variable:
        """A variable that can take any value of its domain."""
        gap = self.unknown_truth() if domain.gaps else undefined
        if domain.levels == FLAG.levels and gap is None:
            return self.define(name, domain, Term(self.unknown_truth()))
        is_whole = domain.whole or domain.levels
        encoded = z3.ToReal(z3.FreshInt(ctx=self.context)) if is_whole else self.unknown_number()
        low, high = (0, len(domain.levels) - 1) if domain.levels else (domain.low, domain.high)
        sides = ((operator.ge, low), (operator.le, high))
        self.facts += [side(encoded, self.exact(bound)) for side, bound in sides if math.isfinite(bound)]
        return self._register(name, domain, encoded, gap)

    def pin(self, name: str, domain: Domain, value: float) -> Variable:
        """A variable whose encoded value is known."""
        if math.isnan(value):
            return self._register(name, domain, self.exact(0), z3.BoolVal(True, self.context))
        if domain.levels == FLAG.levels:
            return self.define(name, domain, Term(z3.BoolVal(bool(value), self.context)))
        return self._register(name, domain, self.exact(value), None)

    def define(self, name: str, domain: Domain, term: Term) -> Variable:
        """A variable that is another name for a term."""
        if isinstance(term.value, z3.BoolRef):
            self.variables[name] = Variable(term, self.number(term), None, domain)
            return self.variables[name]
        return self._register(name, domain, term.value, term.undefined)

    def _register(self, name: str, domain: Domain, encoded: z3.ArithRef, gap: z3.BoolRef | None) -> Variable:
        value = encoded
        if domain.levels and all(map(math.isfinite, domain.numbers)):
            for code, number in enumerate(domain.numbers):
                value = z3.If(encoded == code, self.exact(number), value) if code != number else value
        self.variables[name] = Variable(self.filled(name, Term(value, gap)), encoded, gap, domain)
        return self.variables[name]

    def filled(self, name: str, term: Term) -> Term:
        """The term, with the model's default for that name where it is undefined."""
        if term.undefined is None or name not in self._fills:
            return term
        return Term(z3.If(term.undefined, self.exact(self._fills[name]), term.value))

    def exact(self, number: float) -> z3.ArithRef:
        return exact(number, self.context)

    def unknown_number(self) -> z3.ArithRef:
        return z3.FreshReal(ctx=self.context)

    def unknown_truth(self) -> z3.BoolRef:
        return z3.FreshBool(ctx=self.context)

    def number(self, term: Term) -> z3.ArithRef:
        is_truth = isinstance(term.value, z3.BoolRef)
        return z3.If(term.value, self.exact(1), self.exact(0)) if is_truth else term.value

    def truth(self, term: Term) -> z3.BoolRef:
        return _either(term.value if isinstance(term.value, z3.BoolRef) else term.value != 0, term.undefined)

    def equal(self, a: Term, b: Term) -> z3.BoolRef:
        """Both have one value, or both are undefined."""
        both_truths = isinstance(a.value, z3.BoolRef) and isinstance(b.value, z3.BoolRef)
        same = a.value == b.value if both_truths else self.number(a) == self.number(b)
        if a.undefined is None and b.undefined is None:
            return same
        first, second = (
            z3.BoolVal(False, self.context) if t.undefined is None else t.undefined for t in (a, b)
        )
        return z3.And(first == second, z3.Or(first, same))

    def term(self, expression: Expression) -> Term:
        if expression not in self._terms:
            if self._degree(expression) > _HIGHEST_DEGREE:
                self._terms[expression] = self._guessed(Term(self.exact(0)), z3.BoolVal(True, self.context))
            else:
                self._terms[expression] = self._translate(expression)
        return self._terms[expression]

    def note_formula(self, name: str, expression: Expression) -> None:
        """A variable that is computed carries the degree of its formula into those that read it."""
        degree = self._degree(expression)
        self._degrees[Name(name)] = 1 if degree > _HIGHEST_DEGREE else degree

    def _degree(self, expression: Expression) -> float:
        """How many numbers are multiplied together in it, at most."""
        if expression not in self._degrees:
            match expression:
                case Apply("^", (base, Number(exponent))) if abs(exponent) <= _LARGEST_POWER:
                    degree = self._degree(base) * math.ceil(abs(exponent))
                case Apply("curve", (argument, _)):
                    degree = self._degree(argument)
                case Apply("*" | "/", args):
                    degree = sum(map(self._degree, args))
                case Apply(op, args) if op in _OPERATORS and op not in COMPARISONS:
                    degree = max(map(self._degree, args))
                case _:
                    degree = 1
            self._degrees[expression] = degree
        return self._degrees[expression]

    def _translate(self, expression: Expression) -> Term:
        match expression:
            case Number(value) if not math.isfinite(value):
                return Term(self.exact(0), z3.BoolVal(True, self.context))
            case Number(value):
                return Term(self.exact(value))
            case Name(name):
                return self.variables[name].term
            case Apply("pi"):
                return Term(self.exact(math.pi))
            case Apply("missing", (Name(name),)):
                return Term(_either(z3.BoolVal(False, self.context), self.variables[name].gap))
            case Apply("==" | "!=" as op, (Name(name), Label(text))):
                holds = self._has_label(self.variables[name], text)
                return Term(holds if op == "==" else z3.Not(holds))
            case Apply("curve", (argument, Knots() as knots)):
                return self._through(knots, self.term(argument))
            case Apply("and" | "or" | "not" as op, args):
                return Term(
                    {"and": z3.And, "or": z3.Or, "not": z3.Not}[op](*map(self.truth, map(self.term, args)))
                )
            case Apply("^", (base, Number(exponent))) if (
                abs(exponent) <= _LARGEST_POWER and exponent * 2 % 1 == 0
            ):
                return self._plain_power(self.term(base), exponent)
            case Apply(op, args):
                return self._apply(op, *map(self.term, args))
        raise TypeError(f"{expression} has no value of its own")

    def _through(self, knots: Knots, argument: Term) -> Term:
        """Straight from knot to knot, and flat beyond them."""
        x, points = (
            self.number(argument),
            [*zip(map(self.exact, knots.places), map(self.exact, knots.values), strict=True)],
        )
        value = points[-1][1]
        for (x0, y0), (x1, y1) in reversed([*pairwise(points)]):
            value = z3.If(x < x1, y0 + z3.simplify((y1 - y0) / (x1 - x0)) * (x - x0), value)
        return self._guessed(Term(z3.If(x < points[0][0], points[0][1], value)), argument.undefined)

    def _has_label(self, variable: Variable, label: str) -> z3.BoolRef:
        codes = variable.domain.matches(label).nonzero()[0].tolist()
        holds = z3.Or([variable.encoded == code for code in codes], self.context)
        return holds if variable.gap is None else z3.And(holds, z3.Not(variable.gap))

    def _apply(self, op: str, *args: Term) -> Term:
        undefined = reduce(_either, (arg.undefined for arg in args))
        if op in ("==", "!=", "*") and all(isinstance(arg.value, z3.BoolRef) for arg in args):
            return Term((z3.And if op == "*" else _OPERATORS[op])(args[0].value, args[1].value))
        x, *rest = values = [self.number(arg) for arg in args]
        if op == "*" and (flags := [i for i in (0, 1) if isinstance(args[i].value, z3.BoolRef)]):
            return Term(z3.If(args[flags[0]].value, values[1 - flags[0]], self.exact(0)), undefined)
        if op in (*COMPARISONS, "min", "max"):
            return self._guessed(Term(_OPERATORS[op](*values)), undefined)
        if op in _OPERATORS:
            return Term(_OPERATORS[op](*values), undefined)
        if op == "/":
            return self._guessed(self._quotient(x, rest[0], args[0].undefined), args[1].undefined)
        if op == "^":
            power = self._curve("exp", rest[0] * self._curve("log", x))
            return self._guessed(Term(power), _either(x <= 0, undefined))
        if op == "sqrt":
            root = self.unknown_number()
            self.facts += [root >= 0, z3.Implies(x >= 0, root * root == x)]
            return Term(root, _either(x < 0, undefined))
        if op in ("asin", "acos", "atan"):
            return self._angle(op, x, undefined)
        if op in ("exp", "tanh"):
            return self._guessed(Term(self._curve(op, x)), undefined)
        return Term(self._curve(op, x), _either(x <= 0, undefined) if op == "log" else undefined)

    def _angle(self, op: str, x: z3.ArithRef, undefined: z3.BoolRef | None) -> Term:
        """An inverse trigonometric function: the angle in its principal range that gives x."""
        angle, (low, high) = (
            self.unknown_number(),
            (0, math.pi) if op == "acos" else (-math.pi / 2, math.pi / 2),
        )
        self.facts += [angle >= self.exact(low), angle <= self.exact(high)]
        if op == "atan":
            self.facts.append(self._curve("sin", angle) == x * self._curve("cos", angle))
            return self._guessed(Term(angle), undefined)
        self.facts.append(z3.Implies(z3.Abs(x) <= 1, self._curve(op[1:], angle) == x))
        return Term(angle, _either(z3.Abs(x) > 1, undefined))

    def _quotient(self, above: z3.ArithRef, below: z3.ArithRef, undefined: z3.BoolRef | None) -> Term:
        divisor = z3.simplify(below)
        if z3.is_rational_value(divisor) and divisor.as_fraction() != 0:
            return Term(above / divisor, undefined)
        quotient = self.unknown_number()
        self.facts.append(z3.Or(below == 0, quotient * below == above))
        return Term(quotient, _either(below == 0, undefined))

    def _plain_power(self, base: Term, exponent: float) -> Term:
        """A whole or half power, as a product."""
        one = Term(self.exact(1))
        if exponent < 0:
            return self._apply("/", one, self._plain_power(base, -exponent))
        factors = [base] * int(exponent) + ([self._apply("sqrt", base)] if exponent % 1 else [])
        return reduce(lambda a, b: self._apply("*", a, b), factors) if factors else one

    def _curve(self, function: str, x: z3.ArithRef) -> z3.ArithRef:
        curve = Curve(function, x, self.unknown_number())
        self.curves.append(curve)
        self.facts += curve.outline()
        return curve.y

    def _guessed(self, term: Term, where: z3.BoolRef | None) -> Term:
        """The term, but anything at all where an argument is undefined: 1/∞ is 0, and ∞ > 1 holds."""
        if where is None:
            return term
        self.guesses.append(where)
        if isinstance(term.value, z3.BoolRef):
            return Term(z3.If(where, self.unknown_truth(), term.value))
        undefined = _either(z3.And(where, self.unknown_truth()), term.undefined)
        return Term(z3.If(where, self.unknown_number(), term.value), undefined)


def _either(a: z3.BoolRef | None, b: z3.BoolRef | None) -> z3.BoolRef | None:
    return b if a is None else a if b is None else z3.Or(a, b)
