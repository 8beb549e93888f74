"""Finding the table in a text file or a workbook: its header, and the cells below it as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineSheet, CalamineWorkbook

from xaikit.core.errors import XaikitError
from xaikit.data.tables import limits

BLOCK_BYTES = 1 << 22
_HEAD_LINES = 60
_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Grid:
    header: list[str]
    header_line: int
    columns: list[pa.ChunkedArray]
    lines: np.ndarray  # where each row stands in the file, for messages
    separator: str = ""
    sheet: str | None = None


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
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    skip = [reader.line_num for _ in reader][start]
    lines_in_all, has_quotes, spaced = _survey(path, separator)
    count = lines_in_all - skip
    limits.check_size(count, width)
    # Arrow is many times faster, but knows neither line numbers nor spaces before a quote.
    table = None if spaced else _regular_cells(path, separator, skip, width, has_quotes)
    if table is None or table.num_rows < count:
        table, lines = _cells_line_by_line(path, separator, skip, width, spaced)
    else:
        lines = np.arange(table.num_rows) + skip + 1
    return Grid([*rows[start], *[""] * width][:width], skip, table.columns, lines, separator)


def workbook_grid(path: Path) -> Grid:
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        sheet = _data_sheet(book)
        limits.check_size(sheet.height, sheet.width)
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    start = _header_row(rows[:_HEAD_LINES])
    columns = [pa.chunked_array([cells[1:]], pa.string()) for cells in zip(*rows[start:], strict=True)]
    return Grid(rows[start], start + 1, columns, np.arange(start + 1, len(rows)) + 1, sheet=sheet.name)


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

    text = "".join(head)
    counts = {separator: lines_alike(separator) for separator in "\t;,|" if separator in text}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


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


def _survey(path: Path, separator: str) -> tuple[int, bool, bool]:
    """The number of lines, whether there is any quote, and whether a space stands before an opening one."""
    count, has_quotes, spaced, block = 0, False, False, b""
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if b'"' in block:
                has_quotes = True
                spaced |= re.search(re.escape(separator.encode()) + b' +"', block) is not None
    return count + (not block.endswith(b"\n")), has_quotes, spaced


def _regular_cells(path: Path, separator: str, skip: int, width: int, has_quotes: bool) -> pa.Table | None:
    """None unless every line below the header is one whole row."""
    names = [str(number) for number in range(width)]
    try:
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None


def _cells_line_by_line(
    path: Path, separator: str, skip: int, width: int, spaced: bool
) -> tuple[pa.Table, np.ndarray]:
    """The cells, and the line on which each row starts."""
    schema = pa.schema((str(number), pa.string()) for number in range(width))
    batches, lines = [], []
    with path.open(encoding="utf-8-sig") as file:
        rows = _whole_rows(islice(file, skip, None), separator, skip, width, spaced)
        while batch := list(islice(rows, _BATCH_CELLS // width)):
            lines += [line for line, _ in batch]
            batches.append(pa.record_batch(list(zip(*(row for _, row in batch), strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema), np.array(lines)


def _whole_rows(
    text: Iterable[str], separator: str, skip: int, width: int, spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader, line = csv.reader(text, delimiter=separator, skipinitialspace=spaced, strict=True), skip + 1
    try:
        for row in reader:
            if len(row) == width:
                yield line, row
            elif _filled(row):
                shown = separator.join(row)[:60]
                raise XaikitError(f"line {line} has {len(row)} of the table's {width} columns: {shown!r}")
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise XaikitError(f"line {line} has a quote that is not closed where its cell ends") from error
