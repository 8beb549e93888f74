"""Writing files so that a crash never leaves half of one."""

import io
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from xaikit.errors import XaikitError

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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def as_csv(frame: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.replace(_SPREADSHEET_FORMULA, "'", regex=True)
    safe.columns = [re.sub(_SPREADSHEET_FORMULA, "'", str(name)) for name in frame.columns]
    # Arrow spells fractions ten times as fast, but quotes all text, and makes 2.0 an integer.
    is_full = (safe.dtypes == "float64").all() and safe.notna().all(axis=None)
    if not (is_full and (safe != safe.round()).any().all()):
        return safe.to_csv(index=False, lineterminator="\n")
    import pyarrow.csv

    numbers = pyarrow.table(list(safe.to_numpy().T), names=safe.columns)
    pyarrow.csv.write_csv(numbers, body := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
    return safe[:0].to_csv(index=False, lineterminator="\n") + body.getvalue().decode()
