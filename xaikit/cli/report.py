"""`xaikit report`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.files import write_text


def add_parser(commands: Any) -> None:
    summary = "build report.html again from a result.json"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("result", type=Path, metavar="RESULT.json", help="the file, or its folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: beside the result)")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from xaikit.report.page import render
    from xaikit.result import load

    page = render(load(options.result).data)
    path = (
        options.out or (options.result if options.result.is_dir() else options.result.parent)
    ) / "report.html"
    write_text(path, page)
    print(f"Report: {path}")
