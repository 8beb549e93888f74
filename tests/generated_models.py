"""Models drawn from wrappers × encoders × dtypes × containers × libraries, and the check of each.

The oracle is the model itself, on rows that are cut from the user's table and never pass through xaikit.
"""

import warnings
from dataclasses import dataclass
from decimal import Decimal
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from oracles import default_output, shapley_of_game
from scipy import sparse
from sklearn import compose, ensemble, linear_model, model_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import xaikit

ROWS = 90
EXPLAINED, BACKGROUND = np.arange(3), np.arange(10, 15)


def _with_gaps(values, *gaps):
    values = pd.Series(values, dtype=object if gaps else None)
    for start, gap in enumerate(gaps or [None], 1):
        values.iloc[start::5] = [gap] * len(values[start::5])
    return values


def _moments(steps, unit, zone=None):
    return pd.Series(pd.Timestamp("2021-10-30", tz=zone) + pd.to_timedelta(steps, unit))


# Each makes a column from whole numbers.
NUMBERS = {
    "float64": lambda n: n / 7,
    "float32": lambda n: (n / 7).astype("float32"),
    "float16": lambda n: (n / 7).astype("float16"),
    "int64": lambda n: n,
    "uint8": lambda n: n.astype("uint8"),
    "huge integers": lambda n: n + 2**60,
    "gaps": lambda n: _with_gaps(n / 7),
    "Int64": lambda n: _with_gaps(n.astype("Int64")),
    "Float32": lambda n: (n / 7).astype("Float32"),
    "Arrow": lambda n: n.astype("int32[pyarrow]"),
    "pandas sparse": lambda n: (n * (n % 2)).astype(pd.SparseDtype(float, 0)),
    "objects": lambda n: n.astype(object),
    "decimals": lambda n: n.map(lambda one: Decimal(one) / 10),
    "zoned times": lambda n: _moments(n, "h", "Europe/Rome"),
    "nanoseconds": lambda n: _moments(n, "ns"),
    "durations": lambda n: pd.to_timedelta(n * 1001, "us"),
}
CATEGORIES = {
    "text": lambda n: n.map([" red", "green", "None", "?"].__getitem__),
    "text with gaps": lambda n: _with_gaps(n.map("k{}".format), np.nan),
    "None and NaN": lambda n: _with_gaps(n.map("k{}".format), None, np.nan),
    "string": lambda n: n.map("k{}".format).astype("string"),
    "category": lambda n: pd.Series(pd.Categorical.from_codes(n, ["z", "b", "y", "a", "unused"])),
    "numbered category": lambda n: (8 - 2 * n).astype("category"),
    "codes": lambda n: n * 3 + 1,
    "flag": lambda n: n % 2 == 0,
    "boolean": lambda n: (n % 2 == 0).astype("boolean"),
}
CONTAINERS = {
    "pandas": lambda X: X,
    "numbered columns": lambda X: X.set_axis([2, 0, 1], axis=1),
    "repeated index": lambda X: X.set_axis(np.arange(len(X)) % 7),
    "array": lambda X: X.to_numpy(),
    "sparse": lambda X: sparse.csr_matrix(X.to_numpy(float)),
    "polars": lambda X: import_module("polars").from_pandas(X),
    "arrow": lambda X: import_module("pyarrow").Table.from_pandas(X, preserve_index=False),
}


def _by_hand(rows):
    """A user's own encoding, which is exact for times and huge integers, and minds each dtype."""
    frame = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    amount, kind, other = (frame.iloc[:, j] for j in range(3))
    if amount.dtype.kind in "Mm":
        amount = amount.map(lambda time: time.value % 89 + getattr(time, "hour", 0))
    texts = [sum(map(ord, repr(value))) % 11 for value in kind.tolist()]
    return np.column_stack([(amount % 97).astype(float).fillna(-1), texts, other.astype(float)])


def _columns(encoder, **options):
    numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    return [compose.make_column_transformer((encoder, [1]), (numbers, [0, 2]), **options)]


ENCODERS = {
    "none": list,
    "scaler": lambda: [preprocessing.StandardScaler()],
    "one-hot": lambda: _columns(preprocessing.OneHotEncoder(handle_unknown="ignore"), sparse_threshold=0),
    "sparse one-hot": lambda: _columns(
        preprocessing.OneHotEncoder(handle_unknown="ignore"), sparse_threshold=1
    ),
    "ordinal": lambda: _columns(
        preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        )
    ),
    "target": lambda: _columns(preprocessing.TargetEncoder(cv=2)),
    "by hand": lambda: [preprocessing.FunctionTransformer(_by_hand)],
}


def _booster(library, prefix, classifies, **options):
    kind = getattr(import_module(library), prefix + ("Classifier" if classifies else "Regressor"))
    return kind(n_estimators=4, learning_rate=0.5, **options)


LIBRARIES = {
    "linear": lambda classifies, _: linear_model.LogisticRegression() if classifies else linear_model.Ridge(),
    "forest": lambda classifies, _: (
        ensemble.RandomForestClassifier if classifies else ensemble.RandomForestRegressor
    )(3, random_state=0),
    "histogram": lambda classifies, _: (
        ensemble.HistGradientBoostingClassifier if classifies else ensemble.HistGradientBoostingRegressor
    )(max_iter=3, min_samples_leaf=3),
    "neighbours": lambda classifies, _: (KNeighborsClassifier if classifies else KNeighborsRegressor)(),
    "xgboost": lambda classifies, _: _booster(
        "xgboost", "XGB", classifies, enable_categorical=True, n_jobs=1
    ),
    "lightgbm": lambda classifies, _: _booster(
        "lightgbm", "LGBM", classifies, verbose=-1, n_jobs=1, min_child_samples=3, min_data_per_group=3
    ),
    "catboost": lambda classifies, is_encoded: _booster(
        "catboost",
        "CatBoost",
        classifies,
        cat_features=None if is_encoded else (1,),
        verbose=0,
        thread_count=1,
        allow_writing_files=False,
    ),
}
WRAPPERS = {
    "none": lambda model, classifies: model,
    "function": lambda model, classifies: model,
    "search": lambda model, classifies: model_selection.GridSearchCV(model, {}, cv=2, error_score="raise"),
    "calibration or target transform": lambda model, classifies: (
        CalibratedClassifierCV(model, cv=2)
        if classifies
        else compose.TransformedTargetRegressor(model, func=np.arcsinh, inverse_func=np.sinh)
    ),
    "threshold": lambda model, classifies: model_selection.FixedThresholdClassifier(model, threshold=0.2),
    "voting": lambda model, classifies: (
        ensemble.VotingClassifier([("one", model)], voting="soft")
        if classifies
        else ensemble.VotingRegressor([("one", model)])
    ),
    "imblearn": lambda model, classifies: import_module("imblearn.pipeline").Pipeline(
        [
            ("sampler", import_module("imblearn.under_sampling").RandomUnderSampler(random_state=0)),
            *getattr(model, "steps", [("model", model)]),
        ]
    ),
}


@dataclass
class Drawn:
    recipe: dict[str, Any]
    model: Any
    outputs: Any
    frame: pd.DataFrame
    y: pd.Series
    expected: Any = None

    def packed(self, frame):
        return CONTAINERS[self.recipe["container"]](frame)


def draw(seed):
    """The first recipe of this seed that its libraries can fit, and that predicts."""
    rng = np.random.default_rng(seed)
    choices = {"number": NUMBERS, "category": CATEGORIES, "container": CONTAINERS, "encoder": ENCODERS}
    choices |= {"library": LIBRARIES, "wrapper": WRAPPERS, "classes": [0, 2, 3]}
    while True:
        recipe = {name: list(options)[rng.integers(len(options))] for name, options in choices.items()}
        is_bare_lightgbm = (recipe["library"], recipe["encoder"]) == ("lightgbm", "none")
        if is_bare_lightgbm and recipe["container"] in ("polars", "arrow"):
            continue  # fitting it on their text would end the process
        try:
            with warnings.catch_warnings(action="ignore"):
                return _fitted(recipe, rng)
        except Exception:
            continue


def _fitted(recipe, rng):
    amount, kind = pd.Series(rng.integers(0, 60, ROWS)), pd.Series(rng.integers(0, 4, ROWS))
    frame = pd.DataFrame(
        {"amount": NUMBERS[recipe["number"]](amount), "the kind": CATEGORIES[recipe["category"]](kind)}
    )
    frame["other"] = rng.normal(size=ROWS).astype("float32" if recipe["number"] == "float32" else float)
    y, classes = amount / 20 + (kind % 2) * 2 + frame.other, recipe["classes"]
    y = pd.qcut(y, classes, labels=False) if classes else y
    steps = ENCODERS[recipe["encoder"]]()
    last = LIBRARIES[recipe["library"]](classes, bool(steps))
    model = WRAPPERS[recipe["wrapper"]](make_pipeline(*steps, last) if steps else last, classes)
    X = CONTAINERS[recipe["container"]](frame)
    outputs = getattr(model.fit(X, y), "predict_proba" if classes else "predict")
    assert np.isfinite(outputs(X)).all()
    drawn = Drawn(recipe, model, outputs, frame, y)
    if recipe["wrapper"] == "function":
        drawn.model = lambda rows: outputs(rows)
    drawn.expected = brute_force(drawn)
    return drawn


def brute_force(drawn):
    """The explained output of each row, and its Shapley values. All coalitions go in one batch."""
    frame, coalitions = drawn.frame, np.arange(8)[:, None] >> np.arange(3) & 1
    sources = np.where(coalitions[None, :, None], EXPLAINED[:, None, None, None], BACKGROUND[:, None])
    sources = sources.reshape(-1, 3)
    mixed = pd.concat([frame.iloc[sources[:, j], j].reset_index(drop=True) for j in range(3)], axis=1)
    answers = np.reshape(drawn.outputs(drawn.packed(mixed)), (len(EXPLAINED), 8, len(BACKGROUND), -1))
    worths = np.array([one[:, :, default_output(one[-1, 0])].mean(axis=1) for one in answers.astype(float)])
    values = [shapley_of_game(lambda group, own=own: own[sum(1 << j for j in group)], 3) for own in worths]
    return worths[:, -1], np.array(values)


def refusal(drawn):
    """None if xaikit explains the model exactly, or its message if it refuses. A wrong answer fails."""
    rows, background = (drawn.packed(drawn.frame.iloc[part]) for part in (EXPLAINED, BACKGROUND))
    (outputs, values), X = drawn.expected, drawn.packed(drawn.frame)
    with warnings.catch_warnings(action="ignore"):
        own = np.reshape(drawn.outputs(X), (ROWS, -1))
        try:
            found = xaikit.explain(drawn.model, rows, background=background, jobs=1)
            xaikit.explain(drawn.model, rows, background=X, explainer="lime:samples=50", jobs=1)
            given = {"zeros": np.zeros((ROWS, 3))}
            result = xaikit.compare(drawn.model, X, drawn.y, explainers=given, rows=4, background=3, jobs=1)
        except xaikit.XaikitError as error:
            return str(error)
    tolerance = 2e-5 * np.abs(own).max()
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), outputs, atol=tolerance)
    np.testing.assert_allclose(found.values, values, atol=tolerance)
    shown = result.data["rows"]
    # An index may repeat, so each row is known by its last column.
    places = [np.abs(drawn.frame.other.to_numpy() - float(cells[2])).argmin() for cells in shown["values"]]
    np.testing.assert_allclose(shown["output"], own[places, shown["explained_class"] or 0], atol=tolerance)
    return None
