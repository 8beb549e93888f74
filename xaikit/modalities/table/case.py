"""The case for a user's model, their rows and their background rows."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.core.progress import Progress
from xaikit.data.tables.schema import as_frame
from xaikit.data.tables.table import Table, Task
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import schema_for
from xaikit.models.adapters.invariant import verify
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.adapters.wrap import wrap
from xaikit.models.request import OutputRequest
from xaikit.models.scales import on_scale


def table_case(
    model: Any,
    rows: Any,
    background: Any,
    request: OutputRequest,
    *,
    seed: int,
    jobs: int | None,
    progress: Progress,
) -> tuple[Case, pd.DataFrame]:
    """The case, and its rows as a DataFrame. What was assumed about the model is raised as warnings."""
    if background is None:
        raise XaikitError("a table needs background rows, such as background=X_train[:100]")
    known, asked = as_frame(background), as_frame(rows)
    if not (hasattr(rows, "columns") or isinstance(rows, pd.Series)) or not hasattr(background, "columns"):
        if asked.shape[1] != known.shape[1]:
            raise XaikitError(f"the rows have {asked.shape[1]} columns, and the background {known.shape[1]}")
        asked = asked.set_axis(known.columns, axis=1)
    if known.empty or asked.empty:
        raise XaikitError("the rows and the background must each hold at least one row")
    # Both together, so that a category which only the rows have keeps its value.
    together = pd.concat([known, asked[known.columns.intersection(asked.columns)]])
    predictor = predictor_of(load_model(Path(model)) if names_a_file(model) else model)
    named = hasattr(background, "columns")
    schema = schema_for(predictor, together, by_name=named)
    encoded, known_encoded = schema.encode(asked), schema.encode(known)
    black_box = wrap(predictor, schema, known_encoded, given_frame=named, request=request)
    black_box = on_scale(black_box, request.scale, known_encoded)
    for own_rows in (asked, known):
        black_box = verify(black_box, schema, own_rows)
    for note in black_box.notes:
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
        Table("background", known, black_box.predict(known_encoded), "prediction", task, schema),
        jobs=jobs,
        progress=progress,
    )
    return case, asked[list(schema.names)]
