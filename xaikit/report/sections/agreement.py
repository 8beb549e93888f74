"""Lays the agreement records out as one matrix for each choice of metric, k and unit."""

from typing import NamedTuple

from xaikit.report.words import Data

UNITS = {"agreement": "as printed", "agreement_converted": "in one unit"}


class Matrix(NamedTuple):
    unit: str
    metric: str
    k: int | None
    """None for a metric that reads every feature."""
    chance: float
    pairs: dict[tuple[str, str], Data]


def matrices(data: Data) -> list[Matrix]:
    found: dict[tuple[str, str, int | None], Matrix] = {}
    for unit in UNITS:
        for record in data[unit]:
            key = unit, record["metric"], record["k"] if data["metrics"][record["metric"]]["uses_k"] else None
            matrix = found.setdefault(key, Matrix(*key, record["chance"], {}))
            matrix.pairs[record["a"], record["b"]] = record
    return list(found.values())


def shade(record: Data) -> float:
    """The opacity of a cell: none at chance, and most at full agreement."""
    room = 1 - record["chance"]
    return round(0.6 * min(max((record["mean"] - record["chance"]) / room, 0), 1), 2) if room > 0 else 0
