"""`xaikit check-plugin`"""

from argparse import Namespace
from typing import Any


def add_parser(commands: Any) -> None:
    summary = "test a plugin for shape, determinism, untouched inputs and known answers"
    parser = commands.add_parser("check-plugin", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", help="an installed plugin, or one thing from `xaikit list`")
    parser.set_defaults(run=run)


def run(options: Namespace) -> int:
    from xaikit.testing import run_checks

    failed = False
    for outcome in run_checks(options.name):
        print(outcome, flush=True)
        failed |= outcome.problem is not None
    return int(failed)
