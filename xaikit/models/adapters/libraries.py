"""Describes each library's models as a `Predictor`. A library is imported only for a model of its own."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.predictor import Gives, Predictor, level_key


def predictor_of(model: Any) -> Predictor:
    if isinstance(model, Predictor):
        return model
    if getattr(model, "__name__", None) == "predict_proba" and hasattr(model, "__self__"):
        model = model.__self__
    if isinstance(model, type):
        raise XaikitError(f"{model.__name__} is a class; pass a fitted model")
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "catboost" in libraries:
        return _catboost(model)
    if "xgboost" in libraries:
        return _xgboost(model)
    if "lightgbm" in libraries:
        return _lightgbm(model)
    if "torch" in libraries:
        return _torch(model)
    if hasattr(model, "predict_proba") or hasattr(model, "predict"):
        return _estimator(model)
    if callable(model):
        return Predictor(model, getattr(model, "__name__", type(model).__name__), model)
    raise XaikitError(f"{type(model).__name__} is no model: it has no predict method and is not callable")


def _estimator(model: Any) -> Predictor:
    """Anything with scikit-learn's methods."""
    name, is_sklearn = type(model).__name__, isinstance(model, BaseEstimator)
    if type(model).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.")):
        try:
            check_is_fitted(model)
        except NotFittedError as error:
            raise XaikitError(f"the model {name} is not fitted; xaikit never fits your model") from error
    classes = getattr(model, "classes_", range(len(getattr(model, "cluster_centers_", ()))))
    if any(np.ndim(label) for label in classes):
        raise XaikitError(f"the model {name} predicts several targets; pass a function that picks one")
    gives: Gives
    if hasattr(model, "predict_proba"):
        call, gives = model.predict_proba, "probabilities"
    elif len(classes) and hasattr(model, "decision_function") and not _votes_in_pairs(model):
        call, gives = model.decision_function, "scores"
    elif is_sklearn and is_outlier_detector(model):
        call, gives = model.decision_function, "values"
    else:
        call, gives = model.predict, "labels" if len(classes) else "values" if is_sklearn else "unknown"
    columns, width = list(getattr(model, "feature_names_in_", ())), getattr(model, "n_features_in_", None)
    takes: Any = "frame" if columns else "array" if width else "as given"
    found = Predictor(model, name, call, gives, list(classes), takes, columns, width, _levels(model))
    has_scores = (
        gives == "probabilities" and hasattr(model, "decision_function") and not _votes_in_pairs(model)
    )
    return replace(found, scores=model.decision_function) if has_scores else found


def _votes_in_pairs(model: Any) -> bool:
    return isinstance(model, BaseEstimator) and "ovo" in map(str, model.get_params().values())


def _levels(step: Any) -> dict[int, Sequence[Any]]:
    """The inputs that go straight into an encoder of categories, with the values that it knows."""
    if hasattr(step, "best_estimator_"):
        return _levels(step.best_estimator_)
    if hasattr(step, "steps"):
        # An imputer leaves the columns and their values as they are.
        return _levels(next((part for _, part in step.steps if not hasattr(part, "statistics_")), None))
    if hasattr(step, "transformers_"):
        found: dict[int, Sequence[Any]] = {}
        for _, part, chosen in step.transformers_:
            if levels := _levels(part):
                inputs = positions_of(step, chosen)
                found |= {inputs[j]: known for j, known in levels.items() if j < len(inputs)}
        return found
    if getattr(step, "is_categorical_", None) is not None:
        return dict.fromkeys(np.flatnonzero(step.is_categorical_).tolist(), ())
    return {j: known[pd.notna(known)].tolist() for j, known in enumerate(getattr(step, "categories_", ()))}


def positions_of(transformer: Any, chosen: Any) -> list[int]:
    """The inputs that a part of a ColumnTransformer takes, by name, position, mask or slice."""
    names = list(getattr(transformer, "feature_names_in_", range(transformer.n_features_in_)))
    positions = pd.Series(range(len(names)), names)
    keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
    by_name = any(isinstance(key, str) for key in keys)
    return np.atleast_1d((positions.loc if by_name else positions.iloc)[chosen]).tolist()


def _xgboost(model: Any) -> Predictor:
    import xgboost

    if isinstance(model, xgboost.Booster):
        booster, objective = model, json.loads(model.save_config())["learner"]["objective"]["name"]
        # As XGBoost's own estimators do after early stopping.
        trees = (0, int(booster.attr("best_iteration") or -1) + 1)
        margin = objective in ("multi:softmax", "binary:logitraw", "binary:hinge")

        def call(rows: Any) -> np.ndarray:
            matrix = xgboost.DMatrix(rows, enable_categorical=True)
            return booster.predict(matrix, output_margin=margin, iteration_range=trees)

        classifies = objective.startswith(("binary:", "multi:"))
        found = Predictor(
            model, "XGBoost", call, "scores" if margin else "probabilities" if classifies else "values"
        )
    else:
        found = replace(_estimator(model), scores=lambda rows: model.predict(rows, output_margin=True))
        booster = model.get_booster()
    levels: dict[int, Sequence[Any]] = {
        j: () for j, kind in enumerate(booster.feature_types or ()) if kind == "c"
    }
    if levels and hasattr(booster, "get_categories"):
        stored = booster.get_categories(export_to_arrow=True)
        columns = [] if stored.empty() else stored.to_arrow()
        levels |= {j: known.to_pylist() for j, (_, known) in enumerate(columns) if known is not None}
    names = booster.feature_names or ()
    takes: Any = "frame" if names else "array"
    return replace(
        found, takes=takes, columns=names, width=booster.num_features(), levels=levels, pandas_categories=True
    )


def _lightgbm(model: Any) -> Predictor:
    if hasattr(model, "fit"):
        found, booster = _estimator(model), model.booster_
    else:
        objective = model.dump_model(num_iteration=1).get("objective", "")
        classifies = objective.startswith(("binary", "multiclass", "cross_entropy"))
        found, booster = (
            Predictor(model, "LightGBM", model.predict, "probabilities" if classifies else "values"),
            model,
        )
    found = replace(found, scores=lambda rows: model.predict(rows, raw_score=True))
    names = [] if booster.feature_name()[0] == "Column_0" else booster.feature_name()
    positions = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
    known = booster.pandas_categorical or []
    levels = dict(
        zip(positions, known if len(known) == len(positions) else [()] * len(positions), strict=True)
    )
    takes: Any = "frame" if names else "array"
    return replace(
        found, takes=takes, columns=names, width=booster.num_feature(), levels=levels, pandas_categories=True
    )


def _catboost(model: Any) -> Predictor:
    if not model.is_fitted():
        raise XaikitError("the model CatBoost is not fitted; xaikit never fits your model")
    import catboost

    classes, names, positions = list(model.classes_), model.feature_names_, model.get_cat_feature_indices()
    kind = "Probability" if classes else "RawFormulaVal"
    if model.get_all_params().get("loss_function", "").startswith(("Poisson", "Tweedie")):
        kind = "Exponent"

    def as_text(values: pd.Series) -> pd.Categorical:
        # CatBoost takes neither gaps nor floats as categories.
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = [level_key(value) if isinstance(value, float) else str(value) for value in distinct]
        return pd.Categorical(texts).take(codes)

    def call(rows: pd.DataFrame) -> np.ndarray:
        texts = {rows.columns[j]: as_text(rows.iloc[:, j]) for j in positions}
        return catboost.CatBoost.predict(model, rows.assign(**texts).set_axis(names, axis=1), kind)

    named = names != [str(j) for j in range(len(names))]
    gives: Gives = "probabilities" if classes else "values"
    levels = dict.fromkeys(positions, ())
    return Predictor(model, "CatBoost", call, gives, classes, "frame", names * named, len(names), levels)


def _torch(module: Any) -> Predictor:
    import torch

    from xaikit.models.torch_module import as_array, evaluating

    weight = next(module.parameters(), torch.zeros(0))

    def call(rows: np.ndarray) -> np.ndarray:
        # Training mode would drop inputs at random, and let batch norm learn from the explainer's rows.
        with evaluating(module), torch.no_grad():
            return as_array(module(torch.tensor(rows, dtype=weight.dtype, device=weight.device)))

    return Predictor(module, getattr(module, "original_name", type(module).__name__), call, takes="tensor")
