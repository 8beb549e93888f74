"""`xaikit abduce`"""

from argparse import Namespace
from typing import Any

from xaikit.cli.questions import (
    add_question_options,
    model_of,
    observed,
    print_answer,
    shared_arguments,
    table_of,
)
from xaikit.errors import XaikitError


def add_parser(commands: Any) -> None:
    summary = "find what a model's unobserved variables must be, or what would change a row's outcome"
    parser = commands.add_parser("abduce", help=summary, description=summary)
    add_question_options(
        parser, dataset_help="keep each input to the range or the categories that it has here"
    )
    parser.add_argument(
        "--want",
        metavar="GOAL",
        help="a class, NAME=VALUE or a condition such as 'F > 12' (default: another class)",
    )
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    if not (options.observe or options.want):
        raise XaikitError("give --observe NAME=VALUE ..., --want GOAL, or both")
    from xaikit.whitebox.reasoning.api import abduce

    model, data = model_of(options), table_of(options) if options.dataset else None
    print_answer(
        abduce(model, observed(options), options.want, data=data, **shared_arguments(options)), options
    )
