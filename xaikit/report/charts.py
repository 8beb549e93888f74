"""The report's charts, as Matplotlib figures."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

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
}


@contextmanager
def chart(height: float) -> Iterator[tuple[Figure, Axes]]:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((WIDTH, height), layout="constrained")
        axes = figure.add_subplot()
        axes.locator_params(nbins=5)  # long numbers would run into each other
        yield figure, axes


def inline_svg(figure: Figure) -> Markup:
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])


def ladder(data: Data) -> Figure:
    steps = data["ladder_detail"]["steps"]
    mean, low, high = (np.array([step[end] for step in steps.values()]) for end in ("mean", "low", "high"))
    with chart(0.8 + 0.33 * len(steps)) as (figure, axes):
        axes.barh(list(steps), mean, xerr=[mean - low, high - mean], color=COLOURS[4], capsize=3)
        axes.invert_yaxis()
        axes.set_xlabel("share of the gap, with 95% interval")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def importance(data: Data) -> Figure:
    names, features = list(data["explanations"]), data["dataset"]["features"]
    weights = np.array([one["importance"] for one in data["explanations"].values()])
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    top = np.argsort(-shares.max(axis=0), kind="stable")[:FEATURES_DRAWN]
    labels = [textwrap.fill(features[j], 22, max_lines=2, placeholder="…") for j in top]
    thickness = 0.8 / len(names)
    with chart(1.1 + len(top) * max(0.36, 0.13 * len(names))) as (figure, axes):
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
