"""`xaikit diagnose`"""

from argparse import Namespace
from typing import Any

from xaikit.cli import questions
from xaikit.core.errors import XaikitError


def add_parser(commands: Any) -> None:
    summary = "find the components of a model whose fault would account for what is observed"
    parser = commands.add_parser("diagnose", help=summary, description=summary)
    questions.add_options(
        parser, dataset_help="in place of --observe: diagnose the rows that depart from the model"
    )
    parser.add_argument(
        "--rows", type=int, default=500, metavar="N", help="of those, the most to diagnose (default: 500)"
    )
    parser.add_argument(
        "--max-faults",
        type=int,
        metavar="N",
        help="the largest diagnosis to seek (default: all, unless very many)",
    )
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    if bool(options.observe) == bool(options.dataset):
        raise XaikitError("give either --observe NAME=VALUE ... or --dataset")
    from xaikit.whitebox.reasoning.api import diagnose, diagnose_table

    model, arguments = (
        questions.model_of(options),
        {**questions.shared_arguments(options), "max_faults": options.max_faults},
    )
    if options.dataset:
        questions.print_answer(
            diagnose_table(model, questions.table_of(options), rows=options.rows, **arguments), options
        )
    else:
        questions.print_answer(diagnose(model, questions.observed(options), **arguments), options)
