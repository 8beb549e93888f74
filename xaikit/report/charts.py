"""Charts as Matplotlib figures, for the white box's section and for `Result.figures`."""

import textwrap
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xaikit.report.sections import overview
from xaikit.report.words import Data

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
WIDTH = 5.0
FEATURES_DRAWN = 12
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,  # a column called $x$ stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "xaikit",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 15),
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


@contextmanager
def chart(height: float) -> Iterator[tuple[Figure, Axes]]:
    with styled():
        figure = Figure((WIDTH, height), layout="constrained")
        axes = figure.add_subplot()
        axes.locator_params(nbins=5)  # long numbers would run into each other
        yield figure, axes


def ladder(data: Data) -> Figure:
    steps = data["ladder_detail"]["steps"]
    mean, low, high = (np.array([step[end] for step in steps.values()]) for end in ("mean", "low", "high"))
    with chart(0.8 + 0.33 * len(steps)) as (figure, axes):
        axes.barh(list(steps), mean, xerr=[mean - low, high - mean], color=COLOURS[4], capsize=3)
        axes.invert_yaxis()
        axes.set_xlabel("share of the difference, with 95% interval")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def importance(data: Data) -> Figure:
    names, features = list(data["explanations"]), data["dataset"]["features"]
    shares, top = overview.shares(data).values(), overview.by_importance(data)[:FEATURES_DRAWN]
    labels = [textwrap.fill(features[j], 24) for j in top]
    lines = max(label.count("\n") + 1 for label in labels)
    thickness = 0.8 / len(names)
    with chart(1.1 + len(top) * max(0.36, 0.18 * lines, 0.13 * len(names))) as (figure, axes):
        bars: list[Any] = [
            axes.barh(
                np.arange(len(top)) + i * thickness, share[top], thickness, color=COLOURS[i % len(COLOURS)]
            )
            for i, share in enumerate(shares)
        ]
        axes.set_yticks(np.arange(len(top)) + 0.4 - thickness / 2, labels)
        axes.invert_yaxis()
        axes.set_xlabel("share of the explainer's mean absolute value")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(bars, names, loc="outside upper center", ncols=min(len(names), 3), frameon=False)
    return figure
