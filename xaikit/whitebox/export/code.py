"""A white box as SymPy expressions, and as a Python function that needs only NumPy and pandas."""

import operator
from itertools import pairwise
from typing import Any

from xaikit.whitebox.expression.tree import (
    OPERATORS,
    Apply,
    Expression,
    Knots,
    Label,
    Name,
    Number,
    is_condition,
    walk,
)
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Formula, Scores

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}

_PYTHON = '''\
"""A white box exported by xaikit. `predict` takes a DataFrame, or a dict of columns."""

import numpy as np
import pandas as pd


def number(column, fill):
    if column.dtype.kind in "Mm":  # dates and durations count in days
        start = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - start) / pd.Timedelta(days=1)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, fill)


def is_missing(column):
    return ~np.isfinite(number(column, np.nan)) if column.dtype.kind == "f" else column.isna().to_numpy()


def is_in(column, label):
    texts = column.astype(object).map(str).str.removesuffix(".0")
    truth = {{"true": ["true", "1"], "false": ["false", "0"]}}.get(label)
    return 1.0 * (texts.str.lower().isin(truth) if truth else texts == label.removesuffix(".0")).to_numpy()


@np.errstate(all="ignore")
def predict(table):
    table, v = pd.DataFrame(table), {{}}
    rows = np.zeros(len(table))
    {body}
'''


def to_sympy(model: WhiteBox) -> Any:
    """The output in terms of the inputs: an expression, a `Piecewise`, or a dict of each class's score.

    A class or category that is text becomes a `Symbol`. Defaults for gaps are left out.
    """
    import sympy

    functions = {
        **_ARITHMETIC,
        **{"neg": operator.neg, "pi": lambda: sympy.pi, "missing": lambda x: sympy.Symbol(f"missing({x})")},
        **{
            op: getattr(sympy, op)
            for op in ("sqrt", "exp", "log", "sin", "cos", "asin", "acos", "atan", "tanh")
        },
        **{op: getattr(sympy, op.title()) for op in ("abs", "min", "max", "and", "or", "not")},
        **{"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne},
    }

    def convert(node: Expression, *, logical: bool = False) -> Any:
        match node:
            case Number(value):
                result = sympy.Integer(int(value)) if float(value).is_integer() else sympy.Float(value)
            case Name(text) | Label(text):
                result = sympy.Symbol(text)
            case Apply("curve", (argument, Knots(places, values))):
                x, points = convert(argument), list(zip(places, values, strict=True))
                lines = [
                    (y0 + (y1 - y0) / (x1 - x0) * (x - x0), x < x1) for (x0, y0), (x1, y1) in pairwise(points)
                ]
                result = sympy.Piecewise((values[0], x < places[0]), *lines, (values[-1], True))
            case Apply(op, args):
                result = functions[op](*(convert(arg, logical=op in ("and", "or", "not")) for arg in args))
        if is_condition(node) == logical:
            return result
        return sympy.Ne(result, 0) if logical else sympy.Piecewise((1, result), (0, True))

    parts = [model.expanded(expression) for expression in model.head.expressions]
    if isinstance(model.head, Formula):
        return convert(parts[0])
    if isinstance(model.head, Scores):
        return dict(zip(model.classes, map(convert, parts), strict=True))
    labels = [model.classes[rule.outcome] for rule in model.head.rules]
    outcomes = [convert(Label(label) if isinstance(label, str) else Number(label)) for label in labels]
    return sympy.Piecewise(
        *zip(outcomes, [*(convert(part, logical=True) for part in parts), True], strict=True)
    )


def to_python(model: WhiteBox) -> str:
    """The source of a module with `predict(table)`. Names and labels appear only as string literals."""
    fills = {default.name: default.value for default in model.defaults}
    nodes = [node for expression in model.expressions for node in walk(expression) if isinstance(node, Apply)]
    tested = {node.args[0] for node in nodes if node.op == "missing"}
    body = [
        f"v[{name!r}] = number(table[{name!r}], {fills.get(name, 'np.nan')})"
        for name in model.inputs
        if name in fills or (name not in model.categories and Name(name) not in tested)
    ]
    body += [f"v[{miv.name!r}] = {_python(miv.expression)}" for miv in model.mivs]
    parts = [f"rows + {_python(expression)}" for expression in model.head.expressions]
    if isinstance(model.head, Formula):
        body += [f"y = {parts[0]}", f"return np.where(np.isfinite(y), y, {model.fallback!r})"]
    elif isinstance(model.head, Scores):
        body += ["scores = [", *(f"    {part}," for part in parts), "]"]
        body.append(f"return np.array({list(model.classes)!r})[np.nan_to_num(scores).argmax(axis=0)]")
    else:
        body += ["holds = [", *(f"    {part} != 0," for part in parts), "    rows == 0,", "]"]
        outcomes = [model.classes[rule.outcome] for rule in model.head.rules]
        body.append(f"return np.array({outcomes!r})[np.argmax(holds, axis=0)]")
    return _PYTHON.format(body="\n    ".join(body))


def _python(node: Expression) -> str:
    match node:
        case Number(value):
            return f"({float(value)!r})" if value < 0 else repr(float(value))
        case Name(name):
            return f"v[{name!r}]"
        case Apply("pi"):
            return "np.pi"
        case Apply("curve", (argument, Knots(places, values))):
            return f"np.interp({_python(argument)}, {list(places)!r}, {list(values)!r})"
        case Apply("missing", (Name(name),)):
            return f"(1.0 * is_missing(table[{name!r}]))"
        case Apply(op, (Name(name), Label(text))):
            test = f"is_in(table[{name!r}], {text!r})"
            return test if op == "==" else f"(1 - {test})"
        case Apply("+" | "-" | "*" as op, (left, right)):
            return f"({_python(left)} {op} {_python(right)})"
        case Apply(op, args):
            call = f"np.{OPERATORS[op].__name__}({', '.join(map(_python, args))})"
            return f"(1.0 * {call})" if is_condition(node) else call
    raise TypeError(f"{node} has no value of its own")
