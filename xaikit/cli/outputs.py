"""Where a command writes. All of it is checked before the work, so that no work and no file is lost."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from xaikit.core.errors import XaikitError
from xaikit.core.files import check_writable
from xaikit.core.options import split_list, split_options
from xaikit.results.jobs import FILES, Job, conflict, page_path, text_of

_INPUT_OPTIONS = (
    "dataset",
    "datasets",
    "data",
    "model",
    "models",
    "explainers",
    "grammar",
    "knowledge",
    "result",
    "rows",
    "background",
    "explainer",
)
CHECKPOINT_FILES = ("tenet.safetensors", "metrics.json")


def add_force_option(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace the result of a different job")


def output_folder(options: Namespace, kind: str, name: str) -> Path:
    """The folder of --out. Without one, reports/NAME, or reports/NAME-2 if a different job has that."""
    job, usual = Job(kind, options.command), Path("reports", name)
    folder = options.out.expanduser() if options.out else usual
    if not (options.out or options.force):
        numbered = (Path("reports", f"{name}-{number}") if number > 1 else usual for number in count(1))
        folder = next(folder for folder in numbered if not conflict(folder, job))
        if folder != usual:
            print(f"xaikit: {usual} holds a different job, so this one goes to {folder}", file=sys.stderr)
    check_outputs([folder / file for file in FILES[kind]], options)
    check_outputs([page_path(folder, kind, options.force)], options)
    if reason := conflict(folder, job):
        refuse_unless_forced(reason, options)
    return folder


def check_checkpoint_folder(folder: Path, options: Namespace, dataset: str, backbone: str) -> None:
    """A checkpoint is replaced only by a network with the same backbone, trained on the same data set."""
    check_outputs([folder / name for name in CHECKPOINT_FILES], options)
    # A run that was killed before it was scored leaves no metrics, and is run again.
    if metrics := text_of(folder / "metrics.json"):
        try:
            stored = json.loads(metrics)
            is_same = (stored["dataset"]["name"], stored["recipe"]["backbone"]) == (dataset, backbone)
        except (ValueError, LookupError, TypeError):
            is_same = False
        if not is_same:
            refuse_unless_forced(f"{folder / 'metrics.json'} is the result of a different job", options)


def check_outputs(paths: Iterable[Path], options: Namespace) -> None:
    """Each path can be written, and is none of the command's inputs under any name."""
    inputs = [path for path in _named_paths(options) if os.path.isfile(path)]  # noqa: PTH113 (never raises)
    for path in paths:
        check_writable(path)
        if path.exists() and any(map(path.samefile, inputs)):
            raise XaikitError(f"this would overwrite {path}, which is an input; choose another --out")


def refuse_unless_forced(reason: str, options: Namespace) -> None:
    if not options.force:
        raise XaikitError(f"{reason}; choose another --out, or replace it with --force")


def _named_paths(options: Namespace) -> Iterator[str]:
    """Everything in the options that may be the path of an input."""
    for text in (str(value) for name in _INPUT_OPTIONS if (value := getattr(options, name, None))):
        parts = [text]
        for name, settings in map(split_options, split_list(text)):
            parts += [name, *(value for _, value in settings)]
        for part in map(os.path.expanduser, parts):
            yield from (part, f"{part}/whitebox.json", f"{part}/{CHECKPOINT_FILES[0]}")
