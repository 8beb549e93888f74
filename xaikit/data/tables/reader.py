"""Reading a table from CSV, TSV, Excel or Parquet, as people really save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError

from xaikit.core.errors import XaikitError
from xaikit.data.tables import limits
from xaikit.data.tables.cells import each_column, typed
from xaikit.data.tables.grid import Grid, text_grid, workbook_grid
from xaikit.data.tables.table import spelled_alike

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_NARROW = 50
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_table(path: Path, as_text: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table with typed columns, indexed by data row from 1.

    A file that cannot be read without guessing raises `XaikitError`, which names the line or column.
    The columns in `as_text` are left as they are written, so nothing in them is refused.
    """
    suffix = path.suffix.lower()
    try:
        if suffix in _PARQUET:
            frame = _from_parquet(path)
        else:
            frame = _from_grid(workbook_grid(path) if suffix in _WORKBOOKS else text_grid(path), as_text)
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeError as error:
        raise XaikitError(f"cannot read {path}: it is not UTF-8 text; save it as CSV UTF-8") from error
    except (XaikitError, pa.ArrowException, CalamineError, csv.Error) as error:
        raise XaikitError(f"cannot read {path}: {str(error).splitlines()[0]}") from error
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    # A copy joins the columns into blocks; without it pandas warns about wide tables.
    return frame.copy() if frame.shape[1] > _NARROW else frame


def read_raw(path: Path) -> pd.DataFrame:
    """The rows and columns of `read_table`, with the values that pandas' own readers give for them."""
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        kept, stored = _from_parquet(path), pyarrow.parquet.read_table(path)
        frame = stored.to_pandas()
        frame = frame.reset_index(drop=frame.shape[1] == stored.num_columns)
        frame = frame.set_axis(_names(list(map(str, frame.columns))), axis=1).loc[kept.index, kept.columns]
    else:
        grid = workbook_grid(path) if suffix in _WORKBOOKS else text_grid(path)
        columns, used = _filled_cells(grid)
        places = [place for place, name in enumerate(_names(grid.header)) if name in columns]
        if grid.sheet is None:
            cells = pa.table([grid.columns[place] for place in places], list(columns)).filter(used)
            pyarrow.csv.write_csv(cells, text := io.BytesIO())
            text.seek(0)
            frame = pd.read_csv(text, skip_blank_lines=False, low_memory=False)
        else:
            wanted = set(grid.lines[used] - 1)
            frame = pd.read_excel(
                path, grid.sheet, engine="calamine", header=None, skiprows=lambda row: row not in wanted
            )[places]
        frame.columns = list(columns)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _from_parquet(path: Path) -> pd.DataFrame:
    with path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        limits.check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    columns = {}
    for name, column in zip(_names(table.column_names), table.columns, strict=True):
        if not name.startswith("__index_level_"):
            columns[name] = _stored_column(name, column)
    frame = pd.DataFrame(columns, copy=False).dropna(how="all")
    if frame.empty:
        raise XaikitError("the table has no rows")
    return frame


def _stored_column(name: str, column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        raise XaikitError(f"column {name!r} holds lists or records, not single values")
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.float64()).to_pandas()
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us"), safe=False).to_pandas()
    if pa.types.is_boolean(column.type):
        return column.to_pandas().astype("boolean" if column.null_count else bool)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_pandas()
    return _stripped(column.cast(pa.string())).to_pandas()


def _stripped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    # As signed bytes, all blanks lie below "!". Most columns hold none.
    stored = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in text.chunks)
    if any(letters.min(initial=ord("!")) < ord("!") for letters in stored):
        text = pc.utf8_trim(text, " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff")
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def _filled_cells(grid: Grid) -> tuple[dict[str, pa.ChunkedArray], np.ndarray]:
    """The stripped text of the rows and columns that hold anything, and which rows those are."""
    texts = each_column(_stripped, grid.columns)
    columns = {}
    for header, name, text in zip(grid.header, _names(grid.header), texts, strict=True):
        # Saving through a second program can leave a last column of stray separators.
        if header.strip(" ,;") or pc.any(pc.match_substring_regex(text, "[^,;]")).as_py():
            columns[name] = text
    used = np.zeros(len(grid.lines), dtype=bool)
    for text in columns.values():
        used |= text.is_valid().to_numpy() if text.null_count else True
    # Dashes right below the header are a rule, or a row of units for columns that have none.
    if len(columns) > 1 and used[:1].any():
        used[0] = any((text[0].as_py() or "").strip("-") for text in columns.values())
    if not used.any():
        raise XaikitError("the table has no rows below its header")
    if not used.all():
        columns = {name: text.filter(used) for name, text in columns.items()}
    return columns, used


def _from_grid(grid: Grid, as_text: Sequence[str]) -> pd.DataFrame:
    columns, used = _filled_cells(grid)
    lines = grid.lines[used]
    _refuse_other_rows(columns, lines)
    left = {spelled_alike(name, columns) for name in as_text}
    parsed = typed({name: text for name, text in columns.items() if name not in left}, lines, grid.separator)
    _refuse_missing_header(parsed, grid.header_line)
    return pd.DataFrame(
        {name: text.to_pandas() if name in left else parsed[name] for name, text in columns.items()},
        copy=False,
    )


def _names(header: Sequence[str]) -> list[str]:
    names = [unicodedata.normalize("NFC", re.sub(r"\s*\n\s*", " ", name).strip()) for name in header]
    names = [name or f"Unnamed: {number}" for number, name in enumerate(names)]  # as pandas names them
    name, count = Counter(names).most_common(1)[0] if names else ("", 0)
    if count > 1:
        raise XaikitError(f"{count} columns are named {name!r}; the first row must hold distinct names")
    return names


def _refuse_other_rows(columns: dict[str, pa.ChunkedArray], lines: np.ndarray) -> None:
    """A repeated header or a row of totals would pass for data."""
    repeats = np.ones(len(lines), dtype=bool)
    for name, text in list(columns.items())[:3]:
        repeats &= pc.equal(text, name).fill_null(False).to_numpy()
    if len(columns) > 1 and repeats.any():
        raise XaikitError(f"line {lines[repeats.argmax()]} repeats the header; keep one table to a file")
    for text in columns.values():
        if (last := text[-1].as_py()) is not None:
            if len(lines) > 2 and _TOTAL.fullmatch(last) and pc.index(text, last).as_py() == len(lines) - 1:
                raise XaikitError(f"line {lines[-1]} is a row of totals ({last!r}); remove it")
            return


def _refuse_missing_header(columns: dict[str, pd.Series], line: int) -> None:
    """Numbers above every column of numbers are data, unless they count up as years or positions do."""
    try:
        numbers = [float(name.replace(",", ".")) for name, own in columns.items() if own.dtype.kind in "iuf"]
    except ValueError:
        return
    count_up = all(a < b for a, b in pairwise(numbers))
    positions = len(numbers) > 10 or numbers == list(range(len(numbers)))
    years = all(number in range(1800, 2200) for number in numbers)
    if not (count_up and (positions or years)):
        raise XaikitError(f"line {line} holds numbers where column names belong; add a header row")
