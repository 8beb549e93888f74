"""Effect plots: a feature's value against its contribution, with a dot for each row and explainer."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xaikit.report import drivers
from xaikit.report.sections import overview
from xaikit.report.sections.rows import contributions
from xaikit.report.words import Data, cell, output_name

PLOTS_DRAWN, DOTS_DRAWN, LEVELS_DRAWN = 6, 200, 6
FEWEST_OF_A_CLASS = 10
"""With fewer rows that are explained for a driver's class, its plot takes all the rows."""
FEWEST_ON_AN_AXIS = 3
"""A column with fewer different numbers is drawn as categories."""

Dots = dict[str, str]
"""For each explainer, an SVG path in a square of side 100."""


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[str, float]
    """Each label, with its place from 0 to 100."""

    @classmethod
    def of(cls, values: np.ndarray, *, are_dates: bool = False) -> "Axis":
        low, high = values.min(), values.max()
        margin = 0.05 * (high - low or abs(high) or 1)
        axis = cls(low - margin, high + margin, {})
        if are_dates:
            ends = (low + 3 * margin, high - 3 * margin)
            labels = {str(pd.Timestamp(end, unit="s").date()): end for end in ends}
        else:
            labels = {cell(float(tick), 8): tick for tick in _round_numbers(axis.low, axis.high)}
        return axis._replace(ticks={label: axis.place(tick) for label, tick in labels.items()})

    def place(self, values: Any) -> Any:
        return np.round(100 * (values - self.low) / (self.high - self.low), 1)


class Plot(NamedTuple):
    feature: str
    output: str
    effect: Axis
    value: Axis | None
    """None for categories."""
    strips: dict[str, Dots]
    """One for each category, or a single one for numbers."""
    rows: int
    left_out: int
    """Rows with a gap, or with a category too rare to be drawn."""


def plots(data: Data) -> list[Plot]:
    tables = {name: own for name, one in data["explanations"].items() if (own := contributions(one))}
    if not tables or overview.has_own_features(data):
        return []
    features, classes = data["dataset"]["features"], data["rows"]["explained_class"]
    usual = Counter(classes).most_common(1)[0][0] if classes else None
    subjects = [(features.index(one["feature"]), one["explained_class"]) for one in drivers.by_weight(data)]
    plots, count = [], len(data["rows"]["ids"])
    for j, label in (subjects or [(j, usual) for j in overview.by_importance(data)])[:PLOTS_DRAWN]:
        rows = [i for i, own in enumerate(classes or []) if own == label]
        if len(rows) < FEWEST_OF_A_CLASS and len(rows) < count:
            rows, label = list(range(count)), classes and "each row's predicted class"
        rows = rows[:DOTS_DRAWN]
        values = pd.Series([data["rows"]["values"][i][j] for i in rows], dtype=object)
        if values.notna().any():
            effects = {name: np.array([table[i][j] for i in rows]) for name, table in tables.items()}
            plots.append(_plot(features[j], output_name(data, label), values, effects))
    # A column with a new value in most rows, such as a group of columns, would show next to nothing.
    return [plot for plot in plots if plot.value or plot.left_out <= 0.7 * plot.rows]


def _plot(feature: str, output: str, values: pd.Series, effects: dict[str, np.ndarray]) -> Plot:
    effect, (numbers, are_dates) = Axis.of(np.concatenate([[0], *effects.values()])), _as_numbers(values)
    if numbers is None:
        levels = values.map(cell)
        drawn = sorted(levels.value_counts().index[:LEVELS_DRAWN])
        # Each explainer has a lane of its own in a category's strip.
        lanes = dict(zip(effects, np.linspace(0, 100, len(effects) + 2)[1:], strict=False))
        strips = {
            level: {n: _dots(effect.place(own[levels == level]), lanes[n]) for n, own in effects.items()}
            for level in drawn
        }
        return Plot(feature, output, effect, None, strips, len(values), int((~levels.isin(drawn)).sum()))
    known = ~np.isnan(numbers)
    axis = Axis.of(numbers[known], are_dates=are_dates)
    dots = {
        n: _dots(axis.place(numbers[known]), 100 - effect.place(own[known])) for n, own in effects.items()
    }
    return Plot(feature, output, effect, axis, {"": dots}, len(values), int((~known).sum()))


def _as_numbers(values: pd.Series) -> tuple[np.ndarray | None, bool]:
    """The values as places on an axis, unless they are categories; and whether they are dates."""
    known = values.dropna()
    if known.nunique() < FEWEST_ON_AN_AXIS:
        return None, False
    if all(isinstance(value, int | float) for value in known):
        return values.to_numpy(dtype=float, na_value=np.nan), False
    if not known.astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
        return None, False
    dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
    seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    return (seconds, True) if dates.notna().any() else (None, False)


def _round_numbers(low: float, high: float) -> np.ndarray:
    """Two to four multiples of a round step."""
    steps = 10 ** np.floor(np.log10((high - low) / 4)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax((high - low) / steps < 4.5)]
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)


def _dots(across: np.ndarray, down: Any) -> str:
    return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in np.broadcast(across, down))
