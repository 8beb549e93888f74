"""Builds the `Case` that a comparison would, for tests of single metrics."""

import numpy as np

from xaikit.core.interface import Case
from xaikit.data.tables.schema import Schema, as_frame
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.structure import with_structure


def make_case(model, rows, background, seed=0):
    schema = Schema.of(as_frame(np.vstack([background, rows])))
    predict = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
    black_box = with_structure(
        BlackBox("test", predict, tuple(getattr(model, "classes_", ())), model), background
    )
    return Case(
        black_box, rows, outputs_to_explain(black_box, rows), background, schema.names, schema.discrete, seed
    )


def without_seconds(result):
    for explanation in result.data["explanations"].values():
        del explanation["seconds"]
    return result.data
