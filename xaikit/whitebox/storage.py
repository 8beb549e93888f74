"""The saved form of a white box: plain JSON, with each expression as its text."""

import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from xaikit.core.errors import XaikitError, at
from xaikit.whitebox.expression.dates import FIRST_DAY, LAST_DAY
from xaikit.whitebox.expression.syntax import parse, show
from xaikit.whitebox.expression.tree import Expression
from xaikit.whitebox.parts import ClassLabel, Default, Formula, Head, InputRange, Miv, Rule, Rules, Scores

if TYPE_CHECKING:
    from xaikit.whitebox.model import WhiteBox

FORMAT = "xaikit-whitebox"
FORMAT_VERSION = 2

_KINDS = {str: "text", int: "a whole number", float: "a finite number", bool: "true or false", list: "a list"}
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def to_dict(model: "WhiteBox") -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "text": str(model),
        "target": model.target,
        "classes": list(model.classes),
        "mivs": [{"name": miv.name, "formula": show(miv.expression)} for miv in model.mivs],
        **_stored_head(model),
        "defaults": [{"name": d.name, "value": d.value, "used": d.used} for d in model.defaults],
        "ranges": [asdict(span) for span in model.ranges],
    }


def _stored_head(model: "WhiteBox") -> dict[str, Any]:
    if isinstance(model.head, Formula):
        return {"formula": show(model.head.expression)}
    if isinstance(model.head, Scores):
        return {"scores": [show(score) for score in model.head.expressions]}
    rules = [
        {
            "if": r.condition and show(r.condition),
            "then": model.classes[r.outcome],
            "chances": list(r.chances),
        }
        for r in model.head.rules
    ]
    return {"rules": rules}


def fields_from(stored: Any) -> dict[str, Any]:
    """The fields of the `WhiteBox` that `to_dict` stored."""
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise XaikitError("this is not a saved white box; `xaikit discover` writes one as whitebox.json")
    with at("the saved white box is damaged"):
        version = _field(stored, "format_version", int)
    if version > FORMAT_VERSION:
        raise XaikitError(
            f"this white box has format version {version}, and this xaikit reads up to {FORMAT_VERSION}; "
            "upgrade xaikit"
        )
    with at("the saved white box is damaged"):
        classes = _classes(_field(stored, "classes", list))
        mivs = [Miv(_field(m, "name", str), _formula(m, "formula")) for m in _field(stored, "mivs", list)]
        defaults = [
            Default(_field(d, "name", str), _field(d, "value", float), _field(d, "used", bool))
            for d in _field(stored, "defaults", list)
        ]
        return {
            "target": _field(stored, "target", str),
            "head": _head_from(stored, classes),
            "mivs": tuple(mivs),
            "classes": classes,
            "defaults": tuple(defaults),
            "ranges": tuple(_range(span, defaults) for span in _field(stored, "ranges", list))
            if version > 1
            else (),
        }


def _head_from(stored: dict[str, Any], classes: tuple[ClassLabel, ...]) -> Head:
    if not classes:
        return Formula(_formula(stored, "formula"))
    if "scores" in stored:
        if len(scores := _field(stored, "scores", list)) != len(classes):
            raise XaikitError("it needs one score for each class")
        return Scores(tuple(parse(_checked(score, str, "a score")) for score in scores))
    rules = tuple(_rule(rule, classes) for rule in _field(stored, "rules", list))
    if [rule.condition is None for rule in rules] != [False] * (len(rules) - 1) + [True]:
        raise XaikitError("the last rule, and no other, must be without a condition")
    return Rules(rules)


def _rule(stored: Any, classes: tuple[ClassLabel, ...]) -> Rule:
    chances = tuple(_checked(chance, float, "a chance") for chance in _field(stored, "chances", list))
    if len(chances) != len(classes) or min(chances) < 0 or abs(sum(chances) - 1) > 0.05:
        raise XaikitError("each rule needs one chance for each class, and they must add up to 1")
    if _field(stored, "then", object) not in classes:
        raise XaikitError("a rule gives a class that is not among 'classes'")
    condition = None if _field(stored, "if", object) is None else _formula(stored, "if")
    return Rule(condition, classes.index(stored["then"]), chances)


def _range(stored: Any, defaults: list[Default]) -> InputRange:
    name, low, high = _field(stored, "name", str), _field(stored, "low", float), _field(stored, "high", float)
    if low > high or (kind := _field(stored, "kind", str)) not in ("number", "whole", "date"):
        raise XaikitError(f"the range of {name!r} must rise, and be of the kind number, whole or date")
    days = [low, high, *(default.value for default in defaults if default.name == name)]
    if kind == "date" and not FIRST_DAY <= min(days) <= max(days) <= LAST_DAY:
        raise XaikitError(f"the dates of {name!r} are out of range")
    return InputRange(name, low, high, kind)


def _classes(labels: list[Any]) -> tuple[ClassLabel, ...]:
    kind = str if labels and isinstance(labels[0], str) else float
    for label in labels:
        if kind is str or not isinstance(label, bool):
            _checked(label, kind, "each class")
    if len(set(labels)) < len(labels):
        raise XaikitError("a class is listed twice")
    return tuple(labels)


def _formula(record: Any, key: str) -> Expression:
    return parse(_field(record, key, str))


def _field(record: Any, key: str, kind: type) -> Any:
    if not isinstance(record, dict) or key not in record:
        raise XaikitError(f"it lacks {key!r}")
    return _checked(record[key], kind, repr(key))


def _checked(value: Any, kind: type, what: str) -> Any:
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    # JSON can spell half of a surrogate pair, which no terminal or file can take.
    if kind is float or not isinstance(value, kind) or (kind is str and _SURROGATE.search(str(value))):
        raise XaikitError(f"{what} must be {_KINDS[kind]}")
    return value
