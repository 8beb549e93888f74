"""A comparison as one self-contained HTML page, and its charts as Matplotlib figures."""

from typing import TYPE_CHECKING

from xaikit.report import drivers, glossary, sentences, verdict, words
from xaikit.report.sections import agreement, columns, effects, gallery, overview, rows
from xaikit.report.templating import render_template
from xaikit.report.words import Data

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HELPERS = (
    agreement,
    columns,
    drivers,
    effects,
    gallery,
    glossary,
    overview,
    rows,
    sentences,
    verdict,
    words,
)


def render(data: Data) -> str:
    return _filled("compare.html", data, pictures=gallery.entries(data))


def render_for_notebook(data: Data) -> str:
    """The first screen in the notebook itself, and the whole page in a frame that opens on request."""
    return _filled(
        "notebook.html", data, page=render(data), pictures=gallery.entries(data, 1), findings="overview.html"
    )


def figures(data: Data) -> dict[str, "Figure"]:
    from xaikit.report import charts, white_box

    drawn = {} if overview.has_own_features(data) else {"importance": charts.importance(data)}
    if data["ladder"]:
        drawn["ladder"] = charts.ladder(data)
    if (box := (data["white_box"] or {}).get("summary")) and box["inputs"]:
        drawn |= {"dag": white_box.dag(box), "front": white_box.front(box)}
        if box.get("terms"):
            drawn["terms"] = white_box.terms(box)
        drawn |= {
            f"rows along {axis['name']}": white_box.rows_on_axis(box, axis)
            for axis in white_box.histograms(box)
        }
    return drawn


def _filled(template: str, data: Data, **context: object) -> str:
    context |= {module.__name__.rpartition(".")[2]: module for module in _HELPERS}
    if data["white_box"]:
        from xaikit.report import white_box  # Matplotlib is slow to import, and no other section needs it

        context["white_box"] = white_box
    return render_template(template, data=data, **context)
