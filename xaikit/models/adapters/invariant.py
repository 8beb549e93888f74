"""Checks that the black box is the user's own model, before anything is explained."""

from typing import Any

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.data.tables.schema import Schema, as_frame
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.structure import reproduces


def verify(model: BlackBox, schema: Schema, rows: Any) -> BlackBox:
    """The black box, once its outputs on the user's own `rows` are known to be right.

    Use the one that is returned: it has no compiled form if that fails on these rows.
    """
    matrix = schema.encode(as_frame(rows))
    outputs = model(matrix)
    if not np.allclose(outputs, model.evaluate(matrix[::-1])[::-1], atol=1e-5):
        raise XaikitError(f"the model {model.name} gives different answers for the same rows")
    return model if model.structure is None or reproduces(model, matrix, outputs) else model.uncompiled()
