"""Finds the columns and categories that an estimator was fitted on, through any wrappers around it."""

from collections import UserList
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from xaikit.models.adapters.predictor import Inputs, Levels, with_gaps

# Where a wrapper keeps the fitted estimators that it hands its input to, unchanged.
_INNER = ("best_estimator_", "calibrated_classifiers_", "estimators_", "estimator_", "regressor_")
# These may hold one that was fitted before they were.
_PREFITTED = ("_CalibratedClassifier", "FixedThresholdClassifier", "FrozenEstimator")
_LIBRARIES = ("sklearn.", "imblearn.", "xgboost.", "lightgbm.", "catboost.")
_CHANGED = -1


def inputs_of(model: Any) -> Inputs:
    from xaikit.models.adapters.libraries import adapted_library, predictor_of

    if adapted_library(model) in ("catboost", "lightgbm", "xgboost"):
        return predictor_of(model).inputs
    inner = [inputs_of(part) for part in _wrapped(model)]
    first = inner[0] if inner else Inputs()
    columns = list(getattr(model, "feature_names_in_", ())) or first.columns
    width = getattr(model, "n_features_in_", None) or first.width
    takes: Any = "frame" if columns else "array" if width else "as given"
    levels = _joined([_levels(model), *(one.levels for one in inner)])
    # Each of several inner models may have met other values.
    unseen = first.unseen if len(inner) == 1 else None
    return Inputs(
        takes,
        columns,
        width,
        levels,
        first.prepare,
        unseen,
        _holds_no_own_code(model),
        all(one.takes_arrow_text for one in inner),
    )


def positions_of(transformer: Any, chosen: Any) -> list[int]:
    """The inputs that a part of a ColumnTransformer takes, by name, position, mask or slice."""
    # scikit-learn 1.5 and 1.6 wrap the remainder's columns in a list that warns when it is read.
    chosen = chosen.data if isinstance(chosen, UserList) else chosen
    names = list(getattr(transformer, "feature_names_in_", range(transformer.n_features_in_)))
    positions = pd.Series(range(len(names)), names)
    keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
    by_name = any(isinstance(key, str) for key in keys)
    return np.atleast_1d((positions.loc if by_name else positions.iloc)[chosen]).tolist()


def active_steps(pipeline: Any) -> list[Any]:
    """The steps that act when it predicts. imbalanced-learn's samplers act only when it is fitted."""
    steps = [step for _, step in pipeline.steps if step not in (None, "passthrough")]
    return [step for step in steps if not hasattr(step, "fit_resample")]


def _holds_no_own_code(model: Any) -> bool:
    if not type(model).__module__.startswith(_LIBRARIES) or not hasattr(model, "get_params"):
        return False
    try:
        parts = [part for part in model.get_params().values() if hasattr(part, "fit")]
    except AttributeError:  # from a step that does not keep its arguments, which is the user's own
        return False
    return all(
        type(part).__module__.startswith(_LIBRARIES) and getattr(part, "func", None) is None for part in parts
    )


def _wrapped(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return active_steps(model)[:1]
    # A user's own wrapper may do anything to its input. Selectors and bagging pass on only some columns.
    is_known = type(model).__module__.startswith(_LIBRARIES)
    if not is_known or hasattr(model, "get_support") or hasattr(model, "n_estimators"):
        return []
    if hasattr(model, "transformer_list"):
        return [part for _, part in model.transformer_list if not isinstance(part, str)]
    for name in (*_INNER, "estimator") if type(model).__name__ in _PREFITTED else _INNER:
        if (inner := vars(model).get(name)) is not None:
            return inner if isinstance(inner, list) else [inner]
    return []


def _levels(step: Any) -> Levels:
    """The inputs that reach an encoder of categories as they are, with the values that it knows."""
    if isinstance(step, Pipeline):
        return _levels_of_pipeline(active_steps(step))
    if isinstance(step, ColumnTransformer) and hasattr(step, "transformers_"):
        return _joined(
            _moved(inputs_of(part).levels, positions_of(step, chosen))
            for _, part, chosen in step.transformers_
            if not isinstance(part, str) and hasattr(part, "n_features_in_")
        )
    if getattr(step, "is_categorical_", None) is not None:
        flagged = dict.fromkeys(np.flatnonzero(step.is_categorical_).tolist(), ())
        return with_gaps(_joined([flagged, _levels(getattr(step, "_preprocessor", None))]))
    if type(step).__module__.startswith("category_encoders."):
        names, mappings = list(step.feature_names_in_), getattr(step, "ordinal_encoder", None) or step
        known = [one for one in getattr(mappings, "mapping", None) or () if isinstance(one, dict)]
        return {names.index(one["col"]): pd.Series(one["mapping"]).index.tolist() for one in known}
    is_encoder = any(kind.__name__ == "_BaseEncoder" for kind in type(step).__mro__)
    return {
        j: known.tolist() for j, known in enumerate(getattr(step, "categories_", ()) if is_encoder else ())
    }


def _levels_of_pipeline(steps: list[Any]) -> Levels:
    if not steps:
        return {}
    first, *rest = steps
    origins = _unchanged(first)
    later = _moved(_levels_of_pipeline(rest), origins) if origins else {}
    if hasattr(first, "statistics_") or hasattr(first, "transformers_"):
        later = with_gaps(later)
    # An imputer knows the text that stands for a gap, though the encoder after it never sees that.
    if isinstance(marker := getattr(first, "missing_values", None), str):
        later = {j: [*known, marker] for j, known in later.items()}
    return _joined([inputs_of(first).levels, later])


def _unchanged(step: Any) -> list[int]:
    """For each of a step's outputs, the input whose values it still holds. Filling gaps is no change."""
    if type(step).__name__ == "SimpleImputer" and hasattr(step, "statistics_"):
        kept = pd.notna(step.statistics_) | getattr(step, "keep_empty_features", False)
        return np.flatnonzero(kept).tolist()
    if type(step).__name__ == "FunctionTransformer" and step.func is None:
        return list(range(getattr(step, "n_features_in_", 0)))
    if not hasattr(step, "output_indices_"):
        return []
    origins = [_CHANGED] * max(place.stop for place in step.output_indices_.values())
    for name, part, chosen in step.transformers_:
        inputs, place = positions_of(step, chosen), step.output_indices_[name]
        own = range(len(inputs)) if part == "passthrough" else _unchanged(part)
        for output, j in zip(range(place.start, place.stop), own, strict=False):
            origins[output] = _CHANGED if j == _CHANGED else inputs[j]
    return origins


def _moved(levels: Levels, origins: list[int]) -> Levels:
    return {origins[j]: known for j, known in levels.items() if j < len(origins) and origins[j] != _CHANGED}


def _joined(several: Iterable[Levels]) -> Levels:
    """Each fold of a calibrated model, for one, knows the categories of its own rows."""
    joined: dict[int, list[Any]] = {}
    for levels in several:
        for j, known in levels.items():
            joined[j] = list(dict.fromkeys([*joined.get(j, ()), *known]))
    return joined
