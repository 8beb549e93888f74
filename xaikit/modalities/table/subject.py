"""What a comparison is about: a table, and a stock model to train on it or the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.core.progress import Progress
from xaikit.data.sources import Source, unused_name
from xaikit.data.tables.table import Table, find_column, without
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import columns_read
from xaikit.models.adapters.invariant import verify
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.adapters.rows import Rows
from xaikit.models.adapters.user_model import wrap
from xaikit.models.adapters.wrap import train_stock
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.structure import PROBED_ROWS
from xaikit.models.request import OutputRequest
from xaikit.models.scales import on_scale
from xaikit.plugins.registry import Registry

DEFAULT_MODEL = "random-forest"


@dataclass(frozen=True)
class Subject:
    table: Table
    make_model: Callable[[Table, Progress], BlackBox]
    """From the training rows to the black box. The user's own model ignores them."""
    is_stock: bool
    frame_of: Callable[[Any], pd.DataFrame]
    """Other rows of the user's, or the `Source` of a file, in the columns of `table.X`."""
    check: Callable[[BlackBox, pd.DataFrame], BlackBox] = lambda model, _: model
    """Verifies a user's model on some rows of `table.X`, as the user gave them: see `verify`."""


def subject_of(
    model: Any,
    source: Source,
    registry: Registry,
    request: OutputRequest,
    *,
    given: Any,
    also: Sequence[Any] = (),
    drop: Sequence[str],
    keep: Sequence[str],
    seed: int,
    jobs: int | None,
) -> Subject:
    """`given` is the user's own X, untouched, where the source came from memory.

    `also` holds any further rows that a user's model will be asked about, as `frame_of` takes them.
    """
    if names_a_file(model):
        model = load_model(Path(model).expanduser())
    elif model is None or isinstance(model, str):

        def train(training: Table, progress: Progress) -> BlackBox:
            name = model or DEFAULT_MODEL
            trained = train_stock(name, training, progress, registry=registry, seed=seed, jobs=jobs)
            return on_scale(trained, request.scale, training.schema.encode(training.X.iloc[:PROBED_ROWS]))

        table = source.table(drop, keep)
        names = table.schema.names
        return Subject(
            table, train, True, lambda rows: Rows.of(rows).in_columns(names, named=source.named).shown
        )
    return _around(predictor_of(model), source, given, also, request, drop, keep)


def _around(
    predictor: Predictor,
    source: Source,
    given: Any,
    also: Sequence[Any],
    request: OutputRequest,
    drop: Sequence[str],
    keep: Sequence[str],
) -> Subject:
    """The table cut to the columns that a fitted model reads. Its predictions stand in for missing labels."""
    frame = source.frame
    if frame.empty:
        raise XaikitError(f"{source.name} has no rows")
    target = None if source.target is None else find_column(frame, source.target, "target")
    offered = without(frame if target is None else frame.drop(columns=target), drop).columns
    read = columns_read(predictor, list(offered), by_name=source.named)
    unread = offered.difference(read, sort=False)
    own = Rows.of(source if given is None else given).select(offered.drop(unread))
    own = replace(own, shown=own.shown.set_axis(frame.index))
    if not own.named and predictor.inputs.columns:
        own = own.renamed(predictor.inputs.columns)
    others = [Rows.of(rows).in_columns(list(own.shown.columns), named=own.named) for rows in also]
    labels = None if target is None else frame[target]
    black_box, adapter = wrap(predictor, [own, *others], request, labels=labels, task=source.task)
    schema, X = adapter.feed.schema, adapter.feed.shown(own)
    notes = []
    if len(unread):
        notes.append(f"Left out because the model does not take them: {listed(unread)}.")
    if target is None:
        y = pd.Series(black_box.predict(schema.encode(X)), X.index, name=unused_name("prediction", X))
        notes.append("No labels were given, so the model's predictions stand in for them.")
        if y.nunique() == 1:
            raise XaikitError(f"the model predicts {y.iloc[0]} for every row; give the labels too")
    else:
        y = frame[target].rename(unused_name(target, X))
    table = Table.of(
        X.assign(**{str(y.name): y}),
        str(y.name),
        name=source.name,
        task="classification" if black_box.classes else "regression",
        keep=keep,
        schema=schema,
    )
    return Subject(
        replace(
            table,
            notes=(*notes, *table.notes),
            labelled=target is not None,
            law=None if source.registered is None else source.registered.law,
        ),
        lambda *_: black_box,
        is_stock=False,
        frame_of=lambda rows: adapter.feed.shown(adapter.aligned(rows)),
        check=lambda model, rows: verify(model, schema, own.take(frame.index.get_indexer(rows.index))),
    )
