import json

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.cli import main
from xaikit.whitebox import WhiteBox


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.uniform(0, 10, 300).round(2), "flag": random.integers(0, 2, 300)})
    X["colour"] = random.choice(["red", "green", "blue"], 300)
    y = np.where((X["size"] > 4) & (X.colour != "red") | (X.flag == 1) & (X["size"] > 8), "yes", "no")
    X.loc[::17, "size"] = np.nan
    return X, y


def compared(X, y, explainers=("shap", "ge")):
    return xaikit.compare("tree", X, y, explainers=list(explainers), rows=40, background=20, jobs=1)


@pytest.fixture(scope="module")
def result(table):
    return compared(*table)


def test_each_row_has_the_white_boxs_outcome_and_a_valid_counterfactual(result, table):
    box, entries = WhiteBox.from_dict(result.data["white_box"]["model"]), result.data["reasoning"]["rows"]
    assert [entry["outcome"] for entry in entries] == box.predict(result.rows).tolist()
    for row, entry in zip(result.rows.to_dict("records"), entries, strict=True):
        changes = {change["feature"]: change["to"] for change in entry["counterfactual"]["changes"]}
        outcome = box.predict(pd.DataFrame([row | changes]))[0]
        assert outcome == entry["counterfactual"]["outcome"] != entry["outcome"]
        assert all(value in set(table[0][name]) for name, value in changes.items() if name != "size")


def test_the_rows_of_most_conflict_get_their_sufficient_inputs(result):
    entries = result.data["reasoning"]["rows"]
    assert all(entries[row]["sufficient"] for row in result.verdict["conflict_rows"])


def test_one_seed_gives_the_same_reasoning_twice(result, table):
    assert compared(*table).data["reasoning"] == result.data["reasoning"]


def test_a_regression_is_traced_to_its_prediction(table):
    X = table[0].dropna()
    for entry in compared(X, 2.5 * X["size"] + X.flag).data["reasoning"]["rows"]:
        assert (entry["trace"][-1]["value"], entry["counterfactual"]) == (entry["outcome"], None)


def test_there_is_no_reasoning_without_a_white_box(table):
    assert compared(*table, explainers=["shap"]).data["reasoning"] is None


def test_abduce_opens_the_white_box_of_a_saved_result(result, tmp_path, capsys):
    result.save(tmp_path)
    assert main(["abduce", str(tmp_path), "--observe", "size=6", "flag=0", "colour=blue", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["trace"]["outputs"].values()) == ["yes"]
