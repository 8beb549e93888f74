"""`xaikit.explain`: one explainer on the rows that the user picks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.extras import require_torch
from xaikit.core.interface import Case, Explanation
from xaikit.core.progress import Progress, silent
from xaikit.data.images.pixels import are_images
from xaikit.data.tables.schema import as_frame
from xaikit.data.tables.table import Table, Task
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.adapters.inputs import schema_for
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.adapters.wrap import wrap
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.lineup import line_up
from xaikit.pipeline.trials import run
from xaikit.plugins.registry import Registry


def explain(
    model: Any,
    rows: Any,
    *,
    explainer: Any = "shap",
    background: Any = None,
    regions: int | None = None,
    explained_class: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Explain each row's value, or the probability of its predicted class or of `explained_class`.

    Every row of `background` is used, so SHAP's time grows with it. `ge` learns its white box from
    the model's predictions on the background.

    With a torch model, `rows` may be images: a batch as the model takes it, or files for a TENet or a
    timm model. Their features are `regions` superpixels, hidden behind the background's median colour.

        xaikit.explain(model, X_test[:5], explainer="lime", background=X_train).values
    """
    check_numbers(seed, regions=regions, jobs=jobs)
    (chosen,) = line_up([explainer], Registry.installed()).values()
    if are_images(rows):
        require_torch("work on images")
        from xaikit.modalities.image.case import ImageSetting
        from xaikit.modalities.image.flow import explain_images

        setting = ImageSetting(explained_class, regions, seed, jobs, progress)
        return explain_images(model, rows, background, chosen, setting)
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
    black_box = wrap(predictor, schema, known_encoded, given_frame=named)
    task: Task = "classification" if black_box.classes else "regression"
    training = Table("background", known, black_box.predict(known_encoded), "prediction", task, schema)
    outputs = outputs_to_explain(black_box, encoded, explained_class)
    case = Case(
        black_box,
        encoded,
        outputs,
        known_encoded,
        schema.names,
        schema.discrete,
        seed,
        training,
        None,
        jobs,
        progress,
    )
    return replace(run(chosen, case), rows=asked[list(schema.names)])
