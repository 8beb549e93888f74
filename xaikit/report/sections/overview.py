"""The first screen: the drivers as signed bars, or each feature's weight where there are no drivers."""

from typing import NamedTuple

import numpy as np

from xaikit.report import drivers
from xaikit.report.words import Data, output_name

SCORES_DRAWN = 3
SHORT_FORMULA = 240


class Bar(NamedTuple):
    label: str
    direction: str
    """"up", "down" or "mixed"; empty where it is not known."""
    share: float
    length: float
    """As a share of the longest bar."""
    status: str = ""
    explained_class: object = None


def driver_bars(data: Data) -> list[Bar]:
    shown = drivers.by_weight(data)[: drivers.DRIVERS_DRAWN]
    longest = max(map(drivers.weight, shown), default=0) or 1
    return [
        Bar(
            drivers.subject(one),
            one["direction"],
            drivers.weight(one),
            drivers.weight(one) / longest,
            one["status"],
            one["explained_class"],
        )
        for one in shown
    ]


def shared_output(data: Data, bars: list[Bar]) -> str | None:
    """The output that all the bars are about, unless they are about several classes."""
    outputs = {output_name(data, bar.explained_class) for bar in bars}
    return outputs.pop() if len(outputs) == 1 else None


def has_own_features(data: Data) -> bool:
    """Whether a feature's position means something else in each row, as a region's or a word's does."""
    rows = data["rows"]
    weightless = not any(any(one["importance"]) for one in data["explanations"].values())
    return bool(data["gallery"] or rows["regions"] or rows["features"] or (rows["hidden"] and weightless))


def shares(data: Data) -> dict[str, np.ndarray]:
    """For each explainer, each feature's share of its mean absolute value."""
    weights = {name: np.array(one["importance"]) for name, one in data["explanations"].items()}
    return {name: weight / (weight.sum() or 1) for name, weight in weights.items()}


def by_importance(data: Data) -> list[int]:
    """The features' positions, with the one that any explainer weighs most first."""
    return np.argsort(-np.max(list(shares(data).values()), axis=0), kind="stable").tolist()


def leading_explainer(data: Data) -> str:
    named = [*data["verdict"]["trust"], *data["verdict"]["leaders"], *data["explanations"]]
    return next(name for name in named if name in data["explanations"])


def weight_bars(data: Data) -> list[Bar]:
    own, features = shares(data)[leading_explainer(data)], data["dataset"]["features"]
    top = np.argsort(-own, kind="stable")[: drivers.DRIVERS_DRAWN]
    return [Bar(features[j], "", own[j], own[j] / (own.max() or 1)) for j in top]


def law(data: Data) -> str | None:
    """The white box's text, if it is a law of the data that can be taken in at a glance."""
    box = data["white_box"]
    return box["text"] if box and box["kind"] == "law" and len(box["text"]) <= SHORT_FORMULA else None
