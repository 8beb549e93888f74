"""LightGBM's estimators and its `Booster`."""

from dataclasses import replace
from typing import Any

import lightgbm
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.libraries.sklearn import describe_outputs
from xaikit.models.adapters.predictor import Gives, Inputs, Levels, Predictor, as_categories, with_gaps


def describe(model: Any) -> Predictor:
    if isinstance(model, lightgbm.Booster):
        return _of_booster(model)
    if not model.__sklearn_is_fitted__():
        raise XaikitError(f"the model {type(model).__name__} is not fitted; xaikit never fits your model")
    return replace(describe_outputs(model), inputs=_inputs(model.booster_))


def _of_booster(booster: lightgbm.Booster) -> Predictor:
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").partition(" ")[0]
    gives: Gives = "values"
    if objective in ("binary", "multiclass", "multiclassova", "cross_entropy"):
        gives = "probabilities"
    elif objective == "custom":
        gives = "unknown"
    return Predictor(
        booster,
        "LightGBM",
        booster.predict,
        gives,
        inputs=_inputs(booster),
        scores=lambda rows: booster.predict(rows, raw_score=True),
        last_step=lambda rows: "linear",
    )


def _inputs(booster: lightgbm.Booster) -> Inputs:
    names = [] if booster.feature_name()[0] == "Column_0" else booster.feature_name()
    positions = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
    known = booster.pandas_categorical or []
    # It lists the values of pandas' categories, but does not say which columns those were.
    paired = known if len(known) == len(positions) else [()] * len(positions)
    levels = dict(zip(positions, paired, strict=True))
    takes: Any = "frame" if names or known else "array"

    def prepare(frame: pd.DataFrame) -> pd.DataFrame:
        if sum(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes) == len(known):
            return frame
        return as_categories(frame, levels if paired is known else _by_their_values(frame, known, positions))

    return Inputs(
        takes,
        names,
        booster.num_feature(),
        with_gaps(levels),
        prepare,
        are_all_codes_known=True,
        takes_arrow_text=False,
    )


def _by_their_values(frame: pd.DataFrame, known: list[list[Any]], positions: list[int]) -> Levels:
    """The column of each list of categories. An ordered one has a list too, but counts as a number."""
    levels: dict[int, list[Any]] = {}
    for j, (_, values) in enumerate(frame.items()):
        may_be_listed = len(levels) < len(known) and (j in positions or values.dtype.kind not in "iufb")
        if may_be_listed and (values.dtype == "category" or values.isin(known[len(levels)]).any()):
            levels[j] = known[len(levels)]
    return levels
