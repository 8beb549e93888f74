"""CatBoost's models."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import catboost
import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.predictor import Inputs, Predictor, level_key


def describe(model: catboost.CatBoost) -> Predictor:
    if not model.is_fitted():
        raise XaikitError("the model CatBoost is not fitted; xaikit never fits your model")
    classes, loss = list(model.classes_), model.get_all_params().get("loss_function", "")
    names, positions = model.feature_names_, model.get_cat_feature_indices()
    named = names != [str(j) for j in range(len(names))]

    def predict(kind: str, rows: Any) -> np.ndarray:
        return catboost.CatBoost.predict(model, rows, kind)

    def prepare(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**{frame.columns[j]: _without_floats(frame.iloc[:, j]) for j in positions})

    levels = dict.fromkeys(positions, ())
    inputs = Inputs(
        "frame" if named else "array", names * named, len(names), levels, prepare, are_all_codes_known=True
    )
    if not classes and loss != "CrossEntropy":
        kind = "Exponent" if loss.startswith(("Poisson", "Tweedie")) else "RawFormulaVal"
        call = model.predict if isinstance(model, catboost.CatBoostRegressor) else partial(predict, kind)
        return Predictor(model, "CatBoost", call, "values", inputs=inputs)
    call = getattr(model, "predict_proba", partial(predict, "Probability"))
    scores, decide = partial(predict, "RawFormulaVal"), partial(predict, "Class")
    return Predictor(model, "CatBoost", call, "probabilities", classes, inputs, scores, decide)


def _without_floats(values: pd.Series) -> pd.Series:
    """CatBoost takes neither gaps nor floats as categories, so they become text."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if not any(pd.isna(value) or isinstance(value, float) for value in distinct):
        return values
    return pd.Series(np.array(_as_text(distinct), dtype=object)[codes], values.index, dtype=object)


def _as_text(values: Sequence[Any]) -> list[Any]:
    return ["nan" if pd.isna(one) else level_key(one) if isinstance(one, float) else one for one in values]
