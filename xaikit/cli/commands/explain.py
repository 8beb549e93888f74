"""`xaikit explain`"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import add_file_options, add_output_options, count_or_file, progress_bar, split_names
from xaikit.cli.outputs import check_outputs


def add_parser(commands: Any) -> None:
    summary = "explain every row of a file, and write the attributions to Parquet or CSV"
    parser = commands.add_parser("explain", help=summary, description=summary)
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a fitted model's file")
    add("data", type=Path, metavar="DATA", help="a table with the model's columns, of any length")
    add("--out", type=Path, required=True, metavar="FILE", help="a .parquet or .csv file")
    add("--explainer", metavar="NAME", help="default: shap; options go as in shap:interactions=true")
    add("--background", type=count_or_file, metavar="N|FILE", help="rows to explain against (default: 100)")
    add("--id-column", metavar="COL", help="a column to copy into the output")
    add("--drop", action="extend", type=split_names, metavar="COL,COL", help="columns that are no input")
    add_output_options(parser)
    add_file_options(parser)
    add("--seed", type=int, metavar="N", help="one seed gives one result (default: 0)")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--force", dest="overwrite", action="store_true", help="replace the file if it exists")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    check_outputs([options.out.expanduser()], options)
    given = {name: value for name, value in vars(options).items() if value is not None}
    del given["run"], given["command"]
    with progress_bar() as progress:
        from xaikit.pipeline.explain_file import explain_file

        written = explain_file(**given, progress=progress)
    for note in written.notes:
        print(f"xaikit: {note}", file=sys.stderr)
    method = f" ({written.method})" if written.method else ""
    print(f"{written.path}: {written.meaning} for {written.rows:,} row{'s' * (written.rows != 1)}{method}.")
