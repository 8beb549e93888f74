"""A compiled form for a user's pipeline whose steps encode each column on its own.

Only the two ends of a walk go through the pipeline's encoders. In between, switching a feature
switches the encoded inputs that come from it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from xaikit.core.interface import Scale
from xaikit.models.adapters.inputs import Feed
from xaikit.models.adapters.libraries.sklearn_inputs import active_steps, inputs_of, positions_of
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.forest import Forest
from xaikit.models.compiled.network import Network
from xaikit.models.compiled.structure import (
    BOOSTERS,
    compiled_form,
    in_single_precision,
    input_count,
    library_of,
    own_encoder,
    sklearn_kind,
    with_structure,
)
from xaikit.models.routes import Route
from xaikit.models.walks import walk

MOST_INPUTS = 1000
CHECKED_ROWS = 20

_ONE_FOR_ONE = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
}


@dataclass(frozen=True)
class Encoded:
    inner: Forest | Network
    encode: Callable[[np.ndarray], np.ndarray]
    origins: np.ndarray
    """For each encoded input, the feature that it comes from."""
    _lock: Lock = field(default_factory=Lock)

    @property
    def tolerance(self) -> float:
        return self.inner.tolerance

    def on_scale(self, scale: Scale) -> "Encoded":
        return replace(self, inner=self.inner.on_scale(scale))

    def walk(self, kept: np.ndarray, removed: np.ndarray, route: Route, outputs: np.ndarray) -> np.ndarray:
        rows, (pairs, features) = len(kept), removed.shape
        # Walks run in threads, but the user's encoders may not be safe in them.
        with self._lock:
            ends = self.encode(np.vstack([removed, kept.reshape(-1, features)]))
        kept = ends[pairs:].reshape(rows, -1, len(self.origins))
        return self.inner.walk(kept, ends[:pairs], route, outputs, self.origins)


def with_compiled_form(model: BlackBox, feed: Feed, sample: np.ndarray, scale: Scale) -> BlackBox:
    """A user's model with a compiled form attached, if it has one that reproduces it on `sample`."""
    # CatBoost predicts faster than a compiled walk, so it gains only where SHAP can read a sum of trees.
    is_a_sum = not model.classes or scale == "value" or (scale == "log-odds" and len(model.classes) == 2)
    if not is_a_sum and library_of(_steps(model.source)[-1]) == "catboost":
        return model
    # In single precision a linear model rounds as it adds up.
    is_single = any(column.dtype in (np.float16, np.float32) for column in feed.fed.columns)
    if _is_fed_the_matrix(feed, sample):
        direct = with_structure(model, sample, single_precision=is_single)
        if direct.structure is not None:
            return direct
    return _with_encoded_structure(model, feed, sample, single_precision=is_single)


def _is_fed_the_matrix(feed: Feed, sample: np.ndarray) -> bool:
    """Whether the model's inputs are the matrix's own numbers, in any row and not just in the sample."""
    if feed.read != list(range(sample.shape[1])):
        return False
    for column in feed.fed.columns:
        if column.categories is None:
            is_itself = column.dtype.kind in "iuf" and column.exact is None
        else:
            is_itself = column.dtype != "category" and all(
                isinstance(value, Real | np.bool_) and value == code
                for code, value in enumerate(column.categories)
            )
        if not is_itself:
            return False
    return not (feed.from_array and sparse.issparse(feed(sample[:1])))


def _with_encoded_structure(
    model: BlackBox, feed: Feed, sample: np.ndarray, *, single_precision: bool
) -> BlackBox:
    """The form is kept only if it reproduces the model's outputs along walks through `sample`."""
    *steps, last = _steps(model.source)
    steps += own_encoder(last)
    levels = inputs_of(last).levels if library_of(last) in BOOSTERS else {}

    def encode(matrix: np.ndarray) -> np.ndarray:
        inputs = feed(matrix)
        for step in steps:
            inputs = step.transform(inputs)
        if isinstance(inner, Forest) and inner.category_flags is not None:
            return inner.category_flags(inputs)
        numbers = _as_numbers(inputs, library_of(last), levels)
        return inner.with_memberships(numbers) if isinstance(inner, Forest) else numbers

    # Any step that is not understood leaves the plain route, which is slower but right.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        inner, origins = compiled_form(last), _through(steps, np.array(feed.read))
        if inner is None or input_count(last) != len(origins):
            return model
        inner = in_single_precision(inner) if single_precision else inner
        origins = np.append(origins[getattr(inner, "flagged_inputs", None) or []], origins)
        compiled = replace(model, structure=Encoded(inner, encode, origins))
        if len(origins) <= MOST_INPUTS and _walk_alike(
            model, compiled, sample[:CHECKED_ROWS], inner.tolerance
        ):
            return compiled
    return model


def _steps(model: Any) -> list[Any]:
    """The steps that lead to the model's probabilities or values. A threshold changes only its labels."""
    kind = sklearn_kind(model)
    if kind.endswith("SearchCV"):
        return _steps(model.best_estimator_)
    if kind in ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "FrozenEstimator"):
        return _steps(vars(model).get("estimator_", model.estimator))
    if type(model).__name__ == "Pipeline" and library_of(model) in ("sklearn", "imblearn"):
        *steps, last = active_steps(model)
        return [*steps, *_steps(last)]
    return [model]


def _as_numbers(inputs: Any, library: str, levels: Mapping[int, Sequence[Any]]) -> np.ndarray:
    """As the library reads them: the boosters take a category's code, and XGBoost a sparse zero for a gap."""
    if sparse.issparse(inputs):
        cells, numbers = inputs.tocoo(), np.full(inputs.shape, np.nan if library == "xgboost" else 0.0)
        numbers[cells.row, cells.col] = cells.data
        return numbers
    if isinstance(inputs, pd.DataFrame) and library in BOOSTERS:
        for name in (inputs := inputs.copy(deep=False)).select_dtypes("category"):
            if not (known := levels.get(inputs.columns.get_loc(name))):
                raise LookupError(f"the model does not say how it numbers the categories of {name}")
            inputs[name] = (
                inputs[name]
                .cat.set_categories([value for value in known if pd.notna(value)])
                .cat.codes.replace(-1, np.nan)
            )
    return (
        inputs.to_numpy(float, na_value=np.nan)
        if isinstance(inputs, pd.DataFrame)
        else np.asarray(inputs, float)
    )


def _walk_alike(plain: BlackBox, compiled: BlackBox, rows: np.ndarray, tolerance: float) -> bool:
    removed = rows[-2:]
    orders = np.random.default_rng(0).random((len(rows), len(removed), rows.shape[1])).argsort(axis=2)
    outputs = plain(rows).argmax(axis=1)
    route = Route.of(orders)
    expected, found = (walk(model, rows[:, None], removed, route, outputs) for model in (plain, compiled))
    return bool(np.abs(found - expected).max() <= tolerance * np.abs(expected).max())


def _through(steps: list[Any], origins: np.ndarray) -> np.ndarray:
    for step in steps:
        origins = _origins(step, origins)
    return origins


def _origins(step: Any, inputs: np.ndarray) -> np.ndarray:
    """From the feature behind each of a step's inputs to the feature behind each of its outputs."""
    kind = sklearn_kind(step)
    if (
        kind in _ONE_FOR_ONE
        or step == "passthrough"
        or (kind == "FunctionTransformer" and _changes_nothing(step.func))
    ):
        return inputs
    if kind == "Pipeline":
        return _through(active_steps(step), inputs)
    if kind == "ColumnTransformer":
        parts = [(part, inputs[positions_of(step, chosen)]) for _, part, chosen in step.transformers_]
        return np.concatenate([_origins(part, own) for part, own in parts if part != "drop" and len(own)])
    if kind == "OneHotEncoder":
        return inputs.repeat(step._n_features_outs)
    if kind == "SimpleImputer":
        return inputs if step.indicator_ is None else np.append(inputs, inputs[step.indicator_.features_])
    raise LookupError(f"{type(step).__name__} may mix columns")


def _changes_nothing(function: Any) -> bool:
    return function is None or getattr(function, "func", None) is check_array
