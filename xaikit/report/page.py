"""One self-contained HTML page."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from xaikit.report import charts, glossary, sentences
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
    return environment.get_template(name).render(context)


def render(data: Data) -> str:
    return render_template("compare.html", data=data, charts=charts, glossary=glossary, sentences=sentences)
