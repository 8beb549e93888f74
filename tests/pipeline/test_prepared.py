import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from oracles import brute_force_shap
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import xaikit
from xaikit.modalities.table import prepared

rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(200, 4))
TABLE = pd.DataFrame(
    {
        "size": rng.normal(size=200).astype(np.float32),
        "count": rng.integers(0, 9, 200),
        "flag": rng.integers(0, 2, 200).astype(float),
        "kind": [*rng.choice(["b", "d"], 100), *rng.choice(["a", "b", "c", "d"], 100)],
    }
)


def formula(frame):
    """It tells apart every value that a careless encoding would merge."""
    kind = frame["kind"].map(lambda value: ord(value[0]) if isinstance(value, str) else 90)
    return (frame["size"].astype(float).fillna(7) * frame["count"] + frame["flag"] * kind).to_numpy(float)


def forest_pipeline():
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    return make_pipeline(encoder, RandomForestRegressor(3, random_state=0)).fit(TABLE, formula(TABLE))


@pytest.fixture
def setups(monkeypatch):
    calls, table_case = [], prepared.table_case
    monkeypatch.setattr(
        prepared, "table_case", lambda *args, **options: calls.append(1) or table_case(*args, **options)
    )
    return calls


def test_each_row_of_a_forest_equals_brute_force_without_a_new_setup(setups):
    model = RandomForestClassifier(5, random_state=0).fit(NUMBERS, NUMBERS[:, :3].argmax(axis=1))
    explainer = xaikit.prepare(model, NUMBERS[:150])
    setups.clear()
    answers = [explainer.explain(NUMBERS[row : row + 1]) for row in range(150, 170)]
    expected = brute_force_shap(model.predict_proba, NUMBERS[150:170], NUMBERS[:150])
    assert np.vstack([one.values for one in answers]) == pytest.approx(expected, abs=1e-13)
    assert [one.explained_class[0] for one in answers] == model.predict(NUMBERS[150:170]).tolist()
    assert explainer(NUMBERS[150:170]).values == pytest.approx(expected, abs=1e-13)
    assert not setups


@pytest.mark.parametrize("name", ["shap", "lime:samples=200"])
@pytest.mark.parametrize("make", [lambda: formula, forest_pipeline])
def test_rows_that_bring_something_new_are_explained_as_explain_does(make, name):
    model, background = make(), TABLE[:30]
    explainer = xaikit.prepare(model, background, explainer=name)
    changes = [{"kind": "a"}, {"kind": "z"}, {"kind": "y"}, {"kind": "z"}, {"size": np.nan}, {"size": 0.1}]
    changes += [{"size": 0.3}, {"count": 2.5}, {"count": 3.25}, {"flag": 0.5}, {"flag": 4.0}, {}, {}]
    for row, change in enumerate(changes, 50):
        given = TABLE.iloc[row].to_dict() | change
        with warnings.catch_warnings(action="ignore"):
            expected = xaikit.explain(model, given, background=background, explainer=name)
            answer = explainer.explain(given)
        assert answer.values == pytest.approx(expected.values, abs=1e-10), change
        assert answer.base == pytest.approx(expected.base)
        assert answer.notes == expected.notes
        if name == "shap":
            own = getattr(model, "predict", model)(pd.DataFrame([given]))
            assert answer.values.sum() + answer.base == pytest.approx(own)


def test_a_known_category_that_the_background_lacks_needs_no_new_setup(setups):
    model = forest_pipeline()
    explainer = xaikit.prepare(model, TABLE[:30])
    setups.clear()
    for row in range(100, 112):
        answer = explainer.explain(TABLE[row : row + 1])
        assert answer.values.sum() + answer.base == pytest.approx(model.predict(TABLE[row : row + 1]))
    assert not setups


def test_every_form_of_a_row_gives_one_answer_and_columns_go_by_name():
    explainer, expected = (
        xaikit.prepare(formula, TABLE[:30]),
        xaikit.explain(formula, TABLE[40:41], background=TABLE[:30]),
    )
    row, shuffled = TABLE.iloc[40], TABLE.iloc[40:41, ::-1].assign(other=1)
    for given in 2 * [row, row[::-1], row.to_dict(), row.tolist(), row.to_numpy(), TABLE[40:41], shuffled]:
        answer = explainer.explain(given)
        assert answer.values == pytest.approx(expected.values)
        assert answer.rows.iloc[0].to_dict() == row.to_dict()
        assert answer.rows.index[0] == (40 if isinstance(given, pd.Series | pd.DataFrame) else 0)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([1, 2, np.nan, 4], "NaN"),
        ([1, 2, np.inf, 4], "infinite"),
        ([1, 2, 3], "3 columns"),
        ([1, 2, "x", 4], "x"),
    ],
)
def test_a_row_that_the_model_cannot_take_is_refused_and_the_next_is_served(row, cause):
    model = GradientBoostingRegressor(n_estimators=3).fit(NUMBERS, NUMBERS[:, 2])
    explainer = xaikit.prepare(model, NUMBERS[:20])
    before = explainer.explain([1, 2, 3, 4]).values
    with pytest.raises(xaikit.XaikitError, match=cause):
        explainer.explain(row)
    assert np.array_equal(explainer.explain([1, 2, 3, 4]).values, before)


def test_it_can_be_pickled_and_shared_by_threads():
    model = RandomForestRegressor(3).fit(NUMBERS, NUMBERS[:, 0] * NUMBERS[:, 1])
    explainer = pickle.loads(pickle.dumps(xaikit.prepare(model, NUMBERS[:20])))
    with ThreadPoolExecutor(3) as pool:
        values = np.vstack([one.values for one in pool.map(explainer, NUMBERS)])
    assert values == pytest.approx(xaikit.explain(model, NUMBERS, background=NUMBERS[:20]).values, abs=1e-13)


def test_a_flag_in_a_series_reaches_the_model_as_a_flag():
    X = TABLE[["size"]].assign(flag=TABLE["flag"] > 0)
    explainer = xaikit.prepare(lambda frame: frame.select_dtypes(bool).sum(axis=1) + frame["size"], X[:30])
    for row in range(40, 44):
        answer = explainer.explain(X.iloc[row])
        assert answer.values[0, 1] == pytest.approx(X["flag"][row] - X["flag"][:30].mean(), abs=1e-6)
