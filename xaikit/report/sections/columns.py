"""The data in brief: what each feature holds, and how much each explainer weighs it."""

from collections import Counter
from typing import Any, NamedTuple

from xaikit.report.sections import overview
from xaikit.report.words import Data, cell, counted, some

FEATURES_OPEN, FEATURES_LISTED = 10, 200
LEVELS_NAMED = 12


class Column(NamedTuple):
    name: str
    holds: str
    shares: dict[str, float]
    driver: Data | None


def columns(data: Data) -> list[Column]:
    """The weightiest come first."""
    if overview.has_own_features(data):
        return []
    features, shares = data["dataset"]["features"], overview.shares(data)
    drivers = {driver["feature"]: driver for driver in data["drivers"]}
    return [
        Column(
            features[j],
            _holds([row[j] for row in data["rows"]["values"]]),
            {name: own[j] for name, own in shares.items()},
            drivers.get(features[j]),
        )
        for j in overview.by_importance(data)[:FEATURES_LISTED]
    ]


def _holds(values: list[Any]) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return ""
    if set(map(type, known)) <= {int, float}:
        text = " to ".join(dict.fromkeys([cell(min(known), 6), cell(max(known), 6)]))
    else:
        levels = [level for level, _ in Counter(map(str, known)).most_common()]
        text = some(levels, 3) if len(levels) <= LEVELS_NAMED else f"{len(levels):,} different values"
    return text if len(known) == len(values) else f"{text}; {counted(len(values) - len(known), 'gap')}"
