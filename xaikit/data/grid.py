"""Finding the table in a text file or a workbook: its header, and the cells below it as text."""

import csv
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineSheet, CalamineWorkbook

from xaikit.data import limits
from xaikit.errors import XaikitError

_HEAD_LINES = 60


@dataclass(frozen=True)
class Grid:
    header: list[str]
    header_line: int
    columns: list[pa.ChunkedArray]
    lines: np.ndarray  # where each row stands in the file, for messages
    separator: str = ""


def text_grid(path: Path) -> Grid:
    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(file, _HEAD_LINES))
    if not any(line.strip() for line in head):
        raise XaikitError("the file is empty")
    limits.check_size(0, max(line.count(mark) for line in head[:1] for mark in ",;\t"))
    separator = _separator(head)
    rows = _split(head, separator)
    start = _header_row(rows)
    width = median_high([len(row) for row in rows[start + 1 :] if _filled(row)] or [len(rows[start])])
    width = max(width, max(i + 1 for i, name in enumerate(rows[start]) if name.strip()))
    limits.check_size(_count_lines(path) - start - 1, width)
    columns, lines = _cells(path, separator, start + 1, width)
    return Grid([*rows[start], *[""] * width][:width], start + 1, columns, lines, separator)


def workbook_grid(path: Path) -> Grid:
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        sheet = _data_sheet(book)
        limits.check_size(sheet.height, sheet.width)
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    start = _header_row(rows[:_HEAD_LINES])
    columns = [pa.chunked_array([cells[1:]], pa.string()) for cells in zip(*rows[start:], strict=True)]
    return Grid(rows[start], start + 1, columns, np.arange(start + 1, len(rows)) + 1)


def _data_sheet(book: CalamineWorkbook) -> CalamineSheet:
    """The first sheet with a table. A single column or row counts as notes when a table follows."""
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    first = next((sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1), largest)
    if first is not largest:
        raise XaikitError(
            f"sheets {first.name!r} and {largest.name!r} both hold a table; save one on its own"
        )
    return first


def _cell_text(cell: object) -> str:
    # Workbooks store every number as a float.
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _split(head: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(head, delimiter=separator, skipinitialspace=True))


def _separator(head: list[str]) -> str:
    """The separator that splits the most lines alike.

    The sniffers of DuckDB and the standard library are thrown by a title, or by one cell such as "a;b;c".
    """

    def lines_alike(separator: str) -> int:
        widths = Counter(len(row) for row in _split(head, separator) if _filled(row))
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        return alike if alike >= widths[1] / 2 else 0

    best = max("\t;,|", key=lines_alike)
    return best if lines_alike(best) else ","


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that spans the table. Titles, notes and group names above it fill few cells."""
    if not any(map(_filled, rows)):
        raise XaikitError(f"no header in the first {_HEAD_LINES} rows")
    usual = median_high([_filled(row) for row in rows if _filled(row)])
    for number, (row, below) in enumerate(zip(rows, [*rows[1:], []], strict=True)):
        unnamed_index = _filled(row) == usual - 1 > 0 and not row[0].strip()
        spans = _filled(row) > usual / 2 and len(row) >= usual and _filled(below)
        if _filled(row) >= usual or unnamed_index or spans:
            return number
    raise AssertionError("some row is as full as the median row")


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 20), b"")
        return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) for block in blocks)


def _parse(path: Path, separator: str, width: int, on_ragged: Callable[..., str] | None = None) -> pa.Table:
    names = [str(number) for number in range(width)]
    return pyarrow.csv.read_csv(
        path,
        # Only a single thread can tell `on_ragged` the line's number.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=on_ragged is None, block_size=1 << 23),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _cells(path: Path, separator: str, skip: int, width: int) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns below the first `skip` lines, and each row's line number."""
    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def sort_out(row: pyarrow.csv.InvalidRow) -> str:
        if row.number <= skip or not row.text.replace(separator, "").strip():
            blank.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = _parse(path, separator, width)
    except pa.ArrowInvalid as error:
        if "invalid UTF8" in str(error):
            raise UnicodeError from error
        try:
            table = _parse(path, separator, width, sort_out)
        except pa.ArrowInvalid:
            for row in ragged:
                problem = f"has {row.actual_columns} of the table's {width} columns"
                raise XaikitError(f"line {row.number} {problem}: {row.text[:60]!r}") from error
            raise
    lines = np.delete(np.arange(table.num_rows + len(blank)) + 1, np.array(blank, dtype=int) - 1)
    first = int(np.searchsorted(lines, skip, side="right"))
    return table.slice(first).columns, lines[first:]
