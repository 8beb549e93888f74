"""Wraps a user's model, a stock model or a white box as a `BlackBox` on the encoded matrix."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning

from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Scale
from xaikit.core.progress import Progress
from xaikit.core.threads import cores, slices
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table, Task
from xaikit.models.adapters.inputs import columns_read, feeds
from xaikit.models.adapters.libraries import predictor_of
from xaikit.models.adapters.outputs import read_outputs
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.pipelines import with_encoded_structure
from xaikit.models.compiled.structure import PROBED_ROWS, sklearn_kind, with_structure
from xaikit.models.request import OutputRequest
from xaikit.models.scales import like_scores, log_odds
from xaikit.plugins.registry import Registry

if TYPE_CHECKING:
    from xaikit.whitebox import WhiteBox

SMALL_TABLE = 20_000  # cells
TREES_FOR_A_CORE = 5
WHITE_BOX_CELLS = 1 << 18  # a formula's many passes over a batch then stay in the processor's cache


def train_stock(
    name: str, training: Table, progress: Progress, *, registry: Registry, seed: int, jobs: int | None
) -> BlackBox:
    make = registry.load("model", name)
    # scikit-learn refuses some labels, such as 0.5, so it gets their codes.
    classes, codes = (
        np.unique(training.y, return_inverse=True) if training.task == "classification" else ((), None)
    )
    matrix = training.schema.encode(training.X)
    try:
        with warnings.catch_warnings():
            # The held-out score says how good the model is.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator = make(training.schema, training.task, seed)
            if type(estimator).__name__.startswith("HistGradientBoosting"):
                # It fails on a column of nothing but gaps, and ignores a constant one.
                matrix[:, np.isnan(matrix).all(axis=0)] = 0
            _fit(estimator, matrix, training.y if codes is None else codes, jobs or cores(), progress)
    except Exception as error:
        raise XaikitError(f"the model {name!r} failed to train: {describe(error)}") from error
    if training.task == "classification":
        model = BlackBox(name, estimator.predict_proba, tuple(np.asarray(classes).tolist()), estimator)
        if hasattr(estimator, "decision_function"):
            model = replace(
                model, scores=lambda rows: estimator.decision_function(rows).reshape(len(rows), -1)
            )
    else:
        model = BlackBox(name, estimator.predict, source=estimator)
    return with_structure(model, matrix)


def _fit(estimator: Any, matrix: np.ndarray, y: np.ndarray, jobs: int, progress: Progress) -> None:
    is_large, is_forest = matrix.size > SMALL_TABLE, sklearn_kind(estimator).startswith("RandomForest")
    # Only the fit is threaded: threads would add up a forest's predictions in any order.
    with parallel_config(backend="threading", n_jobs=jobs) if is_large else nullcontext():
        if not (is_large and is_forest) or estimator.oob_score or estimator.class_weight:
            estimator.fit(matrix, y)
            return
        # Grown a few trees at a time it is the same forest, and progress can be shown.
        trees = estimator.n_estimators
        for piece in slices(trees, TREES_FOR_A_CORE * jobs):
            estimator.set_params(n_estimators=piece.stop, warm_start=piece.start > 0).fit(matrix, y)
            progress("training the black box", piece.stop / trees)
        estimator.set_params(warm_start=False)


def wrap(
    model: Any,
    schema: Schema,
    sample: np.ndarray,
    *,
    given_frame: bool,
    labels: pd.Series | None = None,
    task: Task | None = None,
    request: OutputRequest = OutputRequest(),  # noqa: B008
) -> BlackBox:
    """A user's fitted model or function, fed the kind of table that it was made for.

    `labels`, where known, are those of the whole table, starting with the rows of `sample`.
    """
    predictor, sample = predictor_of(model), sample[:PROBED_ROWS]
    failures = []
    for feed in feeds(predictor, schema, given_frame=given_frame):
        try:
            raw = np.array(predictor.call(feed(sample)))
            break
        except Exception as error:
            failures.append(error)
    else:
        raise XaikitError(
            f"the model {predictor.name} failed to predict: {describe(failures[0])}"
        ) from failures[0]
    if raw.ndim not in (1, 2) or len(raw) != len(sample):
        raise XaikitError(f"the model {predictor.name} must give one prediction for each row, of one target")
    reading = read_outputs(predictor, raw.reshape(len(raw), -1), labels, task, request)

    def predict(matrix: np.ndarray) -> np.ndarray:
        return reading.convert(np.asarray(predictor.call(feed(matrix))).reshape(len(matrix), -1))

    ask = _once_for_each_row(predict) if schema.discrete.any() else predict

    def function(matrix: np.ndarray) -> np.ndarray:
        # The sample is asked for again at once, and a call to a forest takes longer than a row's SHAP.
        is_sample = np.array_equal(matrix, sample, equal_nan=True)
        return reading.convert(raw.reshape(len(raw), -1)) if is_sample else ask(matrix)

    black_box = BlackBox(predictor.name, function, reading.classes, predictor.source, notes=reading.notes)
    if reading.classes and (scores := predictor.call if reading.are_scores else predictor.scores):
        black_box = replace(
            black_box, scores=lambda matrix: np.asarray(scores(feed(matrix)), float).reshape(len(matrix), -1)
        )
    read = columns_read(predictor, schema.names, by_name=given_frame)
    if read == list(schema.names) and (direct := with_structure(black_box, sample)).structure is not None:
        return direct
    return with_encoded_structure(black_box, feed, [schema.names.index(name) for name in read], sample)


def _once_for_each_row(predict: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Swapping a category for the same one changes nothing, so an explainer's batch is full of copies."""

    def predict_distinct(matrix: np.ndarray) -> np.ndarray:
        hashes = np.zeros(len(matrix), dtype=np.uint64)
        for column in matrix.astype(float, copy=False).T:
            hashes = pd.util.hash_array((hashes + 1) ^ column.view(np.uint64))
        codes, distinct = pd.factorize(hashes)
        chosen = np.empty(len(distinct), dtype=np.intp)
        chosen[codes] = np.arange(len(matrix))
        return predict(matrix[chosen])[codes]

    return predict_distinct


def wrap_white_box(white_box: "WhiteBox", schema: Schema, classes: tuple[Any, ...], scale: Scale) -> BlackBox:
    """The white box with the black box's outputs, so that both are explained on one scale."""
    # A constant reads nothing, but still needs one column to count the rows by.
    reads = tuple(j for j, name in enumerate(schema.names) if name in white_box.inputs) or (0,)
    needed = Schema(tuple(schema.columns[j] for j in reads))
    # A class that the white box never met has probability zero.
    to_classes = np.array([[own == label for label in classes] for own in white_box.classes], dtype=float)

    def function(matrix: np.ndarray) -> np.ndarray:
        frame = needed.decode(matrix)
        if not classes:
            return white_box.predict(frame)
        probabilities = white_box.predict_proba(frame) @ to_classes
        if scale == "probability":
            return probabilities
        return log_odds(probabilities) if scale == "log-odds" else like_scores(probabilities)

    return BlackBox(
        "white box", function, classes, white_box, reads=reads, batch_cells=WHITE_BOX_CELLS, scale=scale
    )
