"""Options and the progress bar that several commands share."""

import csv
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xaikit.cli.outputs import add_force_option
from xaikit.core.progress import Progress, silent


def add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", required=True, metavar="NAME|PATH", help="a name from `xaikit list`, or a file"
    )
    parser.add_argument("--target", metavar="COL", help="the column to predict, for a file")
    add_file_options(parser)
    parser.add_argument(
        "--task", choices=["classification", "regression"], help="by default guessed from the target"
    )
    columns: dict[str, Any] = {"action": "extend", "type": split_names, "default": [], "metavar": "COL,COL"}
    parser.add_argument("--drop", **columns, help="columns to leave out")
    parser.add_argument("--keep", **columns, help="columns to keep although they look like identifiers")


def add_file_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-header",
        dest="header",
        action="store_false",
        help="the file's first row is data; its columns are named x0, x1, x2, ...",
    )
    parser.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar=".|,",
        help="the decimal mark, where 1,234 or 1.234 could be either",
    )


def split_names(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]


def count_or_file(text: str) -> int | Path:
    return int(text) if text.lstrip("-").isdigit() else Path(text)


def add_output_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="SCALE", help="probability (default), log-odds, or value: the model's raw score")
    add(
        "--explained-target",
        type=int,
        metavar="N",
        help="for a model of several targets, the position of one",
    )
    add(
        "--class",
        dest="explained_class",
        metavar="LABEL",
        help="the class to explain, or predicted (default: the second of two, else predicted)",
    )


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="one seed gives one result (default: 0)"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: reports/DATASET)")
    add_force_option(parser)


def add_cache_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-cache", dest="cache", action="store_false", help="neither use nor keep finished pieces of work"
    )


def add_hide_rows_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hide-rows", action="store_true", help="write nothing about any single row, for readers outside"
    )


def chosen_cache(wanted: bool) -> Path | None:
    from xaikit.data.cache import cache_folder

    return cache_folder() if wanted else None


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal's standard error; nothing in a pipe or a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        # Just past 1, so that the end of a stage does not stop the clock.
        task = bar.add_task("starting", total=1.001)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)
