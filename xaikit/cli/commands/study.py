"""`xaikit study`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import add_cache_option, add_hide_rows_option, chosen_cache, progress_bar
from xaikit.cli.outputs import add_force_option, output_folder


def add_parser(commands: Any) -> None:
    summary = "rank explainers across data sets, models and seeds"
    parser = commands.add_parser("study", help=summary, description=summary)
    add = parser.add_argument
    add(
        "--datasets",
        required=True,
        metavar="A,B",
        help="names, image folders, or files as in cars.csv:target=mpg:drop=name",
    )
    add("--models", metavar="A,B", help="names from `xaikit list`, or files (default: random-forest)")
    add("--explainers", metavar="A,B,C", help="default: lime,shap,ge; options go as in lime:samples=20000")
    add("--question", metavar="NAME", help="to rank by: reliance (default), evidence or sensitivity")
    add("--checks", metavar="A,B", help="checks from `xaikit list` to run besides the default ones")
    add("--seeds", type=int, metavar="N", help="how many seeds, counted from 0 (default: 5)")
    add("--rows", type=int, metavar="N", help="held-out rows to explain in each run (default: 100)")
    add("--background", type=int, metavar="N", help="training rows to explain against (default: 100)")
    add("--regions", type=int, metavar="N", help="superpixels in each image")
    add("--data-dir", type=Path, metavar="DIR", help="where the data sets' files are")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--out", type=Path, metavar="DIR", help="where to write (default: reports/study)")
    add_hide_rows_option(parser)
    add_force_option(parser)
    add_cache_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    folder = output_folder(options, "study", "study")
    not_passed = {"run", "command", "out", "force", "cache", "hide_rows"}
    given = {
        name: value for name, value in vars(options).items() if value is not None and name not in not_passed
    }
    with progress_bar() as progress:
        from xaikit.pipeline.study.grid import study
        from xaikit.report.study import print_study

        outcome = study(**given, cache=chosen_cache(options.cache), progress=progress)
        outcome = (outcome.without_rows() if options.hide_rows else outcome).with_command(options.command)
        report = outcome.save(folder, overwrite=options.force)
    print_study(outcome.data)
    print(f"\nTable:  {folder / 'study.csv'}\nPaper:  {folder / 'study-table.tex'}, .md and .csv")
    print(f"Report: {report}")
