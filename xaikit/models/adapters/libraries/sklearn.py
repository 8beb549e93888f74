"""scikit-learn's models, and any other with their methods."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, is_outlier_detector
from sklearn.pipeline import Pipeline

from xaikit.models.adapters.libraries.sklearn_inputs import inputs_of
from xaikit.models.adapters.predictor import Gives, Predictor

# These predict the likeliest class, or pass on what their last estimator does, so a second call is spared.
_PICK_THE_LIKELIEST = (
    "sklearn.ensemble._forest",
    "sklearn.linear_model._logistic",
    "sklearn.model_selection._search",
    "sklearn.pipeline",
    "sklearn.tree.",
)


def describe(model: Any) -> Predictor:
    return replace(describe_outputs(model), inputs=inputs_of(model))


def describe_outputs(model: Any) -> Predictor:
    last, is_sklearn = last_estimator(model), isinstance(model, BaseEstimator)
    classes = list(getattr(model, "classes_", _clusters(last)))
    has_scores = hasattr(model, "decision_function") and not _votes_in_pairs(model, classes)
    gives: Gives
    if hasattr(model, "predict_proba"):
        call, gives = model.predict_proba, "probabilities"
    elif classes and has_scores:
        call, gives = model.decision_function, "scores"
    elif isinstance(last, BaseEstimator) and is_outlier_detector(last):
        call, gives = model.decision_function, "values"
    else:
        call, gives = model.predict, "labels" if classes else "values" if is_sklearn else "unknown"
    is_plain = all(type(one).__module__.startswith(_PICK_THE_LIKELIEST) for one in (model, last))
    has_own_rule = gives in ("probabilities", "scores") and not is_plain
    margins = _margins(model, last)
    if gives == "probabilities" and margins is not None and _lacks_a_link(last):
        call, gives, has_own_rule = margins, "scores", not callable(last.objective)
    return Predictor(
        model,
        type(model).__name__,
        call,
        gives,
        classes,
        scores=model.decision_function if has_scores and gives == "probabilities" else margins,
        decide=getattr(model, "predict", None) if has_own_rule else None,
    )


def last_estimator(model: Any) -> Any:
    """The estimator whose answers a pipeline or a search passes on as they are."""
    if type(model).__module__.startswith("sklearn.") and hasattr(model, "best_estimator_"):
        return last_estimator(model.best_estimator_)
    return last_estimator(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def _clusters(model: Any) -> list[int]:
    if hasattr(model, "cluster_centers_"):
        return list(range(len(model.cluster_centers_)))
    if isinstance(model, ClusterMixin):
        return np.unique(getattr(model, "subcluster_labels_", getattr(model, "labels_", []))).tolist()
    return []


def _votes_in_pairs(model: Any, classes: list[Any]) -> bool:
    """Then its scores belong to pairs of classes. Two classes make one pair, as usual."""
    return len(classes) > 2 and getattr(last_estimator(model), "decision_function_shape", "") == "ovo"


def _lacks_a_link(booster: Any) -> bool:
    """Whether its `predict_proba` gives raw scores, as LightGBM's does after a custom loss."""
    if type(booster).__module__.startswith("lightgbm."):
        return callable(booster.objective)
    return booster.objective == "binary:logitraw"


def _margins(model: Any, last: Any) -> Any:
    """A booster's raw scores, which a pipeline asks for by passing the booster's own option on."""
    option = {"xgboost": "output_margin", "lightgbm": "raw_score"}.get(
        type(last).__module__.partition(".")[0]
    )
    predict = getattr(getattr(model, "best_estimator_", model), "predict", None)
    if option is None or predict is None or hasattr(getattr(predict, "__self__", None), "best_estimator_"):
        return None
    return lambda rows: predict(rows, **{option: True})
