import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import zoo
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import xaikit
from xaikit.cli import main
from xaikit.data.tables.reader import read_table
from xaikit.data.tables.schema import Schema, as_frame
from xaikit.data.tables.table import Table

X, TARGETS = zoo.shop()
ROWS = len(X)
Y = TARGETS["multiclass"]
RNG = np.random.default_rng(0)


def table(y=Y, **options):
    extra = options.pop("extra", {})
    return Table.of(X.assign(**extra, y=y), "y", name="shop", **options)


def noted(found, word):
    """The names listed by the note that holds `word`."""
    return [name for note in found.notes if word in note for name in note.split(": ", 1)[-1][:-1].split(", ")]


@given(st.permutations(range(3)))
def test_every_dtype_comes_back_as_it_went_in(order):
    frame = pd.DataFrame(
        {
            "text": ["a", None, "<b>"],
            "objects": pd.Series(["a", None, 3], dtype=object),
            "ordered": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
            "flag": [True, False, True],
            "flag with a gap": pd.array([True, None, False]),
            "zero or one": np.array([0, 1, 1], dtype=np.int8),
            "single": np.array([0.1, np.nan, 2], dtype=np.float32),
            "day": pd.to_datetime(["1969-07-20 20:17:40.123", None, "2024-02-29 00:00:00.000"]),
            "local": pd.date_range("2024-03-30", periods=3, tz="Europe/Rome"),
            "duration": pd.to_timedelta([1, None, 90], unit="min"),
        }
    )
    schema, rows = Schema.of(frame), frame.iloc[order].reset_index(drop=True)
    pd.testing.assert_frame_equal(schema.restore(schema.encode(rows)), rows)


@pytest.mark.parametrize(
    "rows",
    [
        [[1.5, 0], [0, 2]],
        sparse.csr_array([[1.5, 0], [0, 2]]),
        np.array([[Decimal("1.5"), 0], [0, 2]], dtype=object),
    ],
)
def test_any_array_of_numbers_becomes_numeric_columns(rows):
    frame = as_frame(rows)
    assert Schema.of(frame).encode(frame).tolist() == [[1.5, 0], [0, 2]]


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("customer", [f"C-{i}" for i in range(ROWS)], True),
        ("PassengerId", RNG.permutation(ROWS) * 7, True),
        ("Unnamed: 0", range(ROWS), True),
        ("sample", range(1, ROWS + 1), True),
        ("t", range(ROWS), False),
        ("day", range(1, ROWS + 1), False),
        ("paid", RNG.permutation(ROWS) * 7, False),
        ("store_id", RNG.integers(0, 8, ROWS), False),
        ("heat index", RNG.normal(size=ROWS), False),
        ("when", pd.date_range("2024-01-01", periods=ROWS), False),
    ],
)
def test_identifiers_are_left_out_and_named(name, values, is_identifier):
    found = table(extra={name: values})
    assert (name not in found.X, noted(found, "identifiers") == [name]) == (is_identifier, is_identifier)
    assert name in table(extra={name: values}, keep=[name.upper()]).X


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (Y, Y.str.upper()),
        (Y, TARGETS["regression"]),
        (TARGETS["regression"], np.exp(TARGETS["regression"])),
        (TARGETS["binary"], np.where(TARGETS["binary"] == "yes", RNG.normal(size=ROWS), np.nan)),
    ],
)
def test_a_column_that_gives_the_target_away_is_named_and_can_be_dropped(y, leak):
    assert noted(table(y, extra={"leak": leak}), "away") == ["leak"]
    assert table(y, extra={"leak": leak}, drop=["Leak"]).notes == ()


def test_a_target_left_in_x_is_no_feature():
    rows = X.assign(size=Y)
    result = xaikit.compare("tree", rows, rows["size"], explainers="shap", rows=2)
    assert (result.data["dataset"]["target"], result.data["dataset"]["features"]) == ("size", list(X))


def test_sorting_by_the_target_makes_no_column_suspect():
    assert table(Y.sort_values().to_numpy()).notes == ()


@pytest.mark.parametrize("model", ["random-forest", "linear", "tree", "boosting", "mlp"])
def test_stock_models_take_dates_constants_empty_columns_and_a_class_of_one(model):
    rows = X.assign(day=pd.date_range("2024-01-01", periods=ROWS), same=1, empty=np.nan, blank=None)
    result = xaikit.compare(
        model, rows, Y.mask(Y.index == 7, "odd"), explainers="lime,shap", rows=3, background=9
    )
    assert not result.failures
    assert np.abs(result.explanations["shap"].values[:, -3:]).max() < 1e-12
    assert any(note.endswith("to score: odd.") for note in result.data["dataset"]["notes"])


def test_a_white_box_can_cut_at_a_date():
    days = pd.Series(pd.date_range("2024-01-01", periods=ROWS))
    result = xaikit.compare("tree", X.assign(day=days), days > "2024-03-01", explainers="shap,ge", rows=5)
    assert result.data["white_box"]["inputs"] == ["day"]
    assert result.data["white_box"]["fidelity"] > 0.9  # the held-out rows lie right beside the cut


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [0.5, 1.5],
        [1, "a"],
        [(1, 2), (3, 4)],
        [datetime.date(2024, 1, 1), datetime.date(2025, 1, 1)],
    ],
)
def test_labels_may_be_of_any_type(labels, tmp_path):
    y = pd.Series([labels[int(dear)] for dear in X["unit price"] > 10])
    result = xaikit.compare("tree", X, y, task="classification", explainers="shap", rows=3)
    assert sorted(map(str, result.data["dataset"]["classes"])) == sorted(map(str, labels))
    assert result.data["black_box"]["test_score"] > 0.9
    assert result.save(tmp_path).exists()


def test_the_task_is_guessed_aloud_and_can_be_overridden():
    grades = np.resize(range(12), ROWS)
    assert "taken as a regression" in table(grades).notes[0]
    assert (table(grades, task="classification").task, table(grades, task="classification").notes) == (
        "classification",
        (),
    )


@pytest.mark.parametrize(
    ("rows", "y", "options", "message"),
    [
        (X, [f"c{i}" for i in range(ROWS)], {}, "150 classes; the limit is 100"),
        (X, Y, {"task": "regression"}, "needs numbers"),
        (X, Y, {"drop": "wieght"}, "did you mean 'weight'"),
        (X, Y[:9], {}, "one label for each"),
        (X, None, {}, "pass y"),
        (X.assign(weight=np.inf), Y, {}, "'weight' holds an infinite value in row"),
        (X.assign(tags=[[1]] * ROWS), Y, {}, "'tags' holds lists"),
        (X[["weight", "weight"]], Y, {}, "several columns are named 'weight'"),
        (np.arange(ROWS).astype(str)[:, None], Y, {}, "no column.*identifiers"),
        (sparse.csr_array((10**6, 10**4)), Y, {}, "the limit is 2,000"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(rows, y, options, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        xaikit.compare("tree", rows, y, explainers="shap", **options)


def test_dropping_a_column_gets_past_its_bad_cell(tmp_path, capsys):
    X.assign(y=Y, price=["ask", *X["unit price"][1:]]).to_csv(tmp_path / "shop.csv", index=False)
    command = ["compare", "--dataset", str(tmp_path / "shop.csv"), "--target", "Y", "--explainers", "shap"]
    assert main([*command, "--out", str(tmp_path)]) == 2
    assert "line 2, column 'price'" in capsys.readouterr().err
    assert main([*command, "--out", str(tmp_path), "--drop", "price,Unit_Price"]) == 0
    assert xaikit.load(tmp_path).data["dataset"]["features"] == ["colour", "weight", "member"]


@pytest.mark.parametrize(
    ("file", "target", "identifiers", "give_aways"),
    [
        ("untidy/telco-churn", "churn", ["customerID"], []),
        ("untidy/air-quality", "RH", [], []),
        ("tables/titanic", "survived", [], ["alive"]),
        ("tables/mpg", "mpg", ["name"], []),
        ("tables/penguins", "species", [], []),
        ("tables/seeds", "compactness", [], []),
        ("tables/diamonds", "price", [], []),
    ],
)
def test_real_tables_have_their_known_suspects_and_no_others(
    shared_data, file, target, identifiers, give_aways
):
    found = Table.of(read_table(shared_data / f"{file}.csv"), target, name=file)
    assert (noted(found, "identifiers"), noted(found, "away")) == (identifiers, give_aways)
