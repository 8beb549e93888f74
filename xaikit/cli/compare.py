"""`xaikit compare`"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import (
    add_cache_option,
    add_data_options,
    add_run_options,
    chosen_cache,
    progress_bar,
)
from xaikit.cli.outputs import output_folder
from xaikit.core.options import dataset_name


def add_parser(commands: Any) -> None:
    summary = "run several explainers on one model, and report how and why they disagree"
    parser = commands.add_parser("compare", help=summary, description=summary)
    add_data_options(parser)
    parser.add_argument(
        "--model", metavar="NAME|FILE", help="the black box (default: random-forest; TENet on images)"
    )
    parser.add_argument(
        "--explainers", metavar="A,B,C", help="default: lime,shap,ge; options go as in lime:samples=20000"
    )
    parser.add_argument(
        "--rows", type=int, metavar="N", help="held-out rows to explain (default: 100; 8 photographs)"
    )
    parser.add_argument(
        "--background", type=int, metavar="N", help="training rows to explain against (default: 100)"
    )
    parser.add_argument(
        "--knowledge", type=Path, metavar="FILE", help="what is known, for the white-box search"
    )
    parser.add_argument("--regions", type=int, metavar="N", help="superpixels in an image (default: 12)")
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where a data set's files are")
    parser.add_argument(
        "--class",
        dest="explained_class",
        metavar="LABEL",
        help="the class to explain (default: the predicted one)",
    )
    parser.add_argument(
        "--fail-under",
        action="append",
        default=[],
        metavar="METRIC=BOUND",
        help="exit with status 1 if a figure is lower, as in lime,shap/feature_agreement@3=0.6",
    )
    add_run_options(parser)
    add_cache_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> int:
    from xaikit.plugins.registry import Registry
    from xaikit.results.gate import Bound

    bounds = [Bound.parse(text, Registry.installed()) for text in options.fail_under]
    folder = output_folder(options, "compare", dataset_name(options.dataset))
    not_passed = {"run", "command", "out", "force", "fail_under", "cache"}
    given = {
        name: value for name, value in vars(options).items() if value is not None and name not in not_passed
    }
    with progress_bar() as progress:
        from xaikit.pipeline.compare import compare
        from xaikit.report.terminal import print_summary

        result = compare(**given, cache=chosen_cache(options.cache), progress=progress)
        result = result.with_command(options.command)
        progress("writing the report", 0.5)
        report = result.save(folder, overwrite=options.force)
    print_summary(result.data)
    print(f"\nReport: {report}")
    shortfalls = [sentence for bound in bounds for sentence in bound.shortfalls(result.data)]
    for sentence in shortfalls:
        print(f"xaikit: {sentence}", file=sys.stderr)
    return 1 if shortfalls else 0
