"""Wraps a stock model or a white box as a `BlackBox` on the encoded matrix."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import parallel_config
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning

from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Scale
from xaikit.core.progress import Progress
from xaikit.core.threads import cores, slices
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.structure import sklearn_kind, with_structure
from xaikit.models.scales import like_scores, log_odds
from xaikit.models.units import Rescaled, Units
from xaikit.plugins.registry import Registry

if TYPE_CHECKING:
    from xaikit.whitebox import WhiteBox

SMALL_TABLE = 20_000  # cells
TREES_FOR_A_CORE = 5
MOST_ROWS_TIMES_CLASSES = 250_000
"""A forest keeps a number for each node and class. Past this it gets larger leaves, and so fewer nodes."""
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_TREES = ("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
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
    notes: tuple[str, ...] = ()
    try:
        with warnings.catch_warnings():
            # The held-out score says how good the model is.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator = make(training.schema, training.task, seed)
            if type(estimator).__name__.startswith("HistGradientBoosting"):
                # It fails on a column of nothing but gaps, and ignores a constant one.
                matrix[:, np.isnan(matrix).all(axis=0)] = 0
            leaf = -(-len(matrix) * len(classes) // MOST_ROWS_TIMES_CLASSES)
            if sklearn_kind(estimator) in _FORESTS and leaf > estimator.min_samples_leaf >= 1:
                estimator.set_params(min_samples_leaf=leaf)
                notes = (f"To save memory with so many classes, each leaf holds at least {leaf} rows.",)
            y = training.y if codes is None else codes
            estimator = _fit_in_visible_units(estimator, matrix, y, jobs or cores(), progress)
    except Exception as error:
        raise XaikitError(f"the model {name!r} failed to train: {describe(error)}") from error
    if training.task == "regression":
        return with_structure(BlackBox(name, estimator.predict, source=estimator), matrix)
    labels = tuple(np.asarray(classes).tolist())
    model = BlackBox(name, estimator.predict_proba, labels, estimator, notes=notes)
    if hasattr(estimator, "decision_function"):
        model = replace(model, scores=lambda rows: estimator.decision_function(rows).reshape(len(rows), -1))
    return with_structure(model, matrix)


def _fit_in_visible_units(
    estimator: Any, matrix: np.ndarray, y: np.ndarray, jobs: int, progress: Progress
) -> Any:
    """The fitted estimator. Trees get other units where they would be blind in the table's."""
    if sklearn_kind(estimator).startswith(_TREES):
        # Histogram boosting bins its inputs in double precision.
        inputs = (
            Units.same(matrix.shape[1]) if sklearn_kind(estimator).startswith("Hist") else Units.of(matrix)
        )
        target = Units.of(y[:, None].astype(float)) if is_regressor(estimator) else Units.same(1)
        if not (inputs.change_nothing and target.change_nothing):
            _fit(
                estimator,
                inputs.apply(matrix),
                target.apply(y) if is_regressor(estimator) else y,
                jobs,
                progress,
            )
            return Rescaled(estimator, inputs, target)
    _fit(estimator, matrix, y, jobs, progress)
    return estimator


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
        "white box",
        function,
        classes,
        white_box,
        reads=reads,
        batch_cells=WHITE_BOX_CELLS,
        scale=scale,
        is_thread_safe=True,
    )
