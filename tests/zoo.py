"""One fitted model of every supported kind, for a table with text columns and gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

import xaikit


@dataclass
class Fitted:
    model: Any
    X: pd.DataFrame
    """The table as this model was fitted on it."""
    outputs: Any
    """From such a table to probabilities or values, by the library's own means."""
    save: Any = None


def shop(rows=150):
    """A table with text, a flag, numbered categories and gaps, and a target for each task."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "unit price": rng.normal(10, 3, rows),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "weight": rng.uniform(0, 5, rows),
            "member": rng.random(rows) < 0.5,
        }
    )
    value = X["unit price"] + 5 * (X.colour == "green") + X.weight * X.member
    X.loc[::11, "weight"], X.loc[::13, "colour"] = np.nan, np.nan
    return X, {
        "binary": pd.qcut(value, 2, ["no", "yes"]).astype(str),
        "multiclass": pd.qcut(value, 3, ["low", "mid", "high"]).astype(str),
        "regression": value,
    }


def text_columns(X):
    return X.select_dtypes(exclude=["number", "bool"]).columns.tolist()


def encoder(X):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_column_transformer(
        (OneHotEncoder(sparse_output=False), text_columns(X)),
        (numbers, X.select_dtypes("number").columns.tolist()),
        remainder="passthrough",
    )


def with_categories(X):
    return X.astype(dict.fromkeys(text_columns(X), "category"))


def usual_outputs(model):
    return getattr(model, "predict_proba", None) or model.predict


def as_codes(y, regression):
    return y if regression else np.unique(y, return_inverse=True)[1]


def linear_pipeline(X, y, regression):
    model = make_pipeline(encoder(X), Ridge() if regression else LogisticRegression()).fit(X, y)
    return Fitted(model, X, usual_outputs(model))


def forest_pipeline(X, y, regression):
    kind = RandomForestRegressor if regression else RandomForestClassifier
    model = make_pipeline(encoder(X), kind(5, random_state=0)).fit(X, y)
    return Fitted(model, X, usual_outputs(model))


def histogram_boosting(X, y, regression):
    kind = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    model = kind(max_iter=5, categorical_features="from_dtype").fit(with_categories(X), y)
    return Fitted(model, with_categories(X), usual_outputs(model))


def without_probabilities(X, y, regression):
    model = make_pipeline(
        encoder(X), LinearSVR(random_state=0, max_iter=10_000) if regression else LinearSVC()
    ).fit(X, y)

    def outputs(rows):
        scores = model.decision_function(rows)
        return softmax(scores, axis=1) if scores.ndim == 2 else expit(np.column_stack([-scores, scores]))

    return Fitted(model, X, model.predict if regression else outputs)


def xgboost(X, y, regression):
    library = pytest.importorskip("xgboost")
    kind = library.XGBRegressor if regression else library.XGBClassifier
    model = kind(n_estimators=5, enable_categorical=True, n_jobs=1).fit(
        with_categories(X), as_codes(y, regression)
    )
    return Fitted(model, with_categories(X), usual_outputs(model), model.save_model)


def lightgbm(X, y, regression):
    library = pytest.importorskip("lightgbm")
    kind = library.LGBMRegressor if regression else library.LGBMClassifier
    model = kind(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1).fit(with_categories(X), y)
    return Fitted(model, with_categories(X), usual_outputs(model), model.booster_.save_model)


def catboost(X, y, regression):
    library = pytest.importorskip("catboost")
    kind = library.CatBoostRegressor if regression else library.CatBoostClassifier
    filled = X.fillna(dict.fromkeys(text_columns(X), "nan"))
    settings = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "learning_rate": 0.5}
    model = kind(iterations=8, cat_features=text_columns(X), **settings).fit(filled, y)
    return Fitted(model, filled, usual_outputs(model), model.save_model)


def torch_module(X, y, regression):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    numbers = X.assign(**{name: X[name].factorize()[0] for name in text_columns(X)}).astype(float).fillna(0)
    width = 1 if regression or y.nunique() == 2 else y.nunique()
    layers = (
        torch.nn.BatchNorm1d(X.shape[1], momentum=1.0),
        torch.nn.Dropout(),
        torch.nn.Linear(X.shape[1], width),
    )
    model = torch.nn.Sequential(*layers).double()
    model(torch.tensor(numbers.to_numpy()))

    def outputs(rows):
        scores = model.eval()(torch.tensor(rows.to_numpy())).detach().numpy()
        model.train()
        return (
            scores
            if regression
            else softmax(scores, axis=1)
            if width > 1
            else expit(np.hstack([-scores, scores]))
        )

    return Fitted(model, numbers, outputs)


def function(X, y, regression):
    outputs = linear_pipeline(X, y, regression).outputs
    return Fitted(lambda rows: outputs(rows), X, outputs)


KINDS = [
    linear_pipeline,
    forest_pipeline,
    histogram_boosting,
    without_probabilities,
    xgboost,
    lightgbm,
    catboost,
    torch_module,
    function,
]


def shap_error(fitted, result):
    """How far SHAP's sum is from the library's own output, over the output's size."""
    rows, classes = result.data["rows"], result.data["dataset"]["classes"]
    own = np.reshape(fitted.outputs(fitted.X.loc[rows["ids"]]), (len(rows["ids"]), -1))
    expected = own[np.arange(len(own)), [classes.index(c) for c in rows["explained_class"]] if classes else 0]
    shap = result.explanations["shap"]
    return np.abs(shap.values.sum(axis=1) + shap.base - expected).max() / np.abs(expected).max()


def is_compiled(model, rows, background, **options):
    structures = []

    class Spy:
        def explain(self, case):
            structures.append(case.model.structure)
            return xaikit.Explanation(np.zeros(case.rows.shape))

    xaikit.explain(model, rows, explainer=Spy(), background=background, **options)
    return structures[0] is not None
