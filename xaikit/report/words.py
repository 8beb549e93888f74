"""Numbers, names and lists as a sentence holds them."""

from typing import Any

import numpy as np

from xaikit.data.sources import UNNAMED

Data = dict[str, Any]

WRITTEN_OUT = 1e-6, 1e15
"""Only a number outside this range is printed with an exponent."""
NAMES_SHOWN = 5


def number(value: float | None) -> str:
    """A figure that xaikit measured, to about two digits."""
    if value is None:
        return "–"
    if 0.1 <= abs(value) < 100 or abs(value) < 1e-12:
        return f"{value:z.2f}"
    if 0.001 <= abs(value) < 0.1:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < WRITTEN_OUT[1] else cell(value, 2)


def cell(value: Any, digits: int = 10) -> str:
    """A value from the user's table, or an output in its unit. Whole digits are never rounded away."""
    if not isinstance(value, float):
        return "(gap)" if value is None else str(value)
    text = f"{value:z.{digits}g}"
    if "e" not in text or not WRITTEN_OUT[0] <= abs(value) < WRITTEN_OUT[1]:
        return text
    return f"{value:.0f}" if abs(value) >= 1 else np.format_float_positional(float(text))


def interval(record: Data) -> str:
    if record["low"] == record["high"]:
        return "no interval" if record["low"] is None else "exact"
    return f"{number(record['low'])} to {number(record['high'])}"


def joined(parts: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def some(names: list[str], most: int = NAMES_SHOWN) -> str:
    """As in "a, b and 7 more"."""
    return joined(names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def row_names(data: Data) -> list[str]:
    return data["rows"]["labels"] or list(map(str, data["rows"]["ids"]))


def row_count(data: Data) -> int:
    return data["rows"]["hidden"] or len(data["rows"]["ids"])


def row_noun(data: Data) -> str:
    return "image" if data["gallery"] else "row"


def data_name(data: Data) -> str:
    return "your data" if data["dataset"]["name"] == UNNAMED else data["dataset"]["name"]


def output_name(data: Data, label: object) -> str:
    """What the model gives for the class `label`, or for None in a regression."""
    target, scale = data["dataset"]["target"], data["black_box"]["scale"]
    if label is None:
        return "the prediction" if target == "prediction" else f"the predicted {target.removeprefix('the ')}"
    return f"the {'raw score' if scale == 'value' else scale} of {target} = {label}"
