"""Numbers and lists as a sentence holds them."""

from typing import Any

Data = dict[str, Any]


def number(value: float | None) -> str:
    if value is None:
        return "–"
    if 0.1 <= abs(value) < 100 or abs(value) < 1e-12:
        return f"{value:z.2f}"
    if 0.001 <= abs(value) < 0.1:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.2g}"


def interval(record: Data) -> str:
    return f"{number(record['low'])} to {number(record['high'])}"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
