"""Expressions as text. `parse(show(e))` is `e`, and no text is ever passed to `eval`."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.whitebox.expression.dates import read_days, show_days
from xaikit.whitebox.expression.tree import (
    COMPARISONS,
    Apply,
    Date,
    Expression,
    Knots,
    Label,
    Name,
    Number,
    apply,
)

FUNCTIONS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("sqrt", "exp", "log", "sin", "cos", "asin", "acos", "atan", "tanh"), (1,)),
    **dict.fromkeys(("abs", "missing"), (1,)),
    **dict.fromkeys(("min", "max"), (2,)),
}
"""Each function with the numbers of arguments it takes."""

BINDING = {"or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4)}
BINDING |= {"+": 5, "-": 5, "*": 6, "/": 6, "neg": 7, "^": 8}
ATOM = 9
MAX_DEPTH = 150

_KEYWORDS = {"and", "or", "not", "pi", "if", "then", "else", "where", "true", "false"}
_SPELLINGS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "π": "pi"}
_SPELLINGS |= {"×": "*", "·": "*", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!="}
_WORD = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
      | (?P<word>{_WORD})
      | `(?P<quoted>(?:[^`\\]|\\.)*)`
      | (?P<label>"(?:[^"\\]|\\.)*"|'[^']*')
      | (?P<symbol>\*\*|&&|\|\||[<>=!]=|\S))""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # number, name, label, symbol or end
    text: str


def parse(text: str, functions: Mapping[str, tuple[int, ...]] = FUNCTIONS) -> Expression:
    """Read one expression, such as `b^2 - 4*a*c` or `sex == "male" and age > 9`."""
    reader = Reader(text, functions)
    expression = reader.expression()
    reader.finish()
    return expression


class Reader:
    """A cursor over one line's tokens."""

    def __init__(self, text: str, functions: Mapping[str, tuple[int, ...]] = FUNCTIONS) -> None:
        self._tokens = [Token("end", ""), *reversed([_token(m) for m in _TOKEN.finditer(text.rstrip())])]
        self._functions = functions

    @property
    def ahead(self) -> Token:
        return self._tokens[-1]

    def take(self, kind: str, wanted: str) -> str:
        if self.ahead.kind != kind:
            raise self.expected(wanted)
        return self._tokens.pop().text

    def accept(self, symbol: str) -> bool:
        found = self.ahead == ("symbol", symbol)
        if found:
            self._tokens.pop()
        return found

    def require(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.expected(repr(symbol))

    def finish(self) -> None:
        if self.ahead.kind != "end":
            raise self.expected("an operator or the end")

    def expected(self, wanted: str) -> XaikitError:
        found = "the end" if self.ahead.kind == "end" else repr(self.ahead.text)
        return XaikitError(f"expected {wanted} but found {found}")

    def expression(self, binding: int = 0, depth: int = 0) -> Expression:
        left, compared = self._operand(depth + 1), False
        while self.ahead.kind == "symbol" and BINDING.get(op := self.ahead.text, 0) > binding and op != "not":
            self._tokens.pop()
            depth += 1
            if compared and op in COMPARISONS:
                raise XaikitError("write a range as two comparisons joined by 'and'")
            compared = op in COMPARISONS
            if op in ("==", "!=") and isinstance(left, Name) and self.ahead.kind == "label":
                left = apply(op, left, Label(self._tokens.pop().text))
            else:
                left = apply(op, left, self.expression(BINDING["neg" if op == "^" else op], depth))
        return left

    def _operand(self, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise XaikitError(f"the expression is nested more than {MAX_DEPTH} deep")
        if self.accept("("):
            inner = self.expression(0, depth)
            self.require(")")
            return inner
        if (
            self.ahead.kind == "symbol"
            and self.ahead.text in self._functions
            and self._tokens[-2].text == "("
        ):
            op, _ = self._tokens.pop().text, self._tokens.pop()  # grammars may write *(a, b), as R does
            call = self._call(op, depth)
            return call if len(call.args) == 2 else apply("neg", *call.args)
        if self.accept("-"):
            inner = self.expression(BINDING["neg"], depth)
            return Number(-inner.value) if isinstance(inner, Number) else apply("neg", inner)
        if self.accept("not"):
            return apply("not", self.expression(BINDING["not"], depth))
        if self.accept("pi"):
            return apply("pi")
        if self.ahead.kind == "number":
            if math.isinf(value := float(text := self._tokens.pop().text)):
                raise XaikitError(f"the number {text} is too large")
            return Number(value)
        name = self.take("name", "a number, a name or '('")
        if not self.accept("("):
            return Name(name)
        if name == "date":
            return self._date()
        # A grammar has functions of its own, and curves are not among them.
        is_curve = name == "curve" and self._functions is FUNCTIONS
        return self._curve(depth) if is_curve else self._call(name, depth)

    def constant(self, depth: int = 0) -> Number:
        """A signed number, or a date."""
        number = self._operand(depth + 1)
        if not isinstance(number, Number):
            raise XaikitError("expected a number or a date")
        return number

    def _date(self) -> Date:
        text = self.take("label", 'a date in quotes, as in date("2024-03-01"),')
        self.require(")")
        return Date(read_days(text))

    def _curve(self, depth: int) -> Apply:
        argument, places, values = self.expression(0, depth), [], []
        while self.accept(","):
            places.append(self.constant(depth))
            self.require(":")
            values.append(self.constant(depth).value)
        self.require(")")
        if len(places) < 2 or any(low.value >= high.value for low, high in pairwise(places)):
            raise XaikitError("a curve needs two or more knots in rising order, as in curve(x, 0: 5, 10: 8)")
        are_dates = all(isinstance(place, Date) for place in places)
        return apply(
            "curve", argument, Knots(tuple(place.value for place in places), tuple(values), are_dates)
        )

    def _call(self, function: str, depth: int) -> Apply:
        if function not in self._functions:
            raise unknown_name("function", function, self._functions)
        args = [self.expression(0, depth)]
        while self.accept(","):
            args.append(self.expression(0, depth))
        self.require(")")
        if len(args) not in self._functions[function]:
            raise XaikitError(
                f"{function} takes {self._functions[function][-1]} argument(s), not {len(args)}"
            )
        if function == "missing" and not isinstance(args[0], Name):
            raise XaikitError("missing takes the name of a column")
        return apply(function, *args)


def _token(match: re.Match[str]) -> Token:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "quoted":
        return Token("name", _unescape(text))
    if kind == "label":
        return Token(kind, text[1:-1] if text[0] == "'" else _unescape(text[1:-1]))
    text = _SPELLINGS.get(text, text)
    if kind == "word":
        return Token("symbol" if text in _KEYWORDS else "name", text)
    return Token(kind, text)


def _unescape(text: str) -> str:
    return re.sub(
        r"\\(?:u\{((?:10|[0-9a-f])?[0-9a-f]{1,4})\}|(.))",
        lambda m: chr(int(m[1], 16)) if m[1] else m[2],
        text,
    )


def _escape(text: str, quote: str) -> str:
    escaped = (
        f"\\{c}" if c in ("\\", quote) else c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in text
    )
    return quote + "".join(escaped) + quote


def show_name(name: str) -> str:
    """A plain word stands bare; any other name goes between backticks."""
    plain = re.fullmatch(_WORD, name) and name not in _KEYWORDS and name not in _SPELLINGS
    return name if plain else _escape(name, "`")


def show_label(text: str) -> str:
    return _escape(text, '"')


def show_number(value: float) -> str:
    text = repr(float(value) + 0.0).removesuffix(".0")
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def binding(expression: Expression) -> int:
    """How tightly the expression's top operator holds its arguments."""
    if type(expression) is Number and expression.value < 0:
        return BINDING["neg"]
    return BINDING.get(expression.op, ATOM) if isinstance(expression, Apply) else ATOM


def needs_brackets(parent: Apply, position: int) -> bool:
    inner, outer = binding(parent.args[position]), BINDING[parent.op]
    if inner != outer:
        return inner < outer
    return parent.op in (*COMPARISONS, "^", "neg") or position == 1


def show(expression: Expression) -> str:
    match expression:
        case Date(days):
            return f'date("{show_days(days)}")'
        case Number(value):
            return show_number(value)
        case Knots(places, values, are_dates):
            knots = zip(map(Date if are_dates else Number, places), values, strict=True)
            return ", ".join(f"{show(place)}: {show_number(value)}" for place, value in knots)
        case Name(name):
            return show_name(name)
        case Label(text):
            return show_label(text)
    op, args = expression.op, expression.args
    if op not in BINDING:
        return f"{op}({', '.join(map(show, args))})" if args else op
    parts = [
        f"({show(arg)})" if needs_brackets(expression, i) or _mixes_logic(op, arg) else show(arg)
        for i, arg in enumerate(args)
    ]
    if len(args) == 1:
        return ("-" if op == "neg" else "not ") + parts[0]
    return (op if op in "*/^" else f" {op} ").join(parts)


def _mixes_logic(op: str, arg: Expression) -> bool:
    return op == "or" and isinstance(arg, Apply) and arg.op == "and"
