"""Reading a table from text, ARFF, Excel or Parquet, as people really save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError

from xaikit.core.errors import XaikitError, at
from xaikit.data.tables import limits
from xaikit.data.tables.archives import unpacked
from xaikit.data.tables.arff import arff_grid
from xaikit.data.tables.cells import Dialect, as_categories, as_labels, each_column, is_gap, typed
from xaikit.data.tables.dates import date_readings
from xaikit.data.tables.grid import Grid, text_grid, workbook_grid
from xaikit.data.tables.layout import BLANKS
from xaikit.data.tables.table import find_column, spelled_alike

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
_NARROW = 50
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_NO_HEADER = "pass --no-header (header=False) if the file has no header row"


def read_table(
    path: Path, as_text: Sequence[str] = (), *, header: bool = True, decimal: str | None = None
) -> pd.DataFrame:
    """Read a table with typed columns, indexed by data row from 1. Empty rows are left out.

    A file that cannot be read without guessing raises `XaikitError`, which names the line or column.
    The columns in `as_text` are left as they are written, so nothing in them is refused. Without a
    `header`, the columns are named x0, x1, ... `decimal` settles numbers that have two readings.
    """
    with _opened(path) as plain:
        if plain.suffix.lower() in PARQUET:
            return _numbered(_from_parquet(plain).dropna(how="all"))
        grid = grid_of(plain, header)
        cells, used = _filled_cells(grid)
        lines = grid.lines[used]
        left = {spelled_alike(name, cells) for name in as_text}
        declared = {
            name for place, name in enumerate(column_names(grid.header)) if place in grid.label_columns
        }
        ready = {name: as_categories(cells[name]) for name in declared & set(cells)}
        ready |= {name: cells[name].to_pandas() for name in left if name}
        _refuse_other_rows(cells, lines, grid)
        rest = {name: text for name, text in cells.items() if name not in ready}
        parsed = typed(rest, lines, dialect_of(grid.separator, decimal))
        refuse_missing_header(grid, cells, parsed)
        ready |= parsed
        return _numbered(pd.DataFrame({name: ready[name] for name in cells}, copy=False))


def read_inputs(
    path: Path,
    inputs: Sequence[str],
    categories: Mapping[str, Collection[str]],
    *,
    header: bool = True,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A model's `inputs`, for every row of the file, even an empty one. No other column is looked at.

    `categories` holds the labels that the model knows, for those inputs that have labels.
    """
    with _opened(path) as plain:
        if plain.suffix.lower() in PARQUET:
            stored = _from_parquet(plain)
            columns = {name: stored[own] for name, own in _matched(inputs, stored.columns).items()}
            texts = {
                name: pa.chunked_array([pa.array(values, pa.string())])
                for name, values in columns.items()
                if name in categories and values.dtype.kind == "O"
            }
            count = len(stored)
        else:
            grid = grid_of(plain, header, blank_lines=False)
            cells = dict(zip(column_names(grid.header), each_column(stripped, grid.columns), strict=True))
            skipped = int(_begins_with_rule(cells))
            cells, lines = {name: text[skipped:] for name, text in cells.items()}, grid.lines[skipped:]
            if count := len(lines):
                _refuse_other_rows(cells, lines, grid)
            texts = {name: cells[own] for name, own in _matched(inputs, cells).items()}
            measured = {name: text for name, text in texts.items() if name not in categories}
            columns = typed(measured, lines, dialect_of(grid.separator, decimal, numbers_expected=True))
        columns |= {
            name: as_labels(text, categories[name]) for name, text in texts.items() if name in categories
        }
        return _numbered(pd.DataFrame(columns, pd.RangeIndex(count), copy=False))


def read_raw(path: Path, *, header: bool = True) -> pd.DataFrame:
    """The rows and columns of `read_table`, with the values that pandas' own readers give for them."""
    with _opened(path) as plain:
        if plain.suffix.lower() in PARQUET:
            kept, stored = _from_parquet(plain).dropna(how="all"), pyarrow.parquet.read_table(plain)
            frame = stored.to_pandas()
            # An index that has a name is a column of the table. One that only counts rows is not.
            named = [name for name in frame.index.names if name in stored.column_names]
            frame = frame.reset_index(named).reset_index(drop=True)
            frame.columns = column_names([str(name) for name in frame.columns])
            return _numbered(frame.loc[kept.index, kept.columns])
        grid = grid_of(plain, header)
        cells, used = _filled_cells(grid)
        places = [place for place, name in enumerate(column_names(grid.header)) if name in cells]
        if grid.sheet is None:
            written = pa.table([grid.columns[place] for place in places], list(cells)).filter(used)
            pyarrow.csv.write_csv(written, text := io.BytesIO())
            text.seek(0)
            frame = pd.read_csv(text, skip_blank_lines=False, low_memory=False)
        else:
            wanted = set(grid.lines[used] - 1)
            frame = pd.read_excel(
                plain, grid.sheet, engine="calamine", header=None, skiprows=lambda row: row not in wanted
            )[places]
        return _numbered(frame.set_axis(list(cells), axis=1))


@contextmanager
def _opened(path: Path) -> Iterator[Path]:
    with naming_errors(path), unpacked(path) as plain:
        yield plain


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading the file becomes one line that names it."""
    try:
        yield
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeError as error:
        raise XaikitError(f"cannot read {path}: it is not UTF-8 text; save it as CSV UTF-8") from error
    except (XaikitError, pa.ArrowException, CalamineError, csv.Error) as error:
        raise XaikitError(f"cannot read {path}: {str(error).splitlines()[0]}") from error


def grid_of(path: Path, header: bool, *, blank_lines: bool = True) -> Grid:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return workbook_grid(path, header)
    return arff_grid(path) if suffix == ".arff" else text_grid(path, header, blank_lines=blank_lines)


def dialect_of(separator: str, decimal: str | None, *, numbers_expected: bool = False) -> Dialect:
    if decimal not in (None, ".", ","):
        raise XaikitError(f"the decimal mark is '.' or ',', not {decimal!r}")
    return Dialect(separator, decimal, numbers_expected)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    if not len(frame):
        raise XaikitError("the table has no rows")
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    # A copy joins the columns into blocks; without it pandas warns about wide tables.
    return frame.copy() if frame.shape[1] > _NARROW else frame


def _matched(inputs: Sequence[str], names: Collection[str]) -> dict[str, str]:
    """Each input's name in the file, whatever its letter case."""
    with at("it lacks a column that the model reads"):
        return {name: find_column(names, name, "column") for name in inputs}


def _from_parquet(path: Path) -> pd.DataFrame:
    with path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        limits.check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    columns = {}
    for name, column in zip(column_names(table.column_names), table.columns, strict=True):
        if not name.startswith("__index_level_"):
            columns[name] = stored_column(name, column)
    return pd.DataFrame(columns, copy=False)


def stored_column(name: str, column: pa.ChunkedArray) -> pd.Series:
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
    return stripped(column.cast(pa.string())).to_pandas()


def stripped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    # As signed bytes, all blanks lie below "!". Most columns hold none.
    stored = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in text.chunks)
    if any(letters.min(initial=ord("!")) < ord("!") for letters in stored):
        text = pc.utf8_trim(text, " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff")
    empty = pc.equal(pc.binary_length(text), 0)
    return with_gaps(text, empty)


def with_gaps(text: pa.ChunkedArray, is_gap: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(is_gap).as_py():
        return text
    # Not if_else on the text itself: Arrow 18 garbles the last cells of a slice.
    return text.take(pc.if_else(is_gap, None, pa.array(np.arange(len(text)))))


def _filled_cells(grid: Grid) -> tuple[dict[str, pa.ChunkedArray], np.ndarray]:
    """The stripped text of the rows and columns that hold anything, and which rows those are."""
    texts = each_column(stripped, grid.columns)
    cells = {}
    for header, name, text in zip(grid.header, column_names(grid.header), texts, strict=True):
        # Saving through a second program can leave a last column of stray separators.
        is_named = header.strip(" ,;") and grid.header_line is not None
        if is_named or pc.any(pc.match_substring_regex(text, "[^,;]")).as_py():
            cells[name] = text
    used = np.zeros(len(grid.lines), dtype=bool)
    for text in cells.values():
        used |= text.is_valid().to_numpy() if text.null_count else True
    if _begins_with_rule(cells):
        used[0] = False
    if not used.any():
        raise XaikitError("the table has no rows below its header")
    return cells if used.all() else {name: text.filter(used) for name, text in cells.items()}, used


def _begins_with_rule(cells: Mapping[str, pa.ChunkedArray]) -> bool:
    """Dashes right below the header are a rule, or a row of units for columns that have none."""
    first = "".join(cell or "" for text in cells.values() for cell in text[:1].to_pylist())
    return len(cells) > 1 and set(first) == {"-"}


def column_names(header: Sequence[str]) -> list[str]:
    """Tidied, and made distinct as pandas makes them: a second "a" is "a.1", and "" is "Unnamed: 0"."""
    names = [unicodedata.normalize("NFC", re.sub(r"\s*\n\s*", " ", name).strip()) for name in header]
    if all(names) and len(set(names)) == len(names):
        return names
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(names)
    return pd.read_csv(io.StringIO(line.getvalue()), nrows=0, skip_blank_lines=False).columns.tolist()


def _refuse_other_rows(columns: Mapping[str, pa.ChunkedArray], lines: np.ndarray, grid: Grid) -> None:
    """A repeated header or a row of totals would pass for data."""
    repeats = np.ones(len(lines), dtype=bool)
    for name, text in list(columns.items())[:3]:
        repeats &= pc.equal(text, name).fill_null(False).to_numpy()
    if grid.header_line is not None and len(columns) > 1 and repeats.any():
        raise XaikitError(
            f"line {lines[repeats.argmax()]} repeats the header; keep one table to a file, or {_NO_HEADER}"
        )
    for text in columns.values():
        if (last := text[-1].as_py()) is not None:
            if len(lines) > 2 and _TOTAL.fullmatch(last) and pc.index(text, last).as_py() == len(lines) - 1:
                raise XaikitError(f"line {lines[-1]} is a row of totals ({last!r}); remove it")
            return


def refuse_missing_header(
    grid: Grid, cells: Mapping[str, pa.ChunkedArray], columns: Mapping[str, pd.Series]
) -> None:
    """The first row is data if it has numbers above the numbers, or else dates or recurring labels."""
    if grid.header_line is None:
        return
    hint = _NO_HEADER
    if grid.separator == BLANKS and grid.header_line > 1:
        hint = f"put quotes around names and cells of several words, or {hint}"
    written = dict(zip(column_names(grid.header), map(str.strip, grid.header), strict=True))
    above = [written[name] for name, values in columns.items() if values.dtype.kind in "iuf"]
    if above := [text for text in above if text and not is_gap(text)]:
        try:
            numbers = [float(re.sub("[$€£¥%]", "", text).replace(",", ".")) for text in above]
        except ValueError:
            return
        if not _are_names(numbers):
            raise XaikitError(f"line {grid.header_line} holds numbers where column names belong; {hint}")
        return
    dated = [written[name] for name, values in columns.items() if values.dtype.kind == "M"]
    recur = len(cells) > 1 and all(pc.index(text, written[name]).as_py() >= 0 for name, text in cells.items())
    if recur or (dated and date_readings(pd.Series(dated, dtype="string"))):
        raise XaikitError(f"line {grid.header_line} holds values where column names belong; {hint}")


def _are_names(numbers: list[float]) -> bool:
    """Numbers name columns only where they count up, as years or positions do."""
    positions = len(numbers) > 10 or numbers == list(range(len(numbers)))
    years = all(number in range(1800, 2200) for number in numbers)
    return all(a < b for a, b in pairwise(numbers)) and (positions or years)
