"""Finding the table in a text file or a workbook: its header, and the cells below it as text."""

import csv
import re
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
from xaikit.data.tables.layout import (
    HEAD_LINES,
    filled,
    find_header,
    find_separator,
    first_data_row,
    header_row,
    row_reader,
    usual_width,
)

BLOCK_BYTES = 1 << 22
_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Grid:
    header: list[str]
    header_line: int | None
    """None if the names were not taken from a row of the file."""
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    """Where each row stands in the file, for messages."""
    separator: str = ""
    sheet: str | None = None
    label_columns: frozenset[int] = frozenset()
    """The places of the columns that the file itself declares to be categories."""


def text_grid(path: Path, header: bool = True, *, blank_lines: bool = True) -> Grid:
    """With `blank_lines`, a line with nothing on it may come as an empty row, which is quicker to read."""
    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    names, skip, separator = text_layout(path, header)
    lines_in_all, has_quotes, spaced = _survey(path, separator)
    count = lines_in_all - skip
    limits.check_size(count, len(names))
    # Arrow is many times faster, but knows neither line numbers nor spaces before a quote.
    table = None if spaced else _regular_cells(path, separator, skip, len(names), has_quotes, blank_lines)
    if table is None or table.num_rows < count:
        with path.open(encoding="utf-8-sig") as file:
            below = _whole_rows(islice(file, skip, None), separator, skip, len(names), spaced)
            table, lines = in_columns(below, len(names))
    else:
        lines = np.arange(table.num_rows) + skip + 1
    return Grid(names, skip if header else None, table.columns, lines, separator)


def text_layout(path: Path, header: bool) -> tuple[list[str], int, str]:
    """The columns' names, the number of lines above the first row, and the separator."""
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(file, HEAD_LINES))
    if not any(line.strip() for line in head):
        raise XaikitError("the file is empty")
    limits.check_size(0, max(line.count(mark) for line in head[:1] for mark in ",;\t"))
    separator = find_separator(head)
    reader = row_reader(head, separator)
    rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    if header:
        start, names = find_header(rows, separator, all(line.startswith('"') for line in head))
        width = median_high([len(row) for row in rows[start + 1 :] if filled(row)] or [len(names)])
        width = max(width, max(i + 1 for i, name in enumerate(names) if name.strip()))
        names, skip = [*names, *[""] * width][:width], last_lines[start]
    else:
        names, skip = _numbered(usual_width(rows)), (0, *last_lines)[first_data_row(rows, separator)]
    return names, skip, separator


def workbook_grid(path: Path, header: bool = True) -> Grid:
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        sheet = _data_sheet(book)
        limits.check_size(sheet.height, sheet.width)
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    start = header_row(rows[:HEAD_LINES])
    if header:
        names, skip = rows[start], start + 1
    else:
        names, skip = _numbered(len(rows[0])), next(place for place, row in enumerate(rows) if filled(row))
    columns = [pa.chunked_array([cells[skip:]], pa.string()) for cells in zip(*rows, strict=True)]
    return Grid(names, skip if header else None, columns, np.arange(skip, len(rows)) + 1, sheet=sheet.name)


def in_columns(rows: Iterator[tuple[int, Sequence[str | None]]], width: int) -> tuple[pa.Table, np.ndarray]:
    """From pairs of a line's number and its cells, to the columns and all the numbers."""
    schema = pa.schema((str(number), pa.string()) for number in range(width))
    batches, lines = [], []
    while batch := list(islice(rows, _BATCH_CELLS // width)):
        lines += [line for line, _ in batch]
        limits.check_size(len(lines), width)
        batches.append(pa.record_batch(list(zip(*(row for _, row in batch), strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema), np.array(lines)


def _numbered(width: int) -> list[str]:
    """The names that an array's columns get too."""
    return [f"x{number}" for number in range(width)]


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


def _survey(path: Path, separator: str) -> tuple[int, bool, bool]:
    """The number of lines, whether there is any quote, and whether a space stands before an opening one."""
    count, has_quotes, spaced, block = 0, False, False, b""
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if b'"' in block:
                has_quotes = True
                spaced = spaced or (b' "' in block and _opens_after_space(block, separator))
    return count + (not block.endswith(b"\n")), has_quotes, spaced


def _opens_after_space(block: bytes, separator: str) -> bool:
    return separator != " " and re.search(re.escape(separator.encode()) + b' +"', block) is not None


def _regular_cells(
    path: Path, separator: str, skip: int, width: int, has_quotes: bool, blank_lines: bool
) -> pa.Table | None:
    """None unless every line below the header is one whole row."""
    names = [str(number) for number in range(width)]
    try:
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=not blank_lines
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None


def _whole_rows(
    text: Iterable[str], separator: str, skip: int, width: int, spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = row_reader(text, separator, spaced=spaced, strict=True)
    line = after_last_row = skip + 1
    try:
        for row in reader:
            if len(row) == width:
                if width == 1:  # in a single column, a blank line between rows is an empty cell
                    yield from ((blank, [""]) for blank in range(after_last_row, line))
                yield line, row
                after_last_row = skip + reader.line_num + 1
            elif filled(row):
                shown = separator.join(row)[:60]
                raise XaikitError(f"line {line} has {len(row)} of the table's {width} columns: {shown!r}")
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise XaikitError(f"line {line} has a quote that is not closed where its cell ends") from error
