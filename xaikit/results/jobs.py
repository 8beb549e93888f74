"""Saving a job's results without writing over those of a different job.

A job is a command with its data, target and model. Its other options, such as the seed and the explainers,
are settings: a run with new settings replaces the run before it.
"""

import html
import json
import os
import re
import shlex
from argparse import ArgumentError, ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.core.files import write_texts
from xaikit.core.options import split_list

PAGE = "report.html"
FILES = {  # The first of each is the record, by which a folder's job is known.
    "compare": ("result.json",),
    "study": (
        "study.json",
        "study.csv",
        "study-tests.csv",
        "study-table.csv",
        "study-table.md",
        "study-table.tex",
    ),
    "discover": ("whitebox.json", "exceptions.csv"),
}
_DEFINING_OPTIONS = {
    "compare": {"dataset": "", "data-dir": "", "target": "", "model": "random-forest", "class": ""},
    "study": {"datasets": "", "data-dir": "", "models": "random-forest"},
    "discover": {"dataset": "", "target": ""},
}

Facts = dict[str, set[str]]


@dataclass(frozen=True)
class Job:
    kind: str
    """A key of `FILES`."""
    command: str | None = None
    facts: Facts = field(default_factory=dict)
    """What the result says about its data and models. They identify a job that was run from Python."""

    @classmethod
    def of(cls, kind: str, record: Mapping[str, Any]) -> "Job":
        """The job that made the content of a result.json or a study.json."""
        if kind == "study":
            grid = record["grid"]
            datasets = {f"{name}:{dataset['target']}" for name, dataset in grid["datasets"].items()}
            facts = {"datasets": datasets, "models": set(grid["models"])}
        else:
            dataset = record["dataset"]
            facts = {key: {str(dataset.get(key))} for key in ("name", "target", "task")}
            facts |= {"model": {record["black_box"]["name"]}, "features": set(dataset["features"])}
        return cls(kind, record["run"]["command"], facts)

    def repeats(self, earlier: "Job") -> bool:
        """Whether this is the same job. A study may add data sets and models, and a table change columns."""
        if self.command and earlier.command:
            new, old = self._options(), earlier._options()
        else:
            new, old = self.facts, earlier.facts
        if not (new and old):
            return False
        return all(old[key] & new[key] if key == "features" else old[key] <= new[key] for key in old)

    def _options(self) -> Facts:
        parser = ArgumentParser(add_help=False, exit_on_error=False)
        for name, default in _DEFINING_OPTIONS[self.kind].items():
            parser.add_argument(f"--{name}", default=default)
        try:
            given, _ = parser.parse_known_args(shlex.split(str(self.command)))
        except (ArgumentError, ValueError):
            return {}
        lists = {
            name: split_list(text) if name.endswith("s") else [text] for name, text in vars(given).items()
        }
        return {name: set(map(_normal_form, items)) for name, items in lists.items()}


def save_job(folder: str | Path, job: Job, texts: Mapping[str, str], page: str, overwrite: bool) -> Path:
    """Write `texts` (by file name) and the report's `page` into `folder` together. Gives the page's path."""
    folder = Path(folder).expanduser()
    if not overwrite and (reason := conflict(folder, job)):
        raise XaikitError(f"{reason}; choose another folder, or replace it with --force (overwrite=True)")
    path = page_path(folder, job.kind, overwrite)
    write_texts({**{folder / name: text for name, text in texts.items()}, path: page})
    return path


def conflict(folder: Path, job: Job) -> str | None:
    """What would be lost if `job` were saved in `folder`, or None."""
    record, *tables = (folder / name for name in FILES[job.kind])
    if earlier := stored_job(folder, job.kind):
        made_by = f" ({earlier.command})" if earlier.command else ""
        return None if job.repeats(earlier) else f"{record} is the result of a different job{made_by}"
    strangers = [path for path in tables if "," in first_line(path) and not record.exists()]
    return f"{strangers[0]} holds another table" if strangers else None


def stored_job(folder: Path, kind: str) -> Job | None:
    """The job whose record is in `folder`. A record that is not JSON any more counts as none."""
    try:
        record = json.loads(text_of(folder / FILES[kind][0]))
    except (ValueError, RecursionError):
        return None
    if not record:
        return None
    if kind == "discover":
        # A white box does not say where it came from, but its report does.
        command = re.search(r"<pre>(xaikit discover .*?)</pre>", text_of(page_path(folder, kind)), re.DOTALL)
        return Job(kind, html.unescape(command[1]) if command else None)
    try:
        return Job.of(kind, record)
    except (LookupError, TypeError, AttributeError):
        return Job(kind)


def page_path(folder: Path, kind: str, overwrite: bool = False) -> Path:
    """report.html, unless that is the page of another command or program: then report-COMMAND.html."""
    usual, own = folder / PAGE, folder / f"report-{kind}.html"
    page = text_of(usual)
    made_by = re.search(r"<pre>xaikit (\w+)", page)
    is_taken = made_by[1] != kind if made_by else page_title(page) and not (folder / FILES[kind][0]).exists()
    shares_folder = any((folder / record).exists() for record, *_ in FILES.values())
    return own if own.exists() or (is_taken and (shares_folder or not overwrite)) else usual


def page_title(page: str) -> str | None:
    title = re.search(r"<title>(.*?)</title>", page, re.DOTALL | re.IGNORECASE)
    return title[1] if title else None


def first_line(path: Path) -> str:
    return text_of(path, 10_000).partition("\n")[0]


def text_of(path: Path, most_characters: int = -1) -> str:
    """Empty where there is no file to read."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(most_characters)
    except OSError:
        return ""


def _normal_form(value: str) -> str:
    """The same for two spellings of one path, or of one name."""
    path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path's own raises for a column named "~x")
    return os.path.realpath(path) if path.suffix or len(path.parts) > 1 else value.casefold()
