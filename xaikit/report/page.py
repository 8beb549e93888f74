"""One self-contained HTML page."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from xaikit.report import agreement, charts, gallery, glossary, rows, sentences
from xaikit.report.sentences import Data


def render_template(name: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("xaikit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": sentences.number,
        "interval": sentences.interval,
        "svg": charts.inline_svg,
    }
    environment.globals["gallery_entries"] = gallery.entries
    return environment.get_template(name).render(context)


def render(data: Data) -> str:
    from xaikit.report import white_box

    modules = (agreement, charts, glossary, rows, sentences, white_box)
    return render_template("compare.html", data=data, **{m.__name__.rpartition(".")[2]: m for m in modules})


def figures(data: Data) -> dict[str, Figure]:
    from xaikit.report import white_box

    found = {} if data.get("gallery") else {"importance": charts.importance(data)}
    if data["ladder"]:
        found["ladder"] = charts.ladder(data)
    if (box := (data["white_box"] or {}).get("summary")) and box["inputs"]:
        found |= {"dag": white_box.dag(box), "front": white_box.front(box)}
        found |= {
            f"rows along {axis['name']}": white_box.rows_on_axis(box, axis) for axis in box["points"]["axes"]
        }
    return found
