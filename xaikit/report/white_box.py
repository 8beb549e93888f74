"""The white-box section of a report, drawn from `xaikit.whitebox.summarise`.

A template shows the section with `{% include "white_box.html" %}`, given that dict as `box` and this module
as `white_box`.
"""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from xaikit.report.charts import COLOURS, chart
from xaikit.report.words import Data, cell
from xaikit.whitebox.export.histograms import histogram
from xaikit.whitebox.export.labels import shortened
from xaikit.whitebox.export.plots import draw_terms
from xaikit.whitebox.expression.dates import show_days

_FILLS = {"input": "#f4f7fa", "miv": "#d9ecf8", "output": "#fbe8c4"}
CLASSES_DRAWN = 40
TERMS_DRAWN = 9
MOST_GRAPH_NODES = 40


def dag(box: Data) -> Figure:
    nodes = box["graph"]
    levels = [
        [i for i, node in enumerate(nodes) if node["level"] == k] for k in range(nodes[-1]["level"] + 1)
    ]
    for index, node in enumerate(nodes[:-1]):  # an edge that skips levels gets a free lane through them
        reach = max(other["level"] for other in nodes if index in other["reads"] or other is node)
        for level in range(node["level"] + 1, reach):
            levels[level].append(index)
    # Inputs that are read together stand together, so that few edges cross.
    levels[0].sort(key=lambda i: next((j for j, node in enumerate(nodes) if i in node["reads"]), 0))
    places: dict[tuple[int, int], float] = {}
    for level, members in enumerate(levels):
        if level:
            members.sort(key=lambda i: np.mean([places[level - 1, j] for j in _sources(nodes, i, level)]))
        places |= {(level, index): (len(members) - 1) / 2 - rank for rank, index in enumerate(members)}
    tallest, letters = max(map(len, levels)), max(8, 44 // len(levels))
    labels = _wrapped([node["name"] for node in nodes], letters)
    lines = max(2, *(label.count("\n") + 1 for label in labels))
    with chart(0.4 + 0.21 * lines * tallest) as (figure, axes):
        for (level, index), height in places.items():
            for source in _sources(nodes, index, level) if level else ():
                # The edges of each source have their own colour and bend at their own place, so that
                # they do not all cross at the middle.
                step, before = np.linspace(0, 1, 24), levels[level - 1]
                bend = np.geomspace(0.6, 1.8, len(before))[before.index(source)] if len(before) > 1 else 1
                start, ease = places[level - 1, source], (1 - np.cos(np.pi * step**bend)) / 2
                colour = COLOURS[source % (len(COLOURS) - 1)]  # the last is too pale for a line
                axes.plot(level - 1 + step, start + (height - start) * ease, color=colour, linewidth=1)
            if (node := nodes[index])["level"] == level:
                frame = {
                    "boxstyle": "round,pad=0.3",
                    "facecolor": _FILLS[node["kind"]],
                    "edgecolor": "#556270",
                }
                axes.text(level, height, labels[index], ha="center", va="center", size=9, bbox=frame)
        axes.set(xlim=(-0.5, len(levels) - 0.5), ylim=(-tallest / 2, tallest / 2))
        axes.set_axis_off()
    return figure


def terms(box: Data) -> Figure:
    return draw_terms(box["terms"][:TERMS_DRAWN])


def threshold(axis: Data, edge: float) -> str:
    return show_days(edge) if axis.get("are_dates") else cell(float(edge))


def front(box: Data) -> Figure:
    sizes, errors = ([point[key] for point in box["front"]] for key in ("complexity", "error"))
    with chart(2.7) as (figure, axes):
        axes.step(
            sizes, errors, "o-", where="post", color=COLOURS[1], markersize=4, linewidth=1, clip_on=False
        )
        for point in box["front"]:
            if point["chosen"]:
                place = point["complexity"], point["error"]
                axes.plot(*place, "*", color=COLOURS[5], markersize=14, label="chosen", clip_on=False)
                figure.legend(loc="outside upper right", frameon=False, borderpad=0)
        axes.set(xlabel="complexity", ylabel=error_name(box), ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def error_name(box: Data) -> str:
    return "share of rows wrong" if box["classes"] else "1 − R²"


def histograms(box: Data) -> list[Data]:
    """The rows counted along each axis. A result from release 0.2.0 holds a sample of the rows themselves."""
    if "points" not in box:
        return box["histograms"]
    actual, is_exception = np.array(box["points"]["actual"]), np.array(box["points"]["is_exception"])
    return [
        histogram(
            axis["name"],
            np.array(axis["values"], dtype=float),
            axis["thresholds"],
            actual,
            is_exception,
            has_classes=bool(box["classes"]),
        )
        for axis in box["points"]["axes"]
    ]


def rows_on_axis(box: Data, axis: Data, truth: str = "actual") -> Figure:
    """The rows along one axis of the model, against their actual class or value. Area shows their number."""
    values, actual, rows = (np.array(axis[key], dtype=float) for key in ("x", "actual", "rows"))
    broken, classes = np.array(axis["is_exception"], dtype=bool), box["classes"]
    if len(classes) > CLASSES_DRAWN:
        commonest = np.sort(
            np.argsort(-np.bincount(actual.astype(int).clip(0), rows, len(classes)))[:CLASSES_DRAWN]
        )
        drawn, classes = np.isin(actual, commonest), [classes[place] for place in commonest]
        values, rows, broken = values[drawn], rows[drawn], broken[drawn]
        actual = np.searchsorted(commonest, actual[drawn]).astype(float)
    labels = _wrapped(classes, 16)
    pitch = 0.42 if len(classes) <= 8 or any("\n" in label for label in labels) else 0.2
    areas = 5 + (130 if classes else 60) * rows / rows.max(initial=1)
    heights = actual + 0.2 * broken * bool(classes)
    with chart(1.2 + pitch * len(classes) if classes else 3.4) as (figure, axes):
        axes.scatter(values[~broken], heights[~broken], areas[~broken], color=COLOURS[1], alpha=0.6, lw=0)
        if broken.any():
            marks = values[broken], heights[broken], areas[broken] + 8
            axes.scatter(*marks, color=COLOURS[5], marker="D", lw=0, label="exceptions")
            figure.legend(loc="outside upper right", frameon=False, borderpad=0)
        if axis.get("are_dates"):
            axes.xaxis.set_major_formatter(lambda days, _: show_days(days)[:10])
        for edge in axis["thresholds"]:
            axes.axvline(edge, color="black", linestyle="--", linewidth=1)
        if classes:
            axes.set_yticks(range(len(classes)), labels)
            axes.set_ylim(len(classes) - 0.5, -0.5)
        elif len(actual):
            axes.axline((np.median(actual),) * 2, slope=1, color="black", linewidth=0.8)
        axes.set(xlabel=_wrapped([axis["name"]], 50)[0], ylabel=_wrapped([f"{truth} {box['target']}"], 20)[0])
    return figure


def _sources(nodes: list[Data], index: int, level: int) -> list[int]:
    """What feeds a node at its own level, or its lane at a later one."""
    return nodes[index]["reads"] if nodes[index]["level"] == level else [index]


def _wrapped(names: list[str], letters: int) -> list[str]:
    """Each name on about two lines."""
    return [textwrap.fill(name, letters) for name in shortened(names, 2 * letters - 2)]
