"""Fills the templates, with all text escaped."""

import io
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from xaikit.metrics.grades import FAIR, GOOD, grade
from xaikit.report import verdict, words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPLAINER_COLOURS = ("#CC79A7", "#009E73", "#1c2530", "#56B4E9", "#D55E00", "#8c6d1f", "#6a3d9a", "#999999")
"""Orange and deep blue are not among them, since those say "raises" and "lowers"."""


def render_template(name: str, **context: Any) -> str:
    return _environment().get_template(name).render(context)


def _svg(figure: "Figure") -> Markup:
    from xaikit.report.charts import styled

    text = io.StringIO()
    with styled():
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("xaikit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "number": words.number,
        "cell": words.cell,
        "interval": words.interval,
        "counted": words.counted,
        "percent": "{:.0%}".format,
        "width": lambda share: f"{min(max(share, 0), 1):.1%}",
        "grade": grade,
        "score": verdict.score_text,
        "colour": lambda place: EXPLAINER_COLOURS[place % len(EXPLAINER_COLOURS)],
        "svg": _svg,
    }
    environment.globals |= {"GOOD": GOOD, "FAIR": FAIR}
    return environment
