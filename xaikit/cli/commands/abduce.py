"""`xaikit abduce`"""

from argparse import Namespace
from typing import Any

from xaikit.cli import questions
from xaikit.core.errors import XaikitError


def add_parser(commands: Any) -> None:
    summary = "find what a model's unobserved variables must be, or what would change a row's outcome"
    parser = commands.add_parser("abduce", help=summary, description=summary)
    questions.add_options(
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

    model, data = questions.model_of(options), questions.table_of(options) if options.dataset else None
    questions.print_answer(
        abduce(
            model, questions.observed(options), options.want, data=data, **questions.shared_arguments(options)
        ),
        options,
    )
