"""A white box as mathematics: a tree of MathML elements, from which LaTeX is written too.

An element is a JSON-safe list: its tag, then its text or its children.
"""

from typing import Any

from xaikit.whitebox.expression.dates import show_days
from xaikit.whitebox.expression.syntax import BINDING, binding, needs_brackets, show_number
from xaikit.whitebox.expression.tree import Apply, Date, Expression, Knots, Label, Name, Number
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.model_text import show_class
from xaikit.whitebox.parts import Formula, Scores

Element = list[Any]

_SIGNS = {"-": "−", "neg": "−", "*": "·", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}
_LATEX = {"−": "-", "·": r"\cdot ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "π": r"\pi ", "×": r"\times "}
_ESCAPES = {c: "\\" + c for c in "#$%&_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " "}


def typeset(model: WhiteBox) -> list[list[Element]]:
    """One list of elements for each line of the model. A line may break between its elements."""
    output = _element(Name(model.target))

    def defined(name: Element, expression: Expression) -> list[Element]:
        return [name, ["mo", "="], *_pieces(expression)]

    lines = [defined(_element(Name(miv.name)), miv.expression) for miv in model.mivs]
    if isinstance(model.head, Formula):
        return [*lines, defined(output, model.head.expression)]
    if isinstance(model.head, Scores):
        for label, score in zip(model.classes, model.head.expressions, strict=True):
            lines.append(defined(["mtext", f"score({show_class(label)})"], score))
        return [*lines, [output, ["mo", "="], ["mtext", "the class with the highest score"]]]
    for index, rule in enumerate(model.head.rules):
        test = (
            [["mtext", " if " if index == 0 else " else if "], *_pieces(rule.condition)]
            if rule.condition
            else []
        )
        outcome = [output, ["mo", "="], ["mtext", show_class(model.classes[rule.outcome])]]
        lines.append([*test, ["mtext", " then " if test else " else " if index else " always "], *outcome])
    return lines


def to_latex(model: WhiteBox) -> str:
    """An `aligned` environment, for amsmath."""
    lines = ("& " + "".join(map(_latex, line)) for line in typeset(model))
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _pieces(node: Expression) -> list[Element]:
    match node:
        case Apply("*", (Apply("curve"), _) | (Apply(), Apply("curve"))):  # a pair of curves is long
            return [_operand(node, 0), _sign("*"), _operand(node, 1)]
    if not (isinstance(node, Apply) and node.op in ("+", "-", "and", "or")):
        return [_element(node)]
    left = node.args[0]
    is_chain = isinstance(left, Apply) and binding(left) == binding(node)
    return [*(_pieces(left) if is_chain else [_operand(node, 0)]), _sign(node.op), _operand(node, 1)]


def _element(node: Expression) -> Element:
    match node:
        case Date(days):
            return ["mtext", show_days(days)]
        case Knots(places, values, are_dates):
            knots = zip(map(Date if are_dates else Number, places), map(Number, values), strict=True)
            listed = [part for x, y in knots for part in (["mo", ","], _element(x), ["mo", ":"], _element(y))]
            return ["mrow", *listed[1:]]
        case Number(value):
            digits, _, power = show_number(value).replace("-", "−").partition("e")
            scientific = ["mrow", ["mn", digits], ["mo", "×"], ["msup", ["mn", "10"], ["mn", power]]]
            return scientific if power else ["mn", digits]
        case Name(name):
            return ["mi", name]
        case Label(text):
            return ["mtext", f'"{text}"']
        case Apply("pi"):
            return ["mi", "π"]
        case Apply("/", (top, bottom)):
            return ["mfrac", _element(top), _element(bottom)]
        case Apply("^", (base, exponent)):
            return [
                "msup",
                _bracketed(base) if isinstance(base, Apply | Number) else _element(base),
                _element(exponent),
            ]
        case Apply("sqrt", (inner,)):
            return ["msqrt", _element(inner)]
        case Apply(op, (_,)) if op in BINDING:
            return ["mrow", _sign(op), _operand(node, 0)]
        case Apply(op) if op in BINDING:
            return ["mrow", _operand(node, 0), _sign(op), _operand(node, 1)]
    return ["mrow", ["mtext", node.op], _bracketed(*node.args)]


def _operand(parent: Apply, position: int) -> Element:
    arg = parent.args[position]
    is_fraction = isinstance(arg, Apply) and arg.op == "/"
    mixes_logic = parent.op == "or" and isinstance(arg, Apply) and arg.op == "and"
    return (
        _bracketed(arg)
        if (needs_brackets(parent, position) and not is_fraction) or mixes_logic
        else _element(arg)
    )


def _bracketed(*args: Expression) -> Element:
    listed = [part for arg in args for part in (["mo", ","], _element(arg))][1:]
    return ["mrow", ["mo", "("], *listed, ["mo", ")"]]


def _sign(op: str) -> Element:
    return ["mtext", f" {op} "] if op in ("and", "or", "not") else ["mo", _SIGNS.get(op, op)]


def _latex(element: Element) -> str:
    tag, *content = element
    if tag in ("mo", "mn") or content == ["π"]:
        return {"(": r"\left(", ")": r"\right)"}.get(content[0]) or content[0].translate(
            str.maketrans(_LATEX)
        )
    if tag in ("mi", "mtext"):
        text = content[0].translate(str.maketrans(_ESCAPES))
        is_letter = tag == "mi" and len(text) == 1 and text.isascii() and text.isalpha()
        return text if is_letter else rf"\{'textit' if tag == 'mi' else 'text'}{{{text}}}"
    shapes = {"mfrac": r"\frac{{{}}}{{{}}}", "msup": "{}^{{{}}}", "msqrt": r"\sqrt{{{}}}"}
    return shapes.get(tag, "{}" * len(content)).format(*map(_latex, content))
