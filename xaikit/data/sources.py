"""From what the user gave as data to a labelled table."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.core.options import dataset_name, split_options
from xaikit.data.images.annotations import ImageSet
from xaikit.data.tables.schema import as_frame
from xaikit.data.tables.table import Table, Task
from xaikit.plugins.registry import Registry

UNNAMED = "table"
"""The stored name of data from memory. Reports put it in other words."""


@dataclass(frozen=True)
class Source:
    """Rows as they came, before any column is left out or any guess is made."""

    name: str
    frame: pd.DataFrame
    target: str | None = None
    task: Task | None = None
    named: bool = True
    """If false, the rows came as an array or without a header, and the names of the columns are made up."""
    registered: Table | None = None
    """The data set as its plugin gave it, while nothing about it is overridden."""
    raw: Callable[[], pd.DataFrame] | None = None
    """For a file: gives the rows and columns of `frame` as pandas reads them, with nothing cleaned."""
    own_index: pd.Index | None = None
    """The user's index, where `frame` has another because theirs repeats. It may date the rows."""

    @classmethod
    def of(cls, table: Table) -> "Source":
        frame = table.X.assign(**{table.target: table.y})
        return cls(table.name, frame, table.target, table.task, registered=table)

    def table(self, drop: Sequence[str] = (), keep: Sequence[str] = ()) -> Table:
        if self.registered is not None and not drop and not keep:
            return self.registered
        if self.target is None:
            raise XaikitError(
                f"name the column to predict with --target (or pass y): one of {listed(self.frame.columns)}"
            )
        return Table.of(
            self.frame,
            self.target,
            name=self.name,
            task=self.task,
            drop=drop,
            keep=keep,
            own_index=self.own_index,
        )


def load_dataset(
    dataset: str | Path,
    registry: Registry,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    **options: Any,
) -> Table:
    """A registered table by name, or a file by path. The options are those of `open_dataset`."""
    source = open_dataset(dataset, registry, drop=drop, **options)
    if not isinstance(source, Source):
        raise XaikitError(f"{dataset} holds images, and a table is needed; compare and train take images")
    return source.table(drop, keep)


def open_dataset(
    dataset: str | Path | Table,
    registry: Registry,
    *,
    target: str | None = None,
    task: Task | None = None,
    data_dir: Path | None = None,
    drop: Sequence[str] = (),
    header: bool = True,
    decimal: str | None = None,
) -> Source | ImageSet | Path:
    if isinstance(dataset, Table):
        return _of_registered(dataset, dataset.name, target, task, drop)
    path, (name, settings) = Path(dataset).expanduser(), split_options(str(dataset))
    if path.is_dir() and dataset not in registry.names("dataset"):
        if target or task or drop:
            raise XaikitError(f"{dataset} is a folder of images, so it takes no --target, --task or --drop")
        return path
    has_options = settings and name.casefold() in map(str.casefold, registry.names("dataset"))
    if not has_options and (path.is_file() or path.suffix or len(path.parts) > 1):
        from xaikit.data.tables.reader import read_raw, read_table

        frame = read_table(path, as_text=drop, header=header, decimal=decimal)
        return Source(
            dataset_name(path), frame, target, task, named=header, raw=partial(read_raw, path, header=header)
        )
    return _of_registered(_registered(str(dataset), registry, data_dir), dataset, target, task, drop)


def _registered(request: str, registry: Registry, data_dir: Path | None) -> Table | ImageSet:
    """Options, as in "synthetic:noise=0.5", are the keyword arguments of the data set's function."""
    name, settings = split_options(request)
    load, options = registry.load("dataset", name), {}
    known = list(signature(load).parameters)[1:] if settings else []
    for option, text in settings:
        if option not in known:
            raise unknown_name(f"{name} option", option, known)
        options[option] = text
        with suppress(ValueError):
            options[option] = json.loads(text)
    return load(data_dir, **options)


def _of_registered(
    table: Table | ImageSet, name: Any, target: str | None, task: Task | None, drop: Sequence[str]
) -> Source | ImageSet:
    if not isinstance(table, Table):
        if target or task or drop:
            raise XaikitError(f"{name} is no table, so it takes no --target, --task or --drop")
        return table
    source = Source.of(table)
    return (
        replace(source, target=target or table.target, task=task, registered=None)
        if target or task
        else source
    )


def from_memory(X: Any, y: Any, *, target: str | None, task: Task | None) -> Source:
    """A DataFrame or an array, with its labels in `y`, in its column `target`, or nowhere."""
    frame = as_frame(X)
    own_index = None if frame.index.is_unique else frame.index
    if own_index is not None:
        frame = frame.reset_index(drop=True)
    if y is not None:
        labels = pd.DataFrame(
            y if isinstance(y, list | pd.Series | pd.DataFrame | pd.Categorical) else np.atleast_1d(y)
        )
        if labels.shape != (len(frame), 1):
            raise XaikitError(f"y must hold one label for each of the {len(frame)} rows of X")
        own_name = labels.columns[0] if isinstance(labels.columns[0], str) else "y"
        # A target that was left in X is the target, not a feature.
        left_in = own_name in frame and frame[own_name].equals(labels.iloc[:, 0].set_axis(frame.index))
        target = own_name if left_in else unused_name(target or own_name, frame)
        frame[target] = labels.iloc[:, 0].array
    return Source(UNNAMED, frame, target, task, named=hasattr(X, "columns"), own_index=own_index)


def unused_name(name: str, frame: pd.DataFrame) -> str:
    return unused_name(f"{name}_", frame) if name in frame.columns else name
