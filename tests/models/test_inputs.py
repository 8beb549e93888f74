"""What a user's model is fed. The oracle is the model, on the user's untouched input."""

import json

import numpy as np
import pandas as pd
import pytest
import zoo
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import xaikit
from xaikit import XaikitError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.integers(18, 70, 200), "job": RNG.choice(["chief", "clerk", "cook"], 200)})
Y = (X.job == "clerk") * 2 + (X.age - 45) / 20 + RNG.normal(0, 0.3, 200)
CLASSES = (Y > 1) * 1


def output(model, rows, background, **options):
    found = xaikit.explain(model, rows, background=background, **options)
    return found.base + found.values.sum(axis=1)


def one_hot(last, *before, column="job"):
    encoder = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(make_column_transformer((encoder, [column]), remainder=StandardScaler()), last)


def booster(library, **options):
    module = pytest.importorskip(library, "3.1" if library == "xgboost" else None)
    if library == "xgboost":
        return module.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1, **options)
    if library == "lightgbm":
        return module.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1, min_data_per_group=5, **options)
    settings = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "cat_features": ("job",)}
    return module.CatBoostClassifier(iterations=15, learning_rate=0.5, **settings, **options)


def from_file(model, path, fitted_on):
    """The notes of a comparison on the file, whose outputs must be the model's on `fitted_on`."""
    result = xaikit.compare(model, dataset=path, target="y", explainers="shap", rows=20, background=5)
    expected = zoo.usual_outputs(model)(fitted_on.iloc[result.rows.index - 1]).reshape(20, -1)[:, -1]
    found = result.explanations["shap"]
    assert found.base + found.values.sum(axis=1) == pytest.approx(expected, abs=1e-5)
    return " ".join(result.data["dataset"]["notes"])


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        ([" chief", " clerk", " cook"], {}),
        ([" chief", " clerk", " cook"], {"skipinitialspace": True}),
        (["chief", "?", "cook"], {}),
        (["chief", "?", "cook"], {"na_values": "?"}),
        (["chief", "None", "cook"], {}),
        (["chief", "None", "cook"], {"keep_default_na": False}),
        (["chief", "N/A", "cook"], {"keep_default_na": False}),
        (["Cook", "cook", "cook "], {}),
        (["007", "010", "200"], {}),
        (["007", "010", "200"], {"dtype": {"job": str}}),
        (["yes", "no", "yes"], {}),
        (["2024-01-01", "2024-02-01", "2024-03-01"], {}),
    ],
)
def test_a_file_reaches_a_wrapped_model_as_it_was_fitted(tmp_path, cells, reading):
    job = X.job.map(dict(zip(["chief", "clerk", "cook"], cells, strict=True)))
    X.assign(job=job, y=Y).to_csv(path := tmp_path / "t.csv", index=False)
    rows = pd.read_csv(path, **reading).drop(columns="y")
    inner = one_hot(LinearRegression(), SimpleImputer(strategy="most_frequent"))
    model = GridSearchCV(TransformedTargetRegressor(inner), {}, cv=2).fit(rows, Y)
    assert "never saw" not in from_file(model, path, rows)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_text_from_a_file_becomes_a_wrapped_boosters_own_categories(tmp_path, library):
    X.assign(y=CLASSES).to_csv(path := tmp_path / "t.csv", index=False)
    rows = X.astype({"job": pd.CategoricalDtype(["cook", "chief", "clerk"])})
    from_file(CalibratedClassifierCV(booster(library), cv=2).fit(rows, CLASSES), path, rows)


@pytest.mark.parametrize("jobs", [["chief", "clerk", "cook"], ["clerk", "cook"]])
@pytest.mark.parametrize("strip", [False, True])
def test_catboost_gets_a_padded_file_as_it_was_fitted(tmp_path, strip, jobs):
    X.assign(job=" " + X.job.where(X.job.isin(jobs), "cook"), y=CLASSES).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    rows = pd.read_csv(path, skipinitialspace=strip).drop(columns="y")
    assert "never saw" not in from_file(booster("catboost").fit(rows, CLASSES), path, rows)


def test_lightgbm_gets_its_ordered_categories_from_a_file(tmp_path):
    X.assign(y=CLASSES).to_csv(path := tmp_path / "t.csv", index=False)
    rows = X.astype({"job": pd.CategoricalDtype(["cook", "chief", "clerk"], ordered=True)})
    from_file(booster("lightgbm").fit(rows, CLASSES), path, rows)


def test_a_files_text_is_cleaned_only_if_the_model_refuses_it_and_that_is_stated(tmp_path):
    days = pd.date_range("2024-01-01", periods=len(X))
    table = X.assign(age=X.age.astype(str).mask(X.index % 9 == 0, "?"), job=days, y=Y)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    rows = pd.read_csv(path, na_values="?", parse_dates=["job"]).drop(columns="y")
    weekday = FunctionTransformer(lambda frame: frame.assign(job=frame.job.dt.weekday))
    notes = from_file(make_pipeline(weekday, SimpleImputer(), LinearRegression()).fit(rows, Y), path, rows)
    assert "In age" in notes
    assert "In job" in notes


@pytest.mark.parametrize("kind", ["one-hot", "xgboost", "lightgbm", "catboost"])
def test_values_that_the_model_never_saw_are_named(kind):
    rows = X.astype({"job": "category"})
    model = (one_hot(LogisticRegression()) if kind == "one-hot" else booster(kind)).fit(rows, CLASSES)
    assert not xaikit.explain(model, rows[:2], background=rows[:20]).notes
    with pytest.warns(UserWarning, match=r"never saw these values of job: 'pilot'\."):
        xaikit.explain(model, X[:2].assign(job="pilot"), background=rows[:20])


def test_a_gap_is_named_if_the_encoder_never_met_one():
    model, rows = one_hot(LinearRegression()).fit(X, Y), X.assign(job=X.job.mask(X.index == 0))
    assert xaikit.explain(model, rows[:2], background=X).notes == (
        "Pipeline never saw these values of job: nan.",
    )


def test_an_xgboost_model_that_stores_no_categories_asks_for_them():
    xgboost, rows = (
        pytest.importorskip("xgboost"),
        X.astype({"job": pd.CategoricalDtype(["cook", "clerk", "chief"])}),
    )
    model = booster("xgboost").fit(rows, CLASSES)
    stored = json.loads(model.get_booster().save_raw("json"))
    stored["learner"]["gradient_booster"]["model"]["cats"] = {
        "enc": [],
        "feature_segments": [],
        "sorted_idx": [],
    }
    old = xgboost.Booster(model_file=bytearray(json.dumps(stored).encode()))
    assert output(old, rows[:5], rows[:20]) == pytest.approx(model.predict_proba(rows[:5])[:, 1], abs=1e-6)
    with pytest.raises(XaikitError, match="stores no categories for job"):
        output(old, X[:5], X[:20])
    with pytest.raises(XaikitError, match="cannot pass on job"):
        output(old, X[:5].astype({"job": "category"}), rows[:20])


def test_lightgbm_and_statsmodels_get_reordered_columns_by_name():
    rows = X.assign(job=X.job == "clerk").astype(float)
    for model in (
        booster("lightgbm").fit(rows, CLASSES),
        pytest.importorskip("statsmodels.api").OLS(Y, rows).fit(),
    ):
        expected = np.reshape(zoo.usual_outputs(model)(rows[:5]), (5, -1))[:, -1]
        assert output(model, rows.iloc[:5, ::-1], rows.iloc[:20, ::-1]) == pytest.approx(expected)


def test_a_statsmodels_formula_gets_text_and_codes():
    rows = X.assign(band=X.age // 20)
    model = (
        pytest.importorskip("statsmodels.formula.api").ols("y ~ age + job + C(band)", rows.assign(y=Y)).fit()
    )
    assert output(model, rows[:5], rows[:20]) == pytest.approx(model.predict(rows[:5]))
    xaikit.explain(model, rows[:2], background=rows, explainer="lime:samples=100")


def test_sparse_zeros_stay_gaps_to_xgboost_and_stored_ones_are_named():
    rows = sparse.csr_matrix(np.column_stack([X.age > 40, X.job == "clerk"]) * 1.0)
    model = booster("xgboost").fit(rows, CLASSES)
    assert output(model, rows[:9], rows[9:30]) == pytest.approx(model.predict_proba(rows[:9])[:, 1], abs=1e-6)
    rows.data[rows.indices == 1] = 0
    with pytest.raises(XaikitError, match=r"x1 .* stored zeros"):
        output(model, rows[:9], rows[9:30])


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: pd.get_dummies(rows.plan).reindex(columns=[2], fill_value=0)[2] + rows.age / 100,
        lambda rows: (rows.plan.astype(str) == "2") + rows.age / 100,
        lambda rows: rows.plan.map({0: 0, 1: 0, 2: 1, 3: 0, 4: 0, 5: 0}) + rows.age / 100,
        lambda rows: np.array([0, 0, 1, 0, 0, 0])[rows.plan] + rows.age / 100,
    ],
)
def test_lime_draws_only_real_codes_for_a_function_that_reads_codes(model):
    rows = pd.DataFrame({"age": X.age, "plan": np.arange(len(X)) % 6})
    found = xaikit.explain(model, rows[2:3], explainer="lime", background=rows)
    assert found.values[0, 1] == pytest.approx(1, abs=0.02)
    assert "plan" in found.notes[0]


def test_a_threshold_on_whole_numbers_is_not_taken_for_codes():
    assert not xaikit.explain(lambda rows: (rows.age >= 40) * 1.0, X[:2], background=X).notes


def test_a_model_that_works_in_place_harms_nothing():
    def model(rows):
        rows *= 2
        return np.asarray(rows).sum(axis=1)

    for rows in (X[["age"]].astype(float), X[["age"]].to_numpy(float, copy=True)):
        assert output(model, rows[:3], rows[:20]) == pytest.approx(2 * X.age[:3])
        assert np.array_equal(rows, X[["age"]])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: rows.age + np.random.default_rng().normal(size=len(rows)), "different answers"),
        (lambda rows: rows.age - rows.age.mean(), "depends on the other rows"),
        (lambda rows: rows.job.astype("category").cat.codes * 1.0, "depends on the other rows"),
        (lambda rows: rows.age + rows.index, "its index"),
    ],
)
def test_a_model_that_is_no_function_of_one_row_is_refused(model, message):
    with pytest.raises(XaikitError, match=message):
        output(model, X[X.job == "cook"][:3], X[20:40])


def test_what_a_users_own_wrapper_holds_is_not_taken_for_its_input():
    class Squared:
        steps = 3
        estimator_ = LinearRegression().fit(pd.DataFrame({"square": X.age**2}), Y)

        def predict(self, rows):
            return self.estimator_.predict(pd.DataFrame({"square": rows.age**2}))

    assert output(Squared(), X[:3], X[:20]) == pytest.approx(Squared().predict(X[:3]))


def test_a_model_that_fails_on_the_explained_rows_alone_is_refused_with_its_reason():
    encoder = make_column_transformer((OneHotEncoder(), ["job"]))
    model = make_pipeline(encoder, KNeighborsRegressor()).fit(X, Y)
    with pytest.raises(XaikitError, match=r"unknown categories \['pilot'\]"):
        output(model, X[:1].assign(job="pilot"), X[:20])


def test_lightgbm_gets_polars_text_as_pandas_categories():
    rows, given = X.astype({"job": "category"}), pytest.importorskip("polars").from_pandas(X)
    model = booster("lightgbm").fit(rows, CLASSES)
    assert output(model, given[:3], given[:20]) == pytest.approx(model.predict_proba(rows[:3])[:, 1])


def test_one_row_may_be_a_series_a_dict_or_a_list():
    model = one_hot(LinearRegression()).fit(X, Y)
    for row in (X.iloc[3], X.iloc[3].to_dict(), X.iloc[3].tolist()):
        assert output(model, row, X[:20]) == pytest.approx(model.predict(X[3:4]))


def test_a_compiled_form_is_dropped_if_it_fails_on_the_explained_rows(monkeypatch):
    from xaikit.models.compiled.network import Network

    rows = X[["age"]].astype(float)
    model, walk = LinearRegression().fit(rows, Y), Network.walk
    monkeypatch.setattr(Network, "walk", lambda self, kept, *rest: walk(self, kept.clip(max=100), *rest))
    assert zoo.is_compiled(model, rows[:2], rows)
    assert output(model, rows[:2] + 100, rows) == pytest.approx(model.predict(rows[:2] + 100))


def test_a_pipeline_on_float32_is_still_compiled():
    rows = X.astype({"age": "float32"})
    assert zoo.is_compiled(one_hot(LogisticRegression()).fit(rows, CLASSES), rows[:2], rows)
    numbers = rows[["age"]]
    assert zoo.is_compiled(
        make_pipeline(StandardScaler(), LogisticRegression()).fit(numbers, CLASSES), numbers[:2], numbers
    )
