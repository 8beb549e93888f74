"""A whole white box as text, one statement to a line, and the way back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from xaikit.core.errors import XaikitError, at
from xaikit.whitebox.expression.syntax import Reader, show, show_label, show_name
from xaikit.whitebox.expression.tree import Date, Expression, Number
from xaikit.whitebox.parts import ClassLabel, Default, Formula, Head, Miv, Rule, Rules, Scores

_HIGHEST = "the class with the highest score"


def show_class(label: ClassLabel) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return show_label(label) if isinstance(label, str) else repr(label)


def show_model(
    target: str,
    head: Head,
    mivs: Sequence[Miv],
    classes: Sequence[ClassLabel],
    defaults: Sequence[Default],
    dates: Collection[str],
) -> str:
    output = show_name(target)
    lines = [f"{show_name(miv.name)} = {show(miv.expression)}" for miv in mivs]
    if isinstance(head, Formula):
        lines.append(f"{output} = {show(head.expression)}")
    elif isinstance(head, Scores):
        lines += [
            f"score({show_class(c)}) = {show(e)}" for c, e in zip(classes, head.expressions, strict=True)
        ]
        lines.append(f"{output} = {_HIGHEST}")
    else:
        for index, rule in enumerate(head.rules):
            test = f"if {show(rule.condition)} then " if rule.condition else ""
            opening = "else " if index else "" if test else "always "
            lines.append(f"{opening}{test}{output} = {show_class(classes[rule.outcome])}")
    for default in defaults:
        name, state = show_name(default.name), "undefined" if default.name == target else "missing"
        value = (Date if default.name in dates else Number)(default.value)
        lines.append(f"where {name} is {state}, {name} = {show(value)}")
    return "\n".join(lines)


@dataclass
class _Statements:
    definitions: list[Miv] = field(default_factory=list)
    rules: list[tuple[Expression | None, ClassLabel]] = field(default_factory=list)
    scores: dict[ClassLabel, Expression] = field(default_factory=dict)
    defaults: list[Default] = field(default_factory=list)
    target: str | None = None


def parse_model(text: str) -> dict[str, Any]:
    """The fields of the `WhiteBox` that the text describes."""
    read = _Statements()
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            with at(f"line {number}"):
                _read_line(line.strip(), read)
    classes = _sorted([label for _, label in read.rules] or list(read.scores))
    head: Head
    if read.rules:
        if [condition is None for condition, _ in read.rules] != [False] * (len(read.rules) - 1) + [True]:
            raise XaikitError("the rules must end with one 'else' that has no condition")
        sure = [(test, classes.index(c), tuple(float(c == k) for k in classes)) for test, c in read.rules]
        head = Rules(tuple(Rule(*rule) for rule in sure))
    elif read.scores and read.target is not None:
        head = Scores(tuple(read.scores[label] for label in classes))
    elif read.definitions and read.target is None and not read.scores:
        last = read.definitions.pop()
        read.target, head = last.name, Formula(last.expression)
    else:
        raise XaikitError("the model does not say how to compute its output")
    mivs, defaults = tuple(read.definitions), tuple(read.defaults)
    return {"target": read.target, "head": head, "mivs": mivs, "classes": classes, "defaults": defaults}


def _sorted(labels: list[ClassLabel]) -> tuple[ClassLabel, ...]:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise XaikitError("the classes must be all text or all numbers")
    return tuple(sorted(set(labels)))


def _read_line(line: str, read: _Statements) -> None:
    reader = Reader(line.removesuffix(_HIGHEST))
    if reader.accept("where"):
        while not reader.accept(","):
            reader.take("name", "'NAME is missing,'")
        name = _assigned(reader)
        read.defaults.append(Default(name, reader.constant().value))
    elif reader.accept("else") or reader.ahead == ("symbol", "if"):
        condition = None
        if reader.accept("if"):
            condition = reader.expression()
            reader.require("then")
        read.target = _assigned(reader)
        read.rules.append((condition, _class(reader)))
    else:
        name = reader.take("name", "a name, 'if', 'else' or 'where'")
        if name == "always" and reader.ahead.kind == "name":
            read.target = _assigned(reader)
            read.rules.append((None, _class(reader)))
        elif name == "score" and reader.accept("("):
            label = _class(reader)
            reader.require(")")
            reader.require("=")
            read.scores[label] = reader.expression()
        else:
            reader.require("=")
            if line.endswith(_HIGHEST):
                read.target = name
            else:
                read.definitions.append(Miv(name, reader.expression()))
    reader.finish()


def _assigned(reader: Reader) -> str:
    name = reader.take("name", "a name")
    reader.require("=")
    return name


def _signed_number(reader: Reader, wanted: str) -> int | float:
    sign = -1 if reader.accept("-") else 1
    text = reader.take("number", wanted)
    return sign * (int(text) if text.isdigit() else float(text))


def _class(reader: Reader) -> ClassLabel:
    if reader.ahead.kind == "label":
        return reader.take("label", "a class")
    if (truth := reader.accept("true")) or reader.accept("false"):
        return truth
    return _signed_number(reader, 'a class, such as "yes" or 1')
