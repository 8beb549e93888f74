"""`xaikit.explain_file`: the attributions of every row of a file, written as they are computed."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, listed
from xaikit.core.interface import Scale
from xaikit.core.progress import Progress, silent
from xaikit.core.threads import cores, within_jobs
from xaikit.data.chunks import SAMPLED_ROWS, Chunks, TableFile, table_file
from xaikit.data.tables.table import find_column
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import columns_read
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.request import OutputRequest
from xaikit.pipeline.arguments import check_numbers, names_in
from xaikit.pipeline.cluster import dask_client
from xaikit.pipeline.resolve import explainers_for
from xaikit.pipeline.streaming.jobs import Job, on_cluster, on_this_machine
from xaikit.pipeline.streaming.writing import ExplainedFile, check_out, write_parts
from xaikit.plugins.registry import Registry

CHUNK_ROWS = 1 << 14
CHUNK_CELLS = 1 << 20
MOST_BACKGROUND_ROWS = 100_000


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
    check_out(out, inputs, overwrite=overwrite)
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
        job = Job(model, chosen, request, light, against, id_column, seed)
        width = len(columns) ** (2 if getattr(chosen, "interactions", False) else 1)
        size = max(min(CHUNK_ROWS, CHUNK_CELLS // width), 1)
        tables = chunks.tables(size, [id_column] if id_column else [])
        # Threads leave the filters as they were only if someone outside them puts those back.
        stack.enter_context(warnings.catch_warnings())
        if scheduler is None:
            parts = on_this_machine(job, tables, -(-chunks.count // size), jobs or cores(), progress, stack)
        else:
            parts = on_cluster(job, tables, stack.enter_context(dask_client(scheduler)))
        return write_parts(parts, out, chunks.count, progress)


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
