"""`xaikit compare`"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import (
    add_cache_option,
    add_data_options,
    add_hide_rows_option,
    add_output_options,
    add_run_options,
    chosen_cache,
    count_or_file,
    progress_bar,
    split_names,
)
from xaikit.cli.outputs import output_folder
from xaikit.core.errors import XaikitError
from xaikit.core.options import dataset_name, split_list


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
    add = parser.add_argument
    add("--question", metavar="NAME", help="for the verdict: reliance (default), evidence or sensitivity")
    add("--checks", metavar="A,B", help="checks from `xaikit list` to run besides the default ones")
    add("--rows", type=count_or_file, metavar="N|FILE", help="rows to explain (default: 100; 8 photographs)")
    add("--background", type=count_or_file, metavar="N|FILE", help="rows to explain against (default: 100)")
    add("--id-column", metavar="COL", help="the column that names the rows")
    add("--row-ids", type=split_names, metavar="A,B,C", help="explain exactly the rows with these names")
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COL,COL",
        help="explain these columns as one feature",
    )
    add("--by", metavar="COL", help="also print the scores of each subgroup of this feature")
    add_output_options(parser)
    parser.add_argument(
        "--knowledge", type=Path, metavar="FILE", help="what is known, for the white-box search"
    )
    parser.add_argument("--regions", type=int, metavar="N", help="superpixels in an image (default: 12)")
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where a data set's files are")
    parser.add_argument(
        "--fail-under",
        action="append",
        default=[],
        metavar="METRIC=BOUND",
        help="exit with status 1 if a figure is lower, as in lime,shap/feature_agreement@3=0.6",
    )
    add("--details", action="store_true", help="print every table of figures, after the findings")
    add_hide_rows_option(parser)
    add_run_options(parser)
    add_cache_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> int:
    from xaikit.plugins.registry import Registry
    from xaikit.results.gate import Bound

    bounds = [Bound.parse(text, Registry.installed()) for text in options.fail_under]
    folder = output_folder(options, "compare", dataset_name(options.dataset))
    not_passed = {"run", "command", "out", "force", "fail_under", "cache", "group", "by", "checks"}
    not_passed |= {"details", "hide_rows"}
    given = {
        name: value for name, value in vars(options).items() if value is not None and name not in not_passed
    }
    gated = [bound.metric for bound in bounds if bound.metric in Registry.installed().names("check")]
    given |= {"checks": [*split_list(options.checks or ""), *gated], "groups": _groups(options.group)}
    with progress_bar() as progress:
        from xaikit.pipeline.compare import compare
        from xaikit.report.terminal import print_subgroups, print_summary

        result = compare(**given, cache=chosen_cache(options.cache), progress=progress)
        result = result.with_command(options.command)
        progress("writing the report", 0.5)
        written = result.without_rows() if options.hide_rows else result
        report = written.save(folder, overwrite=options.force)
    print_summary(written.data, details=options.details, checks=given["checks"])
    if options.hide_rows:
        failures = [f"{name} failed: {why}" for name, why in result.failures.items()]
        for note in [*result.record.dataset.notes, *failures]:
            print(f"xaikit: left out of the files: {note}", file=sys.stderr)
    if options.by:
        print_subgroups(options.by, result.scores_by(options.by).to_dict("records"))
    print(f"Report: {report}")
    shortfalls = [sentence for bound in bounds for sentence in bound.shortfalls(result.data)]
    for sentence in shortfalls:
        print(f"xaikit: {sentence}", file=sys.stderr)
    return 1 if shortfalls else 0


def _groups(texts: list[str]) -> dict[str, list[str]]:
    groups = {}
    for name, equals, columns in (text.partition("=") for text in texts):
        if not (equals and name.strip()) or name.strip() in groups:
            raise XaikitError("write each group once, as in --group size=length,height")
        groups[name.strip()] = split_names(columns)
    return groups
