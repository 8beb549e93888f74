"""Reading typed files, and writing files so that a crash never leaves half of one."""

import csv
import io
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from xaikit.core.errors import XaikitError

if TYPE_CHECKING:
    import pandas as pd

_SPREADSHEET_FORMULA = r"^(?=\s*[=@][\s\S]|\s*[+-](?![\d.]*$))"  # a lone sign and a number are no formulas


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it there once the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise XaikitError(f"cannot write {path}: {error.strerror}") from error


def read_text(path: Path, most_characters: int) -> str:
    """A file that someone has typed."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most_characters + 1)
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise XaikitError(f"cannot read {path}: save it as UTF-8") from error
    if len(text) > most_characters:
        raise XaikitError(f"{path} is too long: the limit is {most_characters:,} characters")
    return text


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def as_csv(frame: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    csv.writer(header := io.StringIO(), lineterminator="\n").writerow(
        re.sub(_SPREADSHEET_FORMULA, "'", str(name)) for name in frame.columns
    )
    if not _holds_only_fractions(frame):
        safe = frame.replace(_SPREADSHEET_FORMULA, "'", regex=True)
        return header.getvalue() + safe.to_csv(index=False, header=False, lineterminator="\n")
    import pyarrow.csv

    numbers = pyarrow.table(list(frame.to_numpy().T), names=list(map(str, frame.columns)))
    pyarrow.csv.write_csv(numbers, body := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
    return header.getvalue() + body.getvalue().decode()


def _holds_only_fractions(frame: "pd.DataFrame") -> bool:
    """Arrow spells those ten times as fast, but quotes all text, and makes 2.0 an integer."""
    if any(dtype != "float64" for dtype in frame.dtypes):
        return False
    numbers = frame.to_numpy()
    return bool((numbers == numbers).all() and (numbers != numbers.round()).any(axis=0).all())
