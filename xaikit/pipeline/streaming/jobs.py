"""Explains a file's chunks, in threads or on a cluster, and hands the results on in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from threading import local
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from xaikit import __version__
from xaikit.core.interface import Explainer, Explanation
from xaikit.core.progress import Progress, silent
from xaikit.core.runs import run_explainer
from xaikit.data.chunks import Chunks
from xaikit.data.sources import Source
from xaikit.modalities.table.case import table_case
from xaikit.models.request import PREDICTED, OutputRequest
from xaikit.pipeline.cluster import check_version

MOST_CHUNKS_AT_ONCE = 8
"""Further cores work inside the chunks, so that memory does not grow with them."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides its chunk."""

    model: Any
    explainer: Explainer
    request: OutputRequest
    chunks: Chunks
    background: Source
    id_column: str | None
    seed: int

    def run(self, table: pa.Table, places: np.ndarray, jobs: int, progress: Progress = silent) -> "Part":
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
        return Part(pa.table(first | columns), meaning, explanation.method, explanation.notes)


@dataclass(frozen=True)
class Part:
    table: pa.Table
    meaning: str
    method: str
    notes: tuple[str, ...]


def on_this_machine(
    job: Job, tables: Iterable[Any], count: int, jobs: int, progress: Progress, stack: ExitStack
) -> Iterator[Part]:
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


def on_cluster(job: Job, tables: Iterable[Any], client: Any) -> Iterator[Part]:
    # As a task's result, the job is sent once, and is made again if its worker is lost.
    shared = client.submit(_arrived, job, __version__, pure=False)
    ahead = 2 * max(sum(client.nthreads().values()), 1)
    return _in_order(lambda chunk: client.submit(_run_remotely, shared, *chunk, pure=False), tables, ahead)


def _arrived(job: Job, version: str) -> Job:
    check_version(version)
    return job


def _run_remotely(job: Job, table: pa.Table, places: np.ndarray) -> Part:
    return replace(job, model=deepcopy(job.model)).run(table, places, 1)


def _in_order(submit: Callable[[Any], Any], chunks: Iterable[Any], ahead: int) -> Iterator[Part]:
    """The results, with no more than `ahead` chunks read and not yet handed on."""
    futures: deque[Any] = deque()
    for chunk in chunks:
        futures.append(submit(chunk))
        if len(futures) >= ahead:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


def _value_columns(explanation: Explanation) -> dict[str, np.ndarray]:
    """With interactions, a column "a × b" follows for each pair, with both halves of its effect."""
    names, pairs = explanation.features, explanation.interactions
    columns = dict(zip(names, explanation.values.T, strict=True))
    for i, j in () if pairs is None else zip(*np.triu_indices(len(names), 1), strict=True):
        columns[_unused(f"{names[i]} × {names[j]}", columns)] = 2 * pairs[:, i, j]  # type: ignore[index]
    return columns


def _unused(name: str, taken: dict[str, Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
