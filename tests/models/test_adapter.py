import pickle

import numpy as np
import pandas as pd
import pytest
import zoo
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import xaikit
from xaikit.core.errors import XaikitError

X, TARGETS = zoo.shop()
NUMBERS = X[["unit price", "weight"]].fillna(0)
QUICK = {"explainers": "shap", "rows": 8, "background": 10}


def shap_values(result):
    return pd.DataFrame(result.explanations["shap"].values, columns=result.data["dataset"]["features"])


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("kind", zoo.KINDS)
def test_shap_sums_to_the_librarys_own_output(kind, task):
    fitted = kind(X, TARGETS[task], task == "regression")
    result = xaikit.compare(fitted.model, fitted.X, TARGETS[task], **QUICK)
    assert zoo.shap_error(fitted, result) < 1e-6
    assert result.data["dataset"]["features"] == list(X.columns)
    assert set(result.data["dataset"]["classes"]) == (set() if task == "regression" else set(TARGETS[task]))


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_lime_and_shap_explain_one_scale(kind):
    fitted = kind(X, TARGETS["binary"], False)
    found = xaikit.compare(
        fitted.model, fitted.X, TARGETS["binary"], explainers="lime,shap", rows=20
    ).explanations
    lime, shap = found["lime"].contributions.ravel(), found["shap"].values.ravel()
    # Log-odds would be at least four times the size.
    assert 0.6 < lime @ shap / (shap @ shap) < 1.4


@pytest.mark.parametrize("kind", [zoo.forest_pipeline, zoo.xgboost, zoo.lightgbm, zoo.catboost])
def test_columns_are_matched_by_name_and_extra_ones_left_out(kind):
    y = TARGETS["multiclass"]
    fitted = kind(X, y, False)
    untidy = X.iloc[:, ::-1].rename(columns=str.upper).assign(note=y)
    result = xaikit.compare(fitted.model, untidy, y, **QUICK)
    assert zoo.shap_error(fitted, result) < 1e-6
    assert "Left out because the model does not take them: note." in result.data["dataset"]["notes"]


def test_categories_are_spelled_as_the_model_learned_them():
    padded = X.assign(colour=" " + X.colour)
    fitted = zoo.linear_pipeline(padded, TARGETS["binary"], False)
    result = xaikit.compare(fitted.model, X.fillna({"colour": "None"}), TARGETS["binary"], **QUICK)
    assert zoo.shap_error(fitted, result) < 1e-9


@pytest.mark.parametrize("as_fitted", [int, str])
def test_numbers_that_a_model_encodes_as_categories_are_never_blended(as_fitted):
    rows = NUMBERS.assign(cylinders=np.resize([3, 4, 8], len(X)))
    encoder = make_column_transformer((OneHotEncoder(), ["cylinders"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(
        rows.astype({"cylinders": as_fitted}), rows.cylinders
    )
    lime = xaikit.explain(model, rows[:3], explainer="lime", background=rows)
    assert np.sign(lime.values[:, 2]).tolist() == [-1, -1, 1]


def test_a_function_sees_only_valid_values_in_the_users_dtypes():
    days = pd.date_range("2024-01-01", periods=len(X), tz="Europe/Rome")
    rows = X.assign(
        day=days, flag=np.resize([0, 1], len(X)), size=pd.Categorical(np.resize(["S", "L"], len(X)))
    )
    seen = []

    def model(frame):
        seen.append(frame)
        return frame.day.dt.day_of_year + frame["unit price"]

    result = xaikit.compare(model, rows, explainers="lime,shap,lime:discretize=false", rows=3, background=20)
    fed = pd.concat(seen)
    assert not result.failures
    assert fed.dtypes.to_dict() == rows.dtypes.to_dict()
    assert all(fed[name].isin(rows[name]).all() for name in ("colour", "member", "flag", "size"))


def test_a_function_written_for_arrays_takes_a_dataframe_too():
    values = xaikit.explain(lambda rows: 2 * rows[:, 1], NUMBERS[:4], background=NUMBERS).values
    np.testing.assert_allclose(values[:, 1], 2 * (NUMBERS.weight[:4] - NUMBERS.weight.mean()))


def test_a_model_is_never_changed():
    fitted = zoo.forest_pipeline(X, TARGETS["binary"], False)
    before, rows = pickle.dumps(fitted.model), X.copy()
    xaikit.compare(fitted.model, rows, TARGETS["binary"], **QUICK)
    assert pickle.dumps(fitted.model) == before
    pd.testing.assert_frame_equal(rows, X)


def test_a_torch_module_keeps_its_mode_and_statistics():
    fitted = zoo.torch_module(X, TARGETS["multiclass"], False)
    before = fitted.model[0].running_mean.tolist()
    xaikit.compare(fitted.model, fitted.X, TARGETS["multiclass"], **QUICK)
    assert fitted.model[0].running_mean.tolist() == before
    assert all(part.training for part in fitted.model.modules())


@pytest.mark.parametrize("order", [["high", "low", "mid"], ["low", "mid", "high"]])
def test_numbered_classes_are_paired_with_the_tables_labels(order):
    y = TARGETS["multiclass"]
    model = DecisionTreeClassifier().fit(NUMBERS, y.map(order.index))
    result = xaikit.compare(model, NUMBERS, y, **QUICK)
    assert (result.data["dataset"]["classes"], result.data["black_box"]["test_score"]) == (order, 1)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("pick", [lambda model: model.predict, lambda model: model])
def test_a_model_that_gives_only_labels_is_explained(pick, task):
    model = SVC(decision_function_shape="ovo").fit(NUMBERS, TARGETS[task])
    result = xaikit.compare(pick(model), NUMBERS, TARGETS[task], explained_class="predicted", **QUICK)
    assert result.data["rows"]["explained_class"] == model.predict(result.rows).tolist()


def test_a_function_may_give_one_probability_for_two_classes():
    model = LogisticRegression().fit(NUMBERS, TARGETS["binary"])
    short = xaikit.compare(lambda rows: model.predict_proba(rows)[:, 1], NUMBERS, TARGETS["binary"], **QUICK)
    whole = xaikit.compare(model, NUMBERS, TARGETS["binary"], **QUICK)
    pd.testing.assert_frame_equal(shap_values(short), shap_values(whole))


def test_without_labels_the_white_box_learns_the_predictions():
    result = xaikit.compare(lambda rows: 3 * rows["unit price"], X, explainers="shap,ge", rows=8)
    assert result.data["white_box"]["fidelity"] > 0.9999
    assert result.data["white_box"]["inputs"] == ["unit price"]
    assert result.data["black_box"]["test_score"] is None


def test_the_class_to_explain_can_be_chosen():
    model = LogisticRegression().fit(NUMBERS, TARGETS["multiclass"])
    found = xaikit.explain(model, NUMBERS[:9], background=NUMBERS, explained_class="MID")
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base, model.predict_proba(NUMBERS[:9])[:, 2])
    result = xaikit.compare(dataset="quadratic", model="tree", explained_class="1", **QUICK)
    assert result.data["rows"]["explained_class"] == [1] * 8


@pytest.mark.parametrize(
    ("model", "rows", "options", "message"),
    [
        (LogisticRegression(), NUMBERS, {}, "not fitted"),
        (LogisticRegression, NUMBERS, {}, "is a class"),
        (42, NUMBERS, {}, "int is no model"),
        (LinearRegression().fit(NUMBERS, NUMBERS), NUMBERS, {}, "several targets"),
        (LinearRegression().fit(NUMBERS, X.index), X[["weight"]], {}, "lacks: unit price"),
        (LinearRegression().fit(NUMBERS.to_numpy(), X.index), X, {}, "takes 2 columns"),
        (LogisticRegression().fit(NUMBERS, TARGETS["multiclass"]), NUMBERS, {}, "but the table has no, yes"),
        (
            LogisticRegression().fit(NUMBERS, TARGETS["binary"]),
            NUMBERS,
            {"task": "regression"},
            "predicts classes",
        ),
        (
            LogisticRegression().fit(NUMBERS, TARGETS["binary"]),
            NUMBERS,
            {"explained_class": "yess"},
            "mean 'yes'",
        ),
        (
            zoo.linear_pipeline(X, TARGETS["binary"], False).model,
            X.assign(colour="rot"),
            {},
            "knows the values",
        ),
        (lambda rows: rows["absent"], NUMBERS, {}, "KeyError: 'absent'"),
        (lambda rows: 1.0, NUMBERS, {}, "one prediction for each row"),
    ],
)
def test_a_model_that_does_not_fit_the_table_is_refused_with_the_cause(model, rows, options, message):
    with pytest.raises(XaikitError, match=message):
        xaikit.compare(model, rows, TARGETS["binary"], **QUICK, **options)
