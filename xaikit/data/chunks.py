"""Reading a table file some rows at a time, so that its length does not matter.

A first pass settles each column's type for the whole file, as pandas would, and draws a sample of its rows.
So no cell's reading depends on the chunk that it falls in. Every row is kept, even an empty one.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from xaikit.core.errors import XaikitError
from xaikit.core.progress import Progress
from xaikit.data.sources import Source
from xaikit.data.tables import limits, reader
from xaikit.data.tables.archives import unpacked
from xaikit.data.tables.cells import Dialect, as_labels, typed
from xaikit.data.tables.grid import Grid, text_layout
from xaikit.data.tables.layout import BLANKS

BLOCK_BYTES = 1 << 20
STREAMED_FROM_BYTES = 1 << 24
SAMPLED_ROWS = 100
_GAPS_TO_PANDAS = pa.array([*pyarrow.csv.ConvertOptions().null_values, "None", "<NA>"])
_TYPES = (pa.int64(), pa.float64(), pa.bool_(), pa.string())


@dataclass(frozen=True)
class TableFile:
    """An unpacked file. Its batches hold Parquet's own types, or else text."""

    path: Path
    plain: Path
    names: list[str]
    named: bool
    dialect: Dialect
    skipped_lines: int = 0
    written_names: Sequence[str] = ()
    whole: pa.Table | None = None
    """The cells of a kind of file that cannot be read in parts, such as a workbook."""

    @property
    def is_typed(self) -> bool:
        return self.plain.suffix.lower() in reader.PARQUET

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        with reader.naming_errors(self.path):
            if self.whole is not None:
                yield self.whole.select(columns)
            elif self.is_typed:
                with pyarrow.parquet.ParquetFile(
                    self.plain, buffer_size=BLOCK_BYTES, pre_buffer=False
                ) as file:
                    stored = dict(zip(self.names, _stored_names(file), strict=True))
                    wanted, size = [stored[name] for name in columns], BLOCK_BYTES // len(columns)
                    for batch in file.iter_batches(size, columns=wanted, use_threads=False):
                        yield pa.Table.from_batches([batch]).select(wanted).rename_columns(columns)
            else:
                text = pyarrow.csv.open_csv(
                    self.plain,
                    pyarrow.csv.ReadOptions(
                        use_threads=False,
                        block_size=BLOCK_BYTES,
                        skip_rows=self.skipped_lines,
                        column_names=self.names,
                    ),
                    pyarrow.csv.ParseOptions(delimiter=self.dialect.separator, newlines_in_values=True),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(columns, pa.string()), include_columns=list(columns)
                    ),
                )
                with text:
                    yield from (pa.Table.from_batches([batch]) for batch in text)


@contextmanager
def table_file(path: Path, *, header: bool = True, decimal: str | None = None) -> Iterator[TableFile]:
    with ExitStack() as stack:
        with reader.naming_errors(path):
            file = _described(path, stack.enter_context(unpacked(path)), header, decimal)
        yield file


def _described(path: Path, plain: Path, header: bool, decimal: str | None) -> TableFile:
    if (suffix := plain.suffix.lower()) in reader.PARQUET:
        with plain.open("rb") as stream:
            names = reader.column_names(_stored_names(pyarrow.parquet.ParquetFile(stream)))
        limits.check_size(0, len(names))
        return TableFile(path, plain, names, True, Dialect())
    if suffix not in (*reader.WORKBOOKS, ".arff"):
        written, skip, separator = text_layout(plain, header)
        # A small file goes through the usual reader, which also takes irregular lines.
        if separator != BLANKS and plain.stat().st_size > STREAMED_FROM_BYTES:
            dialect = reader.dialect_of(separator, decimal)
            return TableFile(path, plain, reader.column_names(written), header, dialect, skip, written)
    grid = reader.grid_of(plain, header, blank_lines=False)
    names, dialect = reader.column_names(grid.header), reader.dialect_of(grid.separator, decimal)
    whole = pa.table(grid.columns, names)
    return TableFile(path, plain, names, header, dialect, grid.header_line or 0, grid.header, whole)


def _stored_names(file: pyarrow.parquet.ParquetFile) -> list[str]:
    return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


@dataclass(frozen=True)
class Chunks:
    """Some columns of a file that has been through the first pass."""

    file: TableFile
    types: Mapping[str, pa.DataType]
    levels: Mapping[str, Sequence[Any]]
    """The columns that a model reads as categories, with the values that it knows."""
    count: int
    sample: pa.Table
    sample_places: np.ndarray = field(repr=False)

    @classmethod
    def of(
        cls,
        file: TableFile,
        columns: Sequence[str],
        levels: Mapping[str, Sequence[Any]],
        sampled: int,
        seed: int,
        progress: Progress,
    ) -> "Chunks":
        """The sample holds `sampled` rows, or all of a shorter file, in the file's order."""
        random, count = np.random.default_rng(seed), 0
        possible = {name: list(_TYPES) for name in columns}
        sample, keys, places = None, np.empty(0), np.empty(0, np.int64)
        for batch in file.batches(columns):
            progress(f"reading {file.path.name}", 0.0)
            for name in () if file.is_typed else columns:
                possible[name] = _types_that_fit(batch[name], possible[name])
            # Each row draws a key, and those with the lowest so far are kept.
            keys, places = (
                np.append(keys, random.random(len(batch))),
                np.append(places, count + np.arange(len(batch))),
            )
            kept, count = np.sort(np.argsort(keys)[:sampled]), count + len(batch)
            sample = (batch if sample is None else pa.concat_tables([sample, batch])).take(kept)
            keys, places = keys[kept], places[kept]
        if sample is None or not count:
            raise XaikitError(f"cannot read {file.path}: the table has no rows")
        return cls(file, {name: types[0] for name, types in possible.items()}, levels, count, sample, places)

    def sampled_rows(self) -> Source:
        """They also show whether the file's first line was a row, and not a header."""
        file, source = self.file, self.source(self.sample, self.sample_places)
        if file.named and file.skipped_lines:
            header = Grid(
                list(file.written_names), file.skipped_lines, [], np.empty(0), file.dialect.separator
            )
            with reader.naming_errors(file.path):
                cells = {name: self.sample[name] for name in self.types}
                reader.refuse_missing_header(header, cells, dict(source.frame.items()))
        return source

    def tables(self, size: int, also: Sequence[str] = ()) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """The rows, `size` at a time, with their places in the file. `also` names further columns."""
        waiting, first = list[pa.Table](), 0
        for batch in self.file.batches(list(dict.fromkeys([*self.types, *also]))):
            waiting.append(batch)
            while sum(map(len, waiting)) >= (wanted := min(size, self.count - first)) > 0:
                table = pa.concat_tables(waiting)
                yield table.slice(0, wanted), first + np.arange(wanted)
                waiting, first = [table.slice(wanted)], first + wanted
        if first != self.count or any(len(table) for table in waiting):
            raise XaikitError(f"{self.file.path} changed while it was being read")

    def source(self, table: pa.Table, places: np.ndarray) -> Source:
        """Rows from `tables`, or the sample: both as pandas reads them, and cleaned. They count from 1."""
        with reader.naming_errors(self.file.path):
            if self.file.is_typed:
                raw = table.select(list(self.types)).to_pandas(ignore_metadata=True)
                cleaned = {name: reader.stored_column(name, table[name]) for name in self.types}
            else:
                raw = pd.DataFrame({name: _as_type(table[name], kind) for name, kind in self.types.items()})
                texts = [name for name, kind in self.types.items() if kind == pa.string()]
                cleaned = dict(raw.items()) | {
                    name: self._cleaned(name, table[name], places) for name in texts
                }
        frame = pd.DataFrame(cleaned).set_axis(places + 1)
        return Source(self.file.path.name, frame, named=self.file.named, raw=raw.set_axis(frame.index).copy)

    def _cleaned(self, name: str, text: pa.ChunkedArray, places: np.ndarray) -> pd.Series:
        """Text that stands for numbers or dates is read beside the sample, which must then read the same."""
        text, sample = reader.stripped(text), reader.stripped(self.sample[name][:SAMPLED_ROWS])
        if name in self.levels:
            return as_labels(text, [level for level in self.levels[name] if isinstance(level, str)])
        lines = np.append(self.sample_places[:SAMPLED_ROWS], places) + self.file.skipped_lines + 1
        usual = typed({name: sample}, lines, self.file.dialect)[name]
        if usual.dtype.kind not in "iufM":
            return as_labels(text, ())
        both = typed(
            {name: pa.chunked_array([*sample.chunks, *text.chunks], text.type)}, lines, self.file.dialect
        )[name]
        if both.dtype.kind not in "iufM":
            return as_labels(text, ())
        if both[: len(usual)].dropna().tolist() != usual.dropna().tolist():
            raise XaikitError(
                f"column {name!r} is written in another way in rows {places[0] + 1:,} to {places[-1] + 1:,} "
                "than elsewhere; write it in one way, or pass --decimal if that is the doubt"
            )
        return both[len(usual) :].reset_index(drop=True)


def _types_that_fit(text: pa.ChunkedArray, types: list[pa.DataType]) -> list[pa.DataType]:
    """Of `types`, those that could hold these cells. An integer cannot be a gap."""
    if types == [pa.string()]:
        return types
    cells, fitting = _without_gaps(text), [pa.string()]
    with suppress(pa.ArrowInvalid):
        _numbers(cells, pa.float64())
        fitting.append(pa.float64())
        if pa.int64() in types and not cells.null_count:
            _numbers(cells, pa.int64())
            fitting.append(pa.int64())
    if (
        pa.bool_() in types
        and pc.all(
            pc.is_in(pc.utf8_lower(cells.drop_null()), pa.array(["true", "false"])), min_count=0
        ).as_py()
    ):
        fitting.append(pa.bool_())
    return [kind for kind in types if kind in fitting]


def _without_gaps(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return reader.with_gaps(text, pc.is_in(text, _GAPS_TO_PANDAS))


def _numbers(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        return cells.cast(kind)
    return pc.utf8_trim_whitespace(cells).cast(kind)


def _as_type(text: pa.ChunkedArray, kind: pa.DataType) -> pd.Series:
    cells = _without_gaps(text)
    if kind in (pa.int64(), pa.float64()):
        return _numbers(cells, kind).to_pandas()
    values = (pc.equal(pc.utf8_lower(cells), "true") if kind == pa.bool_() else cells).to_pandas()
    # Arrow writes a gap among objects as None, and pandas as NaN.
    return values.where(values.notna(), np.nan) if cells.null_count else values
