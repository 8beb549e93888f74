"""The saved form of a white box: plain JSON, with each expression as its text."""

import math
from typing import TYPE_CHECKING, Any

from xaikit.core.errors import XaikitError
from xaikit.whitebox.expression.syntax import parse, show
from xaikit.whitebox.parts import Default, Formula, Head, Miv, Rule, Rules, Scores

if TYPE_CHECKING:
    from xaikit.whitebox.model import WhiteBox

FORMAT = "xaikit-whitebox"
FORMAT_VERSION = 1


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
    try:
        if stored["format_version"] > FORMAT_VERSION:
            raise XaikitError(
                f"this white box has format version {stored['format_version']}, and this xaikit reads up to "
                f"{FORMAT_VERSION}; upgrade xaikit"
            )
        return {
            "target": str(stored["target"]),
            "head": _head_from(stored),
            "mivs": tuple(Miv(str(miv["name"]), parse(miv["formula"])) for miv in stored["mivs"]),
            "classes": tuple(stored["classes"]),
            "defaults": tuple(Default(d["name"], _finite(d["value"]), d["used"]) for d in stored["defaults"]),
        }
    except XaikitError:
        raise
    except KeyError as error:
        raise XaikitError(f"the saved white box is damaged: it lacks {error}") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise XaikitError(f"the saved white box is damaged: {error}") from error


def _head_from(stored: dict[str, Any]) -> Head:
    classes = stored["classes"]
    if not classes:
        return Formula(parse(stored["formula"]))
    if "scores" in stored:
        if len(stored["scores"]) != len(classes):
            raise ValueError("it needs one score for each class")
        return Scores(tuple(map(parse, stored["scores"])))
    rules = tuple(
        Rule(parse(r["if"]) if r["if"] else None, classes.index(r["then"]), tuple(map(_finite, r["chances"])))
        for r in stored["rules"]
    )
    if [rule.condition is None for rule in rules] != [False] * (len(rules) - 1) + [True]:
        raise ValueError("the last rule, and no other, must be without a condition")
    if any(len(rule.chances) != len(classes) for rule in rules):
        raise ValueError("each rule needs one chance for each class")
    return Rules(rules)


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)
