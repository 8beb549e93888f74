"""CatBoost's models."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.predictor import Inputs, Levels, Predictor, level_key

_MIXER = 0x4906BA494954CB65  # CatBoost keys its statistics by a category's hash, multiplied twice by this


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
        "frame" if named else "array",
        names * named,
        len(names),
        levels,
        prepare,
        partial(_unseen, model),
        are_all_codes_known=True,
    )
    if not classes and loss != "CrossEntropy":
        kind = "Exponent" if loss.startswith(("Poisson", "Tweedie")) else "RawFormulaVal"
        call = model.predict if isinstance(model, catboost.CatBoostRegressor) else partial(predict, kind)
        return Predictor(model, "CatBoost", call, "values", inputs=inputs)
    call = getattr(model, "predict_proba", partial(predict, "Probability"))
    scores, decide = partial(predict, "RawFormulaVal"), partial(predict, "Class")
    return Predictor(model, "CatBoost", call, "probabilities", classes, inputs, scores, decide)


def _unseen(model: catboost.CatBoost, values: Levels) -> Levels:
    """CatBoost keeps only hashes of its categories, and shows them only in the JSON that it exports.

    Of a one-hot column it keeps only those that it splits on, so there the whole column is known or not.
    """
    positions, count = model.get_cat_feature_indices(), max(1, *map(len, values.values()))
    texts = {j: list(map(str, _as_text(own))) for j, own in values.items()}
    cells = np.zeros((count, len(model.feature_names_)), dtype=object)
    for j, own in texts.items():
        cells[:, j] = np.resize(own or ["nan"], count)
    try:
        with TemporaryDirectory() as folder:
            pool = catboost.Pool(cells, cat_features=positions, feature_names=model.feature_names_)
            model.save_model(path := f"{folder}/model.json", "json", pool=pool)
            exported = json.loads(Path(path).read_bytes())
    except catboost.CatBoostError:  # it exports no model with text features
        return {}
    hashes = {one["value"]: one["hash"] for one in exported["features_info"].get("cat_features_hash", ())}
    unseen = {}
    for column in exported["features_info"].get("categorical_features", ()):
        j, split_on = column["flat_feature_index"], {one % 2**32 for one in column.get("values", ())}
        is_text = len(values[j]) > 1 and all(isinstance(value, str) for value in values[j])
        if split_on and is_text and split_on.isdisjoint(hashes[text] for text in texts[j]):
            unseen[j] = list(values[j])
    for description, table in exported.get("ctr_data", {}).items():
        column, *others = json.loads(description)["identifier"]
        if not others and column["combination_element"] == "cat_feature_value":
            j = positions[column["cat_feature_index"]]
            known = set(map(int, table["hash_map"][:: table["hash_stride"]]))
            keys = [_MIXER**2 * int(np.uint32(hashes[text]).view(np.int32)) % 2**64 for text in texts[j]]
            unseen[j] = [value for value, key in zip(values[j], keys, strict=True) if key not in known]
    return unseen


def _without_floats(values: pd.Series) -> pd.Series:
    """CatBoost takes neither gaps nor floats as categories, so they become text."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if not any(pd.isna(value) or isinstance(value, float) for value in distinct):
        return values
    return pd.Series(np.array(_as_text(distinct), dtype=object)[codes], values.index, dtype=object)


def _as_text(values: Sequence[Any]) -> list[Any]:
    return ["nan" if pd.isna(one) else level_key(one) if isinstance(one, float) else one for one in values]
