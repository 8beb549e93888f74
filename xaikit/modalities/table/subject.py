"""What a comparison is about: a table, and a stock model to train on it or the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.core.progress import Progress
from xaikit.data.sources import Source, unused_name
from xaikit.data.tables.table import Table, find_column, without
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import columns_read, schema_for
from xaikit.models.adapters.invariant import verify
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.adapters.wrap import train_stock, wrap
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
    check: Callable[[BlackBox, pd.DataFrame], BlackBox] = lambda model, _: model
    """Verifies a user's model on some rows of `table.X`, as the user gave them: see `verify`."""


def subject_of(
    model: Any,
    source: Source,
    registry: Registry,
    request: OutputRequest,
    *,
    given: Any,
    drop: Sequence[str],
    keep: Sequence[str],
    seed: int,
    jobs: int | None,
) -> Subject:
    """`given` is the user's own X, untouched, where the source came from memory."""
    if names_a_file(model):
        model = load_model(Path(model).expanduser())
    elif model is None or isinstance(model, str):

        def train(training: Table, progress: Progress) -> BlackBox:
            name = model or DEFAULT_MODEL
            trained = train_stock(name, training, progress, registry=registry, seed=seed, jobs=jobs)
            return on_scale(trained, request.scale, training.schema.encode(training.X.iloc[:PROBED_ROWS]))

        return Subject(source.table(drop, keep), train, True)
    table, black_box = _around(predictor_of(model), source, request, drop, keep)
    return Subject(table, lambda *_: black_box, False, lambda model, rows: verify(model, table.schema, rows))


def _around(
    predictor: Predictor, source: Source, request: OutputRequest, drop: Sequence[str], keep: Sequence[str]
) -> tuple[Table, BlackBox]:
    """The table cut to the columns that a fitted model reads. Its predictions stand in for missing labels."""
    frame = source.frame
    if frame.empty:
        raise XaikitError(f"{source.name} has no rows")
    target = None if source.target is None else find_column(frame, source.target, "target")
    X = without(frame if target is None else frame.drop(columns=target), drop)
    read = columns_read(predictor, list(X.columns), by_name=source.named)
    if not source.named and predictor.columns:
        read = list(predictor.columns)
        X = X.set_axis(read, axis=1)
    unread = X.columns.difference(read, sort=False)
    X = X.drop(columns=unread)

    schema = schema_for(predictor, X, by_name=source.named)
    # Shuffled, because a table's first rows often hold one class only.
    order = np.random.default_rng(0).permutation(len(X))
    sample = schema.encode(X.iloc[order[:PROBED_ROWS]])
    black_box = wrap(
        predictor,
        schema,
        sample,
        given_frame=source.named,
        labels=None if target is None else frame[target].iloc[order],
        task=source.task,
        request=request,
    )
    black_box = on_scale(black_box, request.scale, sample)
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
    return replace(table, notes=(*notes, *table.notes), labelled=target is not None), black_box
