"""`xaikit report`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, describe
from xaikit.core.files import write_text


def add_parser(commands: Any) -> None:
    summary = "build report.html again from a result.json or a study.json"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("result", type=Path, metavar="RESULT.json", help="the file, or its folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: beside the result)")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from jinja2 import UndefinedError

    try:
        page = _page(options.result)
    except (UndefinedError, LookupError, TypeError) as error:
        raise XaikitError(f"{options.result} is incomplete or damaged: {describe(error)}") from error
    path = (
        options.out or (options.result if options.result.is_dir() else options.result.parent)
    ) / "report.html"
    write_text(path, page)
    print(f"Report: {path}")


def _page(path: Path) -> str:
    from xaikit.report import page, study
    from xaikit.result import load
    from xaikit.study_result import FILE_NAME, Study

    if path.name == FILE_NAME or ((path / FILE_NAME).exists() and not (path / "result.json").exists()):
        return study.render(Study.load(path).data)
    return page.render(load(path).data)
