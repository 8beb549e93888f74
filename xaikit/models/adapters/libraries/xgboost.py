"""XGBoost's estimators and its `Booster`."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from xaikit.core.errors import XaikitError, listed
from xaikit.models.adapters.libraries.sklearn import describe_outputs
from xaikit.models.adapters.predictor import Gives, Inputs, Levels, Predictor, as_categories, with_gaps

_WITHOUT_PROBABILITIES = ("multi:softmax", "binary:logitraw", "binary:hinge")


def describe(model: Any) -> Predictor:
    if isinstance(model, xgboost.Booster):
        return _of_booster(model)
    if not model.__sklearn_is_fitted__():
        raise XaikitError(f"the model {type(model).__name__} is not fitted; xaikit never fits your model")
    inputs = _inputs(model.get_booster(), takes_codes=model.feature_types is not None)
    return replace(describe_outputs(model), inputs=inputs)


def _of_booster(booster: xgboost.Booster) -> Predictor:
    learner = json.loads(booster.save_config())["learner"]
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]

    def call(rows: Any, *, margin: bool = False) -> np.ndarray:
        return booster.predict(xgboost.DMatrix(rows, enable_categorical=True), output_margin=margin)

    def scores(rows: Any) -> np.ndarray:
        return call(rows, margin=True)

    gives: Gives = "unknown" if objective == "reg:logistic" else "values"
    if objective.startswith(("binary:", "multi:")):
        gives = "probabilities"
    # Classes under a regression's objective mean that the loss was the user's own.
    if objective in _WITHOUT_PROBABILITIES or (gives == "values" and int(shape["num_class"])):
        gives = "scores"
    targets = int(shape["num_target"])
    classes = [(0, 1)] * targets if targets > 1 and objective.startswith("binary:") else []
    rounds, best = booster.num_boosted_rounds(), int(booster.attr("best_iteration") or -1) + 1
    note = f"A Booster predicts with all its {rounds} rounds, though its best were the first {best}."
    return Predictor(
        booster,
        "XGBoost",
        scores if gives == "scores" else call,
        gives,
        classes,
        _inputs(booster, takes_codes=False),
        scores,
        notes=(note,) if 0 < best < rounds else (),
    )


def _inputs(booster: xgboost.Booster, *, takes_codes: bool) -> Inputs:
    """`takes_codes` says that the model was given its categories as numbers."""
    names, levels = booster.feature_names or (), _levels(booster)

    def prepare(frame: pd.DataFrame) -> pd.DataFrame:
        uncoded = [
            frame.columns[j]
            for j, known in levels.items()
            if not known
            and frame.dtypes.iloc[j] != "category"
            and not ((takes_codes or not names) and frame.dtypes.iloc[j].kind in "iuf")
        ]
        if uncoded:
            raise XaikitError(
                f"this XGBoost model stores no categories for {listed(uncoded)}, as none did before XGBoost "
                "3.1; pass a DataFrame in which each has the category dtype that the model was fitted on"
            )
        # XGBoost refuses a category that it has not met, even in a dtype; here that becomes a gap.
        return as_categories(frame, levels)

    return Inputs(
        "frame" if names else "array",
        names,
        booster.num_features(),
        with_gaps(levels),
        prepare,
        are_all_codes_known=True,
    )


def _levels(booster: xgboost.Booster) -> Levels:
    levels: dict[int, list[Any]] = {
        j: [] for j, kind in enumerate(booster.feature_types or ()) if kind == "c"
    }
    if levels and hasattr(booster, "get_categories"):
        stored = booster.get_categories(export_to_arrow=True)
        columns = [] if stored.empty() else stored.to_arrow()
        levels |= {j: known.to_pylist() for j, (_, known) in enumerate(columns) if known is not None}
    return levels
