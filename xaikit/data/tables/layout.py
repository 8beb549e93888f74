"""Telling from a file's first lines how its cells are parted, and which row is the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median_high
from typing import Any

from xaikit.core.errors import XaikitError

HEAD_LINES = 60
BLANKS = " "
"""The separator of a table whose cells are parted by any run of spaces and tabs."""

_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")
Rows = Sequence[Sequence[str]]


def row_reader(lines: Iterable[str], separator: str, *, spaced: bool = True, strict: bool = False) -> Any:
    """A `csv.reader`. With `spaced`, the spaces after a separator are no part of the cell."""
    if separator == BLANKS:
        lines, spaced = (line.strip().replace("\t", " ") + "\n" for line in lines), True
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def find_separator(head: Sequence[str]) -> str:
    """The separator that splits the most lines alike.

    The sniffers of DuckDB and the standard library are thrown by a title, or by one cell such as "a;b;c".
    """

    def lines_alike(separator: str) -> int:
        widths = Counter(len(row) for row in row_reader(head, separator) if filled(row))
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        return alike if alike >= widths[1] / 2 else 0

    text = "".join(head)
    counts = {separator: lines_alike(separator) for separator in "\t;,|" if separator in text}
    best = max(counts, key=counts.__getitem__) if any(counts.values()) else None
    lines = [line for line in head if line.strip() and not line.startswith("#")]
    return BLANKS if lines and _parted_by_blanks(lines, best) else best or ","


def _parted_by_blanks(lines: Sequence[str], rival: str | None) -> bool:
    """Whether blanks part the cells, and do not merely stand inside those that `rival` parts."""
    if rival == "\t":
        lines = lines[header_row(list(row_reader(lines, rival))) :]
        is_ragged = len({len(row) for row in row_reader(lines, rival)}) > 1
        is_aligned = all(re.search(r"\S  +\S", line) for line in lines)
        return (is_ragged or is_aligned) and len({len(row) for row in row_reader(lines, BLANKS)}) == 1
    rows = list(row_reader(lines, BLANKS))
    width = median_high(map(len, rows))
    table = [row for row in rows if len(row) == width]
    if rival:
        words = (word for line in lines for word in re.sub(r'"[^"]*"', "", line).split())
        if any(rival in word and not _NUMBER.fullmatch(word) for word in words):
            return False
    # One column of phrases, such as "Ann Lee" or "5 kg" below "mass", is no table.
    if all(len(row) > 1 for row in rows):
        return width > 2 or any(_NUMBER.fullmatch(cell) for row in table for cell in row)
    return width > 2 and any(_NUMBER.fullmatch(cell) for cell in table[-1][1:-1]) and len(rows[1]) == width


def header_row(rows: Rows) -> int:
    """The first row that spans the table. Titles, notes and group names above it fill few cells."""
    if not any(map(filled, rows)):
        raise XaikitError(f"no table begins in the first {HEAD_LINES} rows")
    usual = median_high([filled(row) for row in rows if filled(row)])
    for number, (row, below) in enumerate(zip(rows, [*rows[1:], []], strict=True)):
        unnamed_index = filled(row) == usual - 1 > 0 and not row[0].strip()
        spans = filled(row) > usual / 2 and len(row) >= usual and filled(below)
        if filled(row) >= usual or unnamed_index or spans:
            return number
    raise AssertionError("some row is as full as the median row")


def find_header(rows: Rows, separator: str, all_quoted: bool) -> tuple[int, list[str]]:
    """The place of the header among a text file's first rows, and its names.

    `all_quoted` says that each of the rows begins with a quote.
    """
    if separator == BLANKS:
        # The words of a title or a comment would pass for names.
        width = usual_width(rows)
        start = next(place for place, row in enumerate(rows) if len(row) == width and not _is_comment(row))
    else:
        start = header_row(rows)
    if start and _looks_like_data(rows[start], rows[start + 1 :]):
        above = list(rows[start - 1])
        names = " ".join(above).removeprefix("#").split()
        if separator == BLANKS and _is_comment(above) and len(names) == len(rows[start]):
            return start - 1, names  # as numpy.savetxt writes it
        if 1 < len(above) == len(rows[start]) - 1 and _have_row_names(rows[start:], all_quoted):
            return start - 1, ["", *above]  # as R's write.table writes it
    return start, list(rows[start])


def first_data_row(rows: Rows, separator: str) -> int:
    """Where a table without a header begins. Only comments, and lines of one cell, are passed over."""
    least = min(usual_width(rows), 2)
    is_passed = (len(row) < least or (separator == BLANKS and _is_comment(row)) for row in rows)
    return next(place for place, passed in enumerate(is_passed) if not passed)


def usual_width(rows: Rows) -> int:
    widths = [len(row) for row in rows if filled(row) and not _is_comment(row)]
    return median_high(widths or [len(row) for row in rows if filled(row)] or [1])


def _have_row_names(rows: Rows, all_quoted: bool) -> bool:
    """Whether the first cells count the rows, or are quoted and all different."""
    firsts = [row[0].strip() for row in rows if row]
    counts = [[str(number) for number in range(first, first + len(firsts))] for first in (0, 1)]
    return firsts in counts or (all_quoted and len(set(firsts)) == len(firsts))


def _is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith("#")


def _looks_like_data(row: Sequence[str], below: Rows) -> bool:
    """Whether the row has numbers, in at least half of the places where the next row has them."""
    own, next_one = (
        {place for place, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())}
        for cells in (row, below[0] if below else row)
    )
    return bool(own) and 2 * len(own & next_one) >= len(next_one)
