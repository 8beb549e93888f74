"""The case for a user's model, their rows and their background rows."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.core.progress import Progress
from xaikit.data.tables.table import Table, Task
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.invariant import verify
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.adapters.rows import Rows
from xaikit.models.adapters.user_model import wrap
from xaikit.models.request import OutputRequest


def table_case(
    model: Any,
    rows: Any,
    background: Any,
    request: OutputRequest,
    *,
    seed: int,
    jobs: int | None,
    progress: Progress,
    also: Sequence[Any] = (),
    warn: bool = True,
) -> tuple[Case, pd.DataFrame]:
    """The case, and its rows as a DataFrame. What was assumed about the model is raised as warnings.

    `also` holds further tables, in the background's columns, whose values the case must be able to hold.
    """
    if background is None:
        raise XaikitError("a table needs background rows, such as background=X_train[:100]")
    known, asked = Rows.of(background), Rows.of(rows)
    if known.shown.empty or asked.shown.empty:
        raise XaikitError("the rows and the background must each hold at least one row")
    widths = asked.shown.shape[1], known.shown.shape[1]
    if not (known.named and asked.named) and widths[0] != widths[1]:
        raise XaikitError(f"the rows have {widths[0]} columns, and the background {widths[1]}")
    asked = asked.in_columns(list(known.shown.columns), named=known.named)
    predictor = predictor_of(load_model(Path(model)) if names_a_file(model) else model)
    tables = [known, asked, *map(Rows.of, also)]
    black_box, adapter = wrap(predictor, tables, request)
    schema = adapter.feed.schema
    for own_rows in tables:
        black_box = verify(black_box, schema, own_rows)
    encoded, known_encoded = (schema.encode(adapter.feed.shown(one)) for one in (asked, known))
    for note in black_box.notes if warn else ():
        warnings.warn(note, stacklevel=3)
    task: Task = "classification" if black_box.classes else "regression"
    case = Case(
        black_box,
        encoded,
        outputs_to_explain(black_box, encoded, request.label),
        known_encoded,
        schema.names,
        schema.discrete,
        seed,
        Table(
            "background",
            adapter.feed.shown(known),
            black_box.predict(known_encoded),
            "prediction",
            task,
            schema,
            labelled=False,
        ),
        jobs=jobs,
        progress=progress,
    )
    return case, asked.shown
