"""Draws one explanation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Explanation

# Orange and blue, which colour-blind readers can tell apart.
RAISES, LOWERS = "#E69F00", "#0072B2"


def plot(explanation: Explanation, row: Any, top: int, axes: Axes | None) -> Figure:
    table = explanation.to_frame()
    if row is not None and not (table["row"] == row).any():
        raise XaikitError(f"there is no row {row!r}; the first one is {table['row'].iloc[0]!r}")
    if row is None and (len(explanation.values) == 1 or explanation.regions is not None):
        row = table["row"].iloc[0]
    if axes is None:
        axes = Figure(
            (6, 1.2 + 0.3 * min(top, explanation.values.shape[1])), layout="constrained"
        ).add_subplot()
    if explanation.regions is not None:
        _draw_map(axes, explanation, row)
        return axes.figure  # type: ignore[return-value]
    if row is None:
        _draw_every_row(axes, table, top)
    else:
        _draw_one_row(axes, table[table["row"] == row], top)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel(explanation.meaning(), parse_math=False)
    return axes.figure  # type: ignore[return-value]


def _draw_one_row(axes: Axes, table: pd.DataFrame, top: int) -> None:
    shown = table.iloc[np.argsort(-table["value"].abs().to_numpy(), kind="stable")[:top]]
    axes.barh(range(len(shown)), shown["value"], color=np.where(shown["value"] > 0, RAISES, LOWERS))
    axes.set_yticks(range(len(shown)), shown["feature"], parse_math=False)


def _draw_every_row(axes: Axes, table: pd.DataFrame, top: int) -> None:
    """A dot for each row, on a line for each of the weightiest features."""
    names = table["value"].abs().groupby(table["feature"], sort=False).mean().nlargest(top).index
    shown = table[table["feature"].isin(names)]
    heights = names.get_indexer(shown["feature"]) + np.random.default_rng(0).uniform(-0.25, 0.25, len(shown))
    axes.scatter(shown["value"], heights, s=10, c=np.where(shown["value"] > 0, RAISES, LOWERS), alpha=0.6)
    axes.set_yticks(range(len(names)), names, parse_math=False)


def _draw_map(axes: Axes, explanation: Explanation, image: int) -> None:
    assert explanation.regions is not None
    maps = explanation.maps
    heat = explanation.values[image][explanation.regions[image]] if maps is None else maps[image]
    largest = np.abs(heat).max() or 1
    axes.figure.colorbar(axes.imshow(heat, "PuOr_r", vmin=-largest, vmax=largest), label=explanation.unit)
    axes.set_axis_off()
