import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression

import xaikit
from xaikit.evaluation.ladder import STEPS
from xaikit.metrics.agreement import sign_agreement
from xaikit.modalities.table import subject


@pytest.fixture(scope="module")
def quadratic():
    return xaikit.compare(dataset="quadratic", seed=1)


def without_timings(result):
    explanations = {name: {**one, "seconds": 0} for name, one in result.data["explanations"].items()}
    return {**result.data, "explanations": explanations}


class Returns:
    def __init__(self, make, unit="contribution"):
        self.make, self.unit = make, unit

    def explain(self, case):
        return xaikit.Explanation(self.make(case), self.unit)


def test_the_white_box_on_quadratic_is_exact_and_beats_the_forest(quadratic):
    white, black = quadratic.data["white_box"], quadratic.data["black_box"]
    assert white["test_score"] == 1
    assert white["fidelity"] == black["test_score"] < 0.95
    assert white["is_reference"]


def test_every_pair_has_six_metrics_with_interval_chance_and_ceiling(quadratic):
    table = quadratic.agreement
    assert table.groupby(["a", "b"])["metric"].nunique().tolist() == [6, 6, 6]
    assert table["mean"].between(table["low"], table["high"]).all()
    assert table[["chance", "ceiling"]].notna().all(axis=None)
    assert (table.query("metric == 'feature_agreement' and k == 3")[["low", "chance"]] == 1).all(axis=None)


def test_agreement_is_that_of_the_stored_values(quadratic):
    lime, shap = quadratic.explanations["lime"], quadratic.explanations["shap"]
    wanted = "a == 'lime' and b == 'shap' and metric == 'sign_agreement' and k == 2"
    for table, values in (
        (quadratic.agreement, lime.values),
        (quadratic.agreement_converted, lime.contributions),
    ):
        assert table.query(wanted)["mean"].item() == pytest.approx(
            sign_agreement(values, shap.values, 2).mean()
        )


def test_the_ladder_runs_from_lime_to_the_white_box(quadratic):
    gap = quadratic.explanations["ge"].values - quadratic.explanations["lime"].values
    assert sum(quadratic.ladder_steps.values()).to_numpy() == pytest.approx(gap, abs=1e-9)
    assert tuple(quadratic.data["ladder"]) == STEPS
    assert quadratic.ladder["share"].sum() == pytest.approx(1)


def test_the_discriminant_as_a_column_helps_the_black_box(quadratic):
    enrichment = quadratic.data["enrichment"]
    assert enrichment["after"]["test_score"]["low"] > enrichment["before"]["test_score"]["high"]
    assert enrichment["shap_weight"]["mean"] > 0.5


def test_one_seed_gives_the_same_numbers_on_any_number_of_cores(quadratic):
    assert without_timings(xaikit.compare(dataset="quadratic", seed=1, jobs=1)) == without_timings(quadratic)


def test_a_saved_result_loads_whole(quadratic, tmp_path):
    quadratic.save(tmp_path / "out")
    assert xaikit.load(tmp_path / "out") == quadratic
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["report.html", "result.json"]


def test_a_result_of_format_1_still_opens_and_renders(tmp_path):
    stored = xaikit.load(Path(__file__).with_name("result-format-1.json"))
    assert stored.explanations["shap"].values.shape == (4, 3)
    assert len(stored.ladder) == 6
    assert "4*a*c" in stored.save(tmp_path).read_text(encoding="utf-8")


def test_a_result_from_a_newer_release_is_refused(quadratic, tmp_path):
    (tmp_path / "result.json").write_text(json.dumps({**quadratic.data, "format_version": 99}))
    with pytest.raises(xaikit.XaikitError, match="newer xaikit"):
        xaikit.load(tmp_path)


def test_no_held_out_row_reaches_the_black_box_the_search_or_the_background(monkeypatch):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=list("abc"))
    X = pd.concat([X, X[:30]], ignore_index=True)
    seen, train = [], subject.train_stock

    def spy_on_training(name, table, *rest, **options):
        seen.append(table.X.to_numpy())
        return train(name, table, *rest, **options)

    def spy(case):
        seen.extend([case.background, case.training.X.to_numpy()])
        return case.rows

    monkeypatch.setattr(subject, "train_stock", spy_on_training)
    result = xaikit.compare("tree", X, X["a"] > 0, explainers=[Returns(spy)])
    assert len(result.rows) == result.data["dataset"]["held_out_rows"]
    assert len(seen) >= 3
    assert not set(map(tuple, np.vstack(seen))) & set(map(tuple, result.rows.to_numpy()))


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda case: 1 / 0, "ZeroDivisionError"),
        (lambda case: case.rows * np.nan, "NaN"),
        (lambda case: case.rows[:, :1], "shape"),
    ],
)
def test_a_failing_explainer_is_reported_and_the_others_are_kept(make, why):
    result = xaikit.compare(
        "tree", dataset="iris", explainers={"bad": Returns(make), "lime": "lime", "shap": "shap"}
    )
    assert list(result.explanations) == ["lime", "shap"]
    assert why in result.failures["bad"]


def test_an_explainer_that_overwrites_its_rows_does_not_change_the_next_ones():
    def overwrite(case):
        case.rows[:] = 0
        return case.rows

    runs = [{"shap": "shap"}, {"vandal": Returns(overwrite), "shap": "shap"}]
    alone, after = (
        xaikit.compare("tree", dataset="iris", explainers=run).explanations["shap"] for run in runs
    )
    assert np.array_equal(alone.values, after.values)


def test_the_signs_of_slopes_are_compared_with_shap_only_once_converted():
    X, y = load_diabetes(return_X_y=True)
    explainers = {"slopes": "lime:discretize=false:samples=500", "shap": "shap"}
    result = xaikit.compare(LinearRegression().fit(X, y), X, y, explainers=explainers, rows=6)
    assert "sign_agreement" not in set(result.agreement["metric"])
    assert result.agreement_converted.query("metric == 'sign_agreement' and k == 10")["mean"].item() > 0.95


@pytest.mark.parametrize("model", ["random-forest", "linear", "tree", "boosting", "mlp"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_each_stock_model_learns_a_table_with_categories_and_gaps_and_has_a_compiled_form(model, task):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": rng.choice(["p", "q", "r"], 300), "size": rng.normal(size=300)})
    y = 100 * (X["size"] + 2 * (X["kind"] == "q"))
    X.loc[::30, "kind"], X.loc[5::40, "size"] = None, np.nan
    structures = []
    spy = Returns(lambda case: (structures.append(case.model.structure), np.zeros(case.rows.shape))[1])
    result = xaikit.compare(
        model, X, y > 60 if task == "classification" else y, explainers=["shap", spy], rows=10
    )
    shap = result.explanations["shap"]
    assert result.data["black_box"]["test_score"] > 0.75
    assert shap.values.sum(axis=1) + shap.base == pytest.approx(result.data["rows"]["output"])
    assert structures[0] is not None
