"""The command line: each command parses its arguments and calls the Python API.

A command's module has `add_parser(commands)`, and imports heavy libraries only inside its `run`.
"""

import gc
import io
import os
import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from xaikit import __version__
from xaikit.cli.commands import (
    abduce,
    check_plugin,
    compare,
    diagnose,
    discover,
    explain,
    listing,
    new_plugin,
    predict,
    report,
    reproduce,
    study,
    train,
)
from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.files import temporary_cache_folder
from xaikit.core.threads import collect_garbage_seldom, start_libraries_with

COMMANDS = (
    compare,
    explain,
    study,
    discover,
    train,
    predict,
    diagnose,
    abduce,
    report,
    reproduce,
    listing,
    new_plugin,
    check_plugin,
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise XaikitError(f"{message} (see {self.prog} --help)")


def program() -> NoReturn:
    """`main` in a process of its own."""
    collect_garbage_seldom()
    # On Windows, a pipe's own encoding lacks the arrows and bars.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Without a home folder, Matplotlib would warn and index the fonts again in every run.
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 (Path's own raises)
        with suppress(XaikitError):
            os.environ.setdefault("MPLCONFIGDIR", str(temporary_cache_folder() / "matplotlib"))
    status = main()
    gc.freeze()  # so that the exit collects nothing
    raise SystemExit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    parser = _Parser(
        prog="xaikit", description="Measure how explainers disagree, learn why, and see which to trust."
    )
    parser.add_argument("--version", action="version", version=f"xaikit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.add_parser(commands)
    parser.set_defaults(run=lambda _: parser.print_help(), command=shlex.join(["xaikit", *arguments]))
    try:
        if arguments and not arguments[0].startswith("-") and arguments[0] not in commands.choices:
            raise unknown_name("command", arguments[0], commands.choices)
        options = parser.parse_args(arguments)
        start_libraries_with(getattr(options, "jobs", None))
        return options.run(options) or 0
    except XaikitError as error:
        print(f"xaikit: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("xaikit: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Without this, Python fails again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
