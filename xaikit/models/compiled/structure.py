"""Recognises the models that have a compiled form."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xaikit.models.black_box import SINGLE_ROUNDING, BlackBox
from xaikit.models.compiled import boosters, catboost, forest, network
from xaikit.models.compiled.forest import Forest
from xaikit.models.compiled.network import Network
from xaikit.models.encoder import Encoder
from xaikit.models.routes import Route
from xaikit.models.units import Rescaled

PROBED_ROWS = 500

_READERS: dict[str, Callable[[Any], Forest | Network | None]] = {
    f"{family}{task}": reader
    for family, reader in {
        "DecisionTree": forest.from_averaged,
        "RandomForest": forest.from_averaged,
        "ExtraTrees": forest.from_averaged,
        "GradientBoosting": forest.from_gradient_boosting,
        "HistGradientBoosting": forest.from_histogram_boosting,
        "MLP": network.from_mlp,
    }.items()
    for task in ("Classifier", "Regressor")
} | dict.fromkeys(
    [
        "LinearRegression",
        "LogisticRegression",
        "LogisticRegressionCV",
        "Ridge",
        "RidgeCV",
        "Lasso",
        "ElasticNet",
    ],
    network.from_linear,
)
BOOSTERS = {"xgboost": boosters.from_xgboost, "lightgbm": boosters.from_lightgbm}


def with_structure(model: BlackBox, sample: np.ndarray, *, single_precision: bool = False) -> BlackBox:
    """The model with its compiled form attached, if it has one that reproduces its outputs on `sample`."""
    sample = sample[:PROBED_ROWS]
    # The readers use private attributes. If a release moves them, the plain route is slower but right.
    with suppress(AttributeError, LookupError, ValueError):
        structure = compiled_form(model.source)
        is_direct = getattr(structure, "flagged_inputs", None) is None and not own_encoder(model.source)
        if structure and is_direct and input_count(model.source) == sample.shape[1]:
            compiled = replace(
                model, structure=in_single_precision(structure) if single_precision else structure
            )
            if reproduces(compiled, sample, model(sample)):
                return compiled
    return model


def in_single_precision(structure: Forest | Network) -> Forest | Network:
    """The form of a model that is given float32, in which a network then also adds up."""
    return replace(structure, tolerance=SINGLE_ROUNDING) if isinstance(structure, Network) else structure


def reproduces(model: BlackBox, rows: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the model's compiled form gives the largest of each row's `expected` outputs."""
    if model.structure is None:
        return False
    everything = Route.through(np.ones((1, rows.shape[1])))
    found = model.structure.walk(rows[:, None], rows[:1], everything, expected.argmax(axis=1))[:, 0, 0]
    return np.abs(found - expected.max(axis=1)).max() <= model.structure.tolerance * np.abs(expected).max()


def input_count(model: Any) -> int:
    first = model[0] if sklearn_kind(model) == "Pipeline" else model
    if isinstance(first, Encoder):
        return len(first.schema.columns)
    if type(first).__name__ == "Booster":
        return first.num_features() if library_of(first) == "xgboost" else first.num_feature()
    # A CatBoost model from a file has lost its count.
    return len(first.feature_names_) if library_of(first) == "catboost" else first.n_features_in_


def own_encoder(model: Any) -> list[Any]:
    """The step, if any, in which histogram boosting numbers its categories and puts them first."""
    step = getattr(model, "_preprocessor", None) if sklearn_kind(model) else None
    return [] if step is None else [step]


def library_of(model: Any) -> str:
    """The library of an object's own class. A subclass may predict differently, so it has its maker's."""
    return type(model).__module__.partition(".")[0]


def sklearn_kind(model: Any) -> str:
    return type(model).__name__ if library_of(model) == "sklearn" else ""


def compiled_form(model: Any) -> Forest | Network | None:
    if library_of(model) in BOOSTERS:
        return BOOSTERS[library_of(model)](model)
    if library_of(model) == "catboost":
        return catboost.from_catboost(model)
    if isinstance(model, Rescaled):
        trees = compiled_form(model.estimator)
        return trees.in_table_units(model.inputs, model.target) if isinstance(trees, Forest) else None
    kind = sklearn_kind(model)
    if kind == "Pipeline":
        *steps, last = (step for _, step in model.steps)
        structure = compiled_form(last)
        for step in reversed(steps):
            structure = _preceded_by(step, structure) if isinstance(structure, Network) else None
        return structure
    if kind == "TransformedTargetRegressor" and sklearn_kind(model.transformer_) == "StandardScaler":
        inner, (scale, shift) = compiled_form(model.regressor_), _affine(model.transformer_)
        return inner.rescaled(1 / scale[0], -shift[0] / scale[0]) if isinstance(inner, Network) else None
    if kind not in _READERS or (not hasattr(model, "classes_") and _has_several_targets(model)):
        return None
    return _READERS[kind](model)


def _has_several_targets(model: Any) -> bool:
    return getattr(model, "n_outputs_", 1) > 1 or len(np.atleast_2d(getattr(model, "coef_", 0))) > 1


def _preceded_by(step: Any, inner: Network) -> Network | None:
    if isinstance(step, Encoder):
        return replace(inner, cells=step.cells)
    return inner.after(*_affine(step)) if sklearn_kind(step) == "StandardScaler" else None


def _affine(scaler: Any) -> tuple[np.ndarray, np.ndarray]:
    scale = 1 / scaler.scale_ if scaler.with_std else np.ones(scaler.n_features_in_)
    return scale, -scaler.mean_ * scale if scaler.with_mean else np.zeros_like(scale)
