"""Wraps a user's model, a stock model or a white box as a `BlackBox` on the encoded matrix."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning

from xaikit.data.schema import Schema
from xaikit.data.table import Table
from xaikit.errors import XaikitError, describe
from xaikit.models.black_box import BlackBox
from xaikit.models.structure import with_structure
from xaikit.registry import Registry

if TYPE_CHECKING:
    from xaikit.whitebox import WhiteBox

SMALL_TABLE = 2000


def train_stock(name: str, training: Table, registry: Registry, seed: int, jobs: int | None) -> BlackBox:
    make = registry.load("model", name)
    matrix = training.schema.encode(training.X)
    try:
        with warnings.catch_warnings():
            # The held-out score says how good the model is.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator = make(training.schema, training.task, seed)
            # Only the fit is threaded: threads would add up a forest's predictions in any order.
            with parallel_config(
                backend="threading", n_jobs=(jobs or -1) if len(matrix) > SMALL_TABLE else 1
            ):
                estimator.fit(matrix, training.y)
    except Exception as error:
        raise XaikitError(f"the model {name!r} failed to train: {describe(error)}") from error
    if training.task == "classification":
        model = BlackBox(name, estimator.predict_proba, tuple(estimator.classes_.tolist()), estimator)
    else:
        model = BlackBox(name, estimator.predict, source=estimator)
    return with_structure(model, matrix)


def wrap(model: Any, schema: Schema, sample: np.ndarray, *, given_frame: bool) -> BlackBox:
    """A user's fitted estimator or function, fed the kind of table that it was made for."""
    if hasattr(model, "classes_") and not hasattr(model, "predict_proba"):
        raise XaikitError(f"{type(model).__name__} gives no probabilities, which the explainers need")
    call = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
    if not callable(call):
        raise XaikitError(f"{type(model).__name__} is no model: it has no predict method and is not callable")
    names = list(getattr(model, "feature_names_in_", ()))
    wants_frame = bool(names) or (given_frame and not hasattr(model, "n_features_in_"))
    numeric = all(column.categories is None for column in schema.columns)

    def function(matrix: np.ndarray) -> Any:
        if not wants_frame:
            return call(matrix if numeric else schema.restore(matrix).to_numpy())
        frame = schema.restore(matrix)
        if names and list(frame.columns) != names:
            frame = frame[names] if given_frame else frame.set_axis(names, axis=1)
        return call(frame)

    name = getattr(model, "__name__", type(model).__name__)
    try:
        width = np.asarray(function(sample[:2])).reshape(len(sample[:2]), -1).shape[1]
    except Exception as error:
        raise XaikitError(f"the model {name} failed to predict: {describe(error)}") from error
    classes = np.asarray(getattr(model, "classes_", range(width) if width > 1 else ())).tolist()
    return with_structure(BlackBox(name, function, tuple(classes), model), sample)


def wrap_white_box(white_box: "WhiteBox", schema: Schema, classes: tuple[Any, ...]) -> BlackBox:
    """The white box with the black box's outputs, so that both are explained on one scale."""
    # A constant reads nothing, but still needs one column to count the rows by.
    reads = tuple(j for j, name in enumerate(schema.names) if name in white_box.inputs) or (0,)
    needed = Schema(tuple(schema.columns[j] for j in reads))
    # A class that the white box never met has probability zero.
    to_classes = np.array([[own == label for label in classes] for own in white_box.classes], dtype=float)

    def function(matrix: np.ndarray) -> np.ndarray:
        frame = needed.decode(matrix)
        return white_box.predict_proba(frame) @ to_classes if classes else white_box.predict(frame)

    return BlackBox("white box", function, classes, white_box, reads=reads)
