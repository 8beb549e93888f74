"""Writes explained chunks to Parquet or CSV, whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from xaikit import __version__
from xaikit.core.errors import XaikitError
from xaikit.core.files import check_writable, replacing, without_formulas
from xaikit.core.progress import Progress
from xaikit.data.tables.reader import PARQUET
from xaikit.pipeline.streaming.jobs import Part

MOST_NOTES = 20


@dataclass(frozen=True)
class ExplainedFile:
    """What `explain_file` has written."""

    path: Path
    rows: int
    meaning: str
    """What the numbers are, as in "contributions to the probability of yes"."""
    method: str
    notes: tuple[str, ...]
    """What was assumed about the model, or found odd in its input."""


def check_out(out: Path, inputs: list[Path], *, overwrite: bool) -> None:
    if out.suffix.lower() not in (*PARQUET, ".csv"):
        raise XaikitError(f"cannot write {out}: its name must end in .parquet or .csv")
    check_writable(out)
    if out.exists() and any(one.exists() and out.samefile(one) for one in inputs):
        raise XaikitError(f"this would overwrite {out}, which is an input; choose another --out")
    if out.is_file() and out.stat().st_size and not overwrite:
        raise XaikitError(f"{out} exists; choose another --out, or replace it with --force (overwrite=True)")


def write_parts(parts: Iterator[Part], out: Path, count: int, progress: Progress) -> ExplainedFile:
    is_parquet, done, notes = out.suffix.lower() in PARQUET, 0, dict[str, None]()
    with replacing(out) as scratch, ExitStack() as stack:
        for part in parts:
            table = part.table if is_parquet else _safe_for_spreadsheets(part.table)
            if not done:
                first, schema = part, table.schema
                # Attributions hardly ever repeat, so a dictionary of them only costs time.
                writer = stack.enter_context(
                    pyarrow.parquet.ParquetWriter(scratch, schema, use_dictionary=False)
                    if is_parquet
                    else pyarrow.csv.CSVWriter(str(scratch), schema)
                )
            if part.meaning != first.meaning:
                raise XaikitError(
                    f"the first rows have {first.meaning}, but later ones {part.meaning}; name the class"
                )
            writer.write_table(table.cast(schema))
            done += len(table)
            notes |= dict.fromkeys(part.notes if len(notes) < MOST_NOTES else ())
            progress("explaining", done / count)
        if is_parquet:
            about = {
                "version": __version__,
                "meaning": first.meaning,
                "method": first.method,
                "notes": [*notes],
            }
            writer.add_key_value_metadata({"xaikit": json.dumps(about)})
    return ExplainedFile(out, done, first.meaning, first.method, tuple(notes))


def _safe_for_spreadsheets(table: pa.Table) -> pa.Table:
    def safe(column: pa.ChunkedArray) -> Any:
        kind = getattr(column.type, "value_type", column.type)
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            return column
        return pa.array(without_formulas(column.cast(pa.string()).to_pandas()), pa.string())

    return pa.table(list(map(safe, table.columns)), without_formulas(pd.Series(table.column_names)).tolist())
