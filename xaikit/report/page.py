"""A comparison as one self-contained HTML page."""

from matplotlib.figure import Figure

from xaikit.report import agreement, charts, glossary, rows, sentences, white_box
from xaikit.report.templating import render_template
from xaikit.report.words import Data


def render(data: Data) -> str:
    modules = (agreement, charts, glossary, rows, sentences, white_box)
    return render_template("compare.html", data=data, **{m.__name__.rpartition(".")[2]: m for m in modules})


def figures(data: Data) -> dict[str, Figure]:
    found = {} if data.get("gallery") else {"importance": charts.importance(data)}
    if data["ladder"]:
        found["ladder"] = charts.ladder(data)
    if (box := (data["white_box"] or {}).get("summary")) and box["inputs"]:
        found |= {"dag": white_box.dag(box), "front": white_box.front(box)}
        if box.get("terms"):
            found["terms"] = white_box.terms(box)
        found |= {
            f"rows along {axis['name']}": white_box.rows_on_axis(box, axis)
            for axis in white_box.histograms(box)
        }
    return found
