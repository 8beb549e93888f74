"""`xaikit.explain_file`: the attributions of every row of a file, written as they are computed."""

import json
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from threading import local
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from xaikit import __version__
from xaikit.core.errors import XaikitError, listed
from xaikit.core.files import check_writable, replacing, without_formulas
from xaikit.core.interface import Explainer, Explanation, Scale
from xaikit.core.progress import Progress, silent
from xaikit.core.runs import run_explainer
from xaikit.core.threads import cores, within_jobs
from xaikit.data.chunks import SAMPLED_ROWS, Chunks, TableFile, table_file
from xaikit.data.sources import Source
from xaikit.data.tables.reader import PARQUET
from xaikit.data.tables.table import find_column
from xaikit.modalities.table.case import table_case
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import columns_read
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.request import PREDICTED, OutputRequest
from xaikit.pipeline.arguments import check_numbers, names_in
from xaikit.pipeline.cluster import check_version, dask_client
from xaikit.pipeline.resolve import explainers_for
from xaikit.plugins.registry import Registry

CHUNK_ROWS = 1 << 14
CHUNK_CELLS = 1 << 20
MOST_CHUNKS_AT_ONCE = 8
"""Further cores work inside the chunks, so that memory does not grow with them."""
MOST_BACKGROUND_ROWS = 100_000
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


@dataclass(frozen=True)
class _Job:
    """All that a worker needs besides its chunk."""

    model: Any
    explainer: Explainer
    request: OutputRequest
    chunks: Chunks
    background: Source
    id_column: str | None
    seed: int

    def run(self, table: pa.Table, places: np.ndarray, jobs: int, progress: Progress = silent) -> "_Part":
        """Each chunk is checked against the model anew, so a value that only it brings is read rightly."""
        rows = self.chunks.source(table, places)
        case, _ = table_case(
            self.model,
            rows,
            self.background,
            self.request,
            seed=self.seed,
            jobs=jobs,
            progress=progress,
            warn=False,
        )
        explanation = run_explainer(self.explainer, case)
        columns: dict[str, Any] = _value_columns(explanation)
        leading: list[tuple[str, Any]] = [("row", places + 1)]
        if self.id_column is not None:
            leading.append((self.id_column, table[self.id_column]))
        if explanation.explained_class is not None:
            leading.append(("class", explanation.explained_class))
        # In another unit, the values would not add up from it.
        if explanation.base is not None and explanation.unit == "contribution":
            leading.append(("base", explanation.base))
        # The features keep their names, so another column gives way.
        first: dict[str, Any] = {}
        for name, values in leading:
            first[_unused(name, first | columns)] = values
        meaning, label = explanation.meaning(), self.request.label
        # The rows of one chunk may all happen to have one class.
        if case.model.classes and (label == PREDICTED or (label is None and len(case.model.classes) > 2)):
            meaning = f"{meaning.partition(' of ')[0]} of the predicted class"
        return _Part(pa.table(first | columns), meaning, explanation.method, explanation.notes)


@dataclass(frozen=True)
class _Part:
    table: pa.Table
    meaning: str
    method: str
    notes: tuple[str, ...]


@within_jobs
def explain_file(
    model: Any,
    data: str | Path,
    out: str | Path,
    *,
    explainer: Any = "shap",
    background: int | str | Path = 100,
    id_column: str | None = None,
    drop: str | Sequence[str] = (),
    header: bool = True,
    decimal: str | None = None,
    output: Scale = "probability",
    explained_class: Any = None,
    explained_target: int | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ExplainedFile:
    """Explain every row of a table file, in memory that does not grow with its length.

    Parameters
    ----------
    model
        A fitted model, a function, or a model file.
    data
        A table file. If the model knows its columns' names, the others are not read.
    out
        A .parquet or .csv file. It gets a line for each row: `row`, counted from 1, the explained `class`
        of a classifier, the `base` value, and a column for each feature. It is written whole or not at all.
    background
        A number of rows to draw from `data`, or a file of them.
    id_column
        A column to copy into the output as it is written.
    drop
        Columns that are no input, such as the target. Only a model that knows no names needs this.
    header, decimal
        Whether the files have a header row; and the decimal mark, where it is in doubt.
    explainer, output, explained_class, explained_target, seed, jobs, progress
        As in `explain`.
    scheduler
        A Dask scheduler's address, or a client. Its workers need xaikit, but not the files.
    overwrite
        Whether to replace an `out` that exists.

    Returns
    -------
    ExplainedFile
        The `path`, the number of `rows`, the values' `meaning` and `method`, and any `notes`.

    Examples
    --------
    >>> xaikit.explain_file(model, "customers.csv", "reasons.parquet", output="log-odds").rows
    """
    drawn = None if isinstance(background, str | Path) else background
    check_numbers(seed, jobs=jobs, background=drawn)
    if (drawn or 0) > MOST_BACKGROUND_ROWS:
        raise XaikitError(f"the background may have at most {MOST_BACKGROUND_ROWS:,} rows")
    data, out = Path(data).expanduser(), Path(out).expanduser()
    inputs = [Path(one).expanduser() for one in (data, background, model) if isinstance(one, str | Path)]
    _check_out(out, inputs, overwrite=overwrite)
    (chosen,) = explainers_for([explainer], Registry.installed()).values()
    request = OutputRequest(output, explained_class, explained_target)
    if isinstance(model, str | Path):
        if not names_a_file(model):
            raise XaikitError(f"explain needs a fitted model's file, such as model.json, not {model!r}")
        model = load_model(Path(model).expanduser())
    with ExitStack() as stack:
        file = stack.enter_context(table_file(data, header=header, decimal=decimal))
        id_column = id_column and find_column(file.names, id_column, "id column")
        columns, levels = _model_inputs(
            model, file, [find_column(file.names, name, "column") for name in names_in(drop)], id_column
        )
        chunks = Chunks.of(file, columns, levels, drawn or SAMPLED_ROWS, seed, progress)
        against = chunks.sampled_rows()
        if drawn is None:
            other = stack.enter_context(
                table_file(Path(str(background)).expanduser(), header=header, decimal=decimal)
            )
            against = _whole(other, columns, levels, progress).sampled_rows()
        # The files' own cells stay here, since a job may travel.
        light = replace(chunks, file=replace(file, whole=None))
        job = _Job(model, chosen, request, light, against, id_column, seed)
        width = len(columns) ** (2 if getattr(chosen, "interactions", False) else 1)
        size = max(min(CHUNK_ROWS, CHUNK_CELLS // width), 1)
        tables = chunks.tables(size, [id_column] if id_column else [])
        # Threads leave the filters as they were only if someone outside them puts those back.
        stack.enter_context(warnings.catch_warnings())
        if scheduler is None:
            parts = _on_this_machine(job, tables, -(-chunks.count // size), jobs or cores(), progress, stack)
        else:
            parts = _on_cluster(job, tables, stack.enter_context(dask_client(scheduler)))
        return _write(parts, out, chunks.count, progress)


def _check_out(out: Path, inputs: list[Path], *, overwrite: bool) -> None:
    if out.suffix.lower() not in (*PARQUET, ".csv"):
        raise XaikitError(f"cannot write {out}: its name must end in .parquet or .csv")
    check_writable(out)
    if out.exists() and any(one.exists() and out.samefile(one) for one in inputs):
        raise XaikitError(f"this would overwrite {out}, which is an input; choose another --out")
    if out.is_file() and out.stat().st_size and not overwrite:
        raise XaikitError(f"{out} exists; choose another --out, or replace it with --force (overwrite=True)")


def _model_inputs(
    model: Any, file: TableFile, dropped: list[str], id_column: str | None
) -> tuple[list[str], dict[str, Sequence[Any]]]:
    """The columns that the model reads, and the known values of those that are categories."""
    predictor = predictor_of(model)
    by_name = file.named and bool(predictor.inputs.columns)
    offered = [name for name in file.names if name not in dropped and (by_name or name != id_column)]
    if not offered:
        raise XaikitError(f"no column of {file.path} is left to explain")
    columns = columns_read(predictor, offered, by_name=file.named)
    return columns, {columns[place]: known for place, known in predictor.inputs.levels.items()}


def _whole(
    file: TableFile, columns: list[str], levels: dict[str, Sequence[Any]], progress: Progress
) -> Chunks:
    if missing := [name for name in columns if name not in file.names]:
        raise XaikitError(f"the background {file.path} lacks these columns: {listed(missing)}")
    chunks = Chunks.of(file, columns, levels, MOST_BACKGROUND_ROWS, 0, progress)
    if chunks.count > MOST_BACKGROUND_ROWS:
        raise XaikitError(
            f"the background may have at most {MOST_BACKGROUND_ROWS:,} rows; 100 are usually enough"
        )
    return chunks


def _on_this_machine(
    job: _Job, tables: Iterable[Any], count: int, jobs: int, progress: Progress, stack: ExitStack
) -> Iterator[_Part]:
    # A model may not be safe in threads, so each has a copy. A function cannot be copied.
    threads = min(jobs, count, MOST_CHUNKS_AT_ONCE) if hasattr(job.model, "predict") else 1
    try:
        spare = [replace(job, model=deepcopy(job.model)) for _ in range(threads - 1)]
    except Exception:  # a user's model may refuse to be copied in any way
        spare = []
    if not spare:
        return (job.run(table, places, jobs, progress if count == 1 else silent) for table, places in tables)
    copies, own, share = [job, *spare], local(), -(-jobs // threads)
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(own, "job", copies.pop()))
    stack.callback(pool.shutdown, cancel_futures=True)
    return _in_order(lambda chunk: pool.submit(lambda: own.job.run(*chunk, share)), tables, threads + 1)


def _on_cluster(job: _Job, tables: Iterable[Any], client: Any) -> Iterator[_Part]:
    # As a task's result, the job is sent once, and is made again if its worker is lost.
    shared = client.submit(_arrived, job, __version__, pure=False)
    ahead = 2 * max(sum(client.nthreads().values()), 1)
    return _in_order(lambda chunk: client.submit(_run_remotely, shared, *chunk, pure=False), tables, ahead)


def _arrived(job: _Job, version: str) -> _Job:
    check_version(version)
    return job


def _run_remotely(job: _Job, table: pa.Table, places: np.ndarray) -> _Part:
    return replace(job, model=deepcopy(job.model)).run(table, places, 1)


def _in_order(submit: Callable[[Any], Any], chunks: Iterable[Any], ahead: int) -> Iterator[_Part]:
    """The results, with no more than `ahead` chunks read and not yet handed on."""
    futures: deque[Any] = deque()
    for chunk in chunks:
        futures.append(submit(chunk))
        if len(futures) >= ahead:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


def _write(parts: Iterator[_Part], out: Path, count: int, progress: Progress) -> ExplainedFile:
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


def _value_columns(explanation: Explanation) -> dict[str, np.ndarray]:
    """With interactions, a column "a × b" follows for each pair, with both halves of its effect."""
    names, pairs = explanation.features, explanation.interactions
    columns = dict(zip(names, explanation.values.T, strict=True))
    for i, j in () if pairs is None else zip(*np.triu_indices(len(names), 1), strict=True):
        columns[_unused(f"{names[i]} × {names[j]}", columns)] = 2 * pairs[:, i, j]  # type: ignore[index]
    return columns


def _unused(name: str, taken: dict[str, Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _safe_for_spreadsheets(table: pa.Table) -> pa.Table:
    def safe(column: pa.ChunkedArray) -> Any:
        kind = getattr(column.type, "value_type", column.type)
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
            return column
        return pa.array(without_formulas(column.cast(pa.string()).to_pandas()), pa.string())

    return pa.table(list(map(safe, table.columns)), without_formulas(pd.Series(table.column_names)).tolist())
