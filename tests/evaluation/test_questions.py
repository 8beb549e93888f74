import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import xaikit

ALL = "shap,shap-conditional,local-slope"
X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), columns=list("abcd"))


def line(rows):
    return 3 * rows["a"] - 2 * rows["b"] + rows["c"]


def scores_of(result):
    assert not result.failures
    return result.scores.pivot(index="question", columns="explainer", values="mean")


def given(values, model=line, **options):
    return xaikit.compare(model, X, rows=X[:40], background=X[500:], explainers=values, **options)


@pytest.fixture(scope="module")
def own():
    return xaikit.explain(line, X[:40], background=X[500:]).values


def test_on_a_line_with_independent_columns_every_question_has_one_answer():
    result = xaikit.compare(line, X, explainers=ALL, rows=30)
    assert set(result.scores["grade"]) == {"good"}
    assert scores_of(result).loc["reliance", "shap"] == pytest.approx(1)
    assert scores_of(result).loc["sensitivity", "local-slope"] == pytest.approx(1, abs=1e-3)
    assert len(result.row_scores) == 30 * 3 * 3


def test_shap_is_not_the_best_on_reliance_where_features_stand_in_for_each_other():
    """Any one of the first three gives 1, so the best order starts with one. Shapley splits it."""
    rows, background = np.ones((1, 5)), np.zeros((1, 5))

    def model(t):
        return t[:, :3].max(axis=1) - t[:, :3].min(axis=1) * 0.4 + 0.3 * t[:, 3] + 0.25 * t[:, 4]

    best = np.array([[5.0, 1, 0, 4, 3]])
    result = xaikit.compare(
        model,
        np.vstack([rows, background] * 10),
        rows=rows,
        background=background,
        explainers={"shap": "shap", "best": best},
    )
    reliance = scores_of(result).loc["reliance"]
    assert reliance["best"] == pytest.approx(1)
    assert reliance["shap"] == pytest.approx(5 / 6)


def test_shap_is_not_good_evidence_where_the_model_sets_near_equal_columns_against_each_other():
    near = X.assign(b=X["a"] + 0.1 * X["b"], c=X["a"] + 0.1 * X["c"])
    result = xaikit.compare(
        lambda t: 6 * t["a"] - 5 * t["b"] + 0.7 * t["d"], near, explainers=ALL, question="evidence"
    )
    evidence = scores_of(result).loc["evidence"]
    assert evidence["shap"] < 0.5
    assert result.verdict["trust"] == ["shap-conditional"]


def test_shap_is_not_good_on_sensitivity_where_the_model_turns():
    result = xaikit.compare(
        lambda t: np.sin(2.5 * t["a"]) + np.cos(2.5 * t["b"]), X, explainers="shap", question="Sensitivity"
    )
    assert scores_of(result).loc["sensitivity", "shap"] < 0.5
    assert (result.verdict["trust"], result.verdict["cannot_tell"]) == ([], "no good answer")
    assert "add the explainer local-slope" in repr(result)


def test_a_score_does_not_depend_on_the_other_explainers_or_on_a_white_box(own):
    alone, among = given({"own": own}), given({"own": own, "reversed": -own, "ge": "ge"})
    pd.testing.assert_frame_equal(alone.scores, among.scores.query("explainer == 'own'"))
    pd.testing.assert_frame_equal(alone.drivers, among.drivers)
    assert alone.verdict["trust"] == among.verdict["trust"] == ["own"]


def test_reversed_values_score_the_opposite_and_zeros_score_nothing(own):
    scores = scores_of(given({"own": own, "reversed": -own, "zeros": 0 * own}))
    assert scores["reversed"].to_numpy() == pytest.approx(-scores["own"].to_numpy())
    assert scores["zeros"].to_numpy() == pytest.approx(0)


def test_unsigned_importances_are_scored_as_unsigned(own):
    noise = np.random.default_rng(0).random(own.shape)
    result = given({"sizes": np.abs(own), "noise": noise})
    assert {one.unit for one in result.explanations.values()} == {"importance"}
    assert scores_of(result).loc["reliance", "sizes"] > 0.97
    assert scores_of(result)["noise"].abs().max() < 0.3


def test_attributions_on_another_scale_are_named_and_not_trusted(own):
    result = given({"thousand": 1000 * own, "own": own})
    assert "1,000 times" in repr(result)
    assert result.verdict["trust"] == ["own"]
    model = LogisticRegression().fit(X, line(X) > 0)
    log_odds = xaikit.explain(model, X[:40], background=X[500:], output="log-odds").values
    assert 'output="log-odds"' in given({"saved": log_odds}, model).explanations["saved"].doubt
    assert given({"saved": log_odds}, model, output="log-odds").verdict["trust"] == ["saved"]


def test_answers_that_are_unrelated_between_seeds_have_no_stability():
    class Noise:
        def explain(self, case):
            return xaikit.Explanation(np.random.default_rng(case.seed).normal(size=case.rows.shape))

    result = xaikit.compare(line, X, explainers=[Noise()], rows=150)
    assert result.checks.query("check == 'seed_stability'")["mean"].item() == pytest.approx(0, abs=0.05)
    assert result.audit["seed_error"].notna().all()


def test_one_row_is_scored_but_too_few_to_trust():
    result = xaikit.compare(line, X, rows=X[7:8], explainers="shap")
    assert result.row_scores["row"].tolist() == [7] * 3
    assert result.verdict["cannot_tell"] == "too few rows"


def test_a_wide_table_is_judged_in_bundles():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 90))).add_prefix("x")
    weights = np.where(np.arange(90) % 30, 0.02, 2)
    noise = np.random.default_rng(1).normal(size=wide.shape)
    result = xaikit.compare(
        lambda t: t @ weights, wide, explainers={"shap": "shap", "noise": noise}, rows=12, background=20
    )
    assert result.verdict["trust"] == ["shap"]
    assert scores_of(result)["noise"].abs().max() < 0.5
    assert set(result.drivers.query("status == 'agreed'")["feature"]) == {"x0", "x30", "x60"}


def test_chance_allows_for_ties():
    sparse = np.zeros(X.shape)
    sparse[:, 0] = X["a"]
    table = xaikit.compare(line, X, explainers={"one": sparse, "other": 2 * sparse}, rows=20).agreement
    # A random deal names the same feature a quarter of the time. Otherwise 1 of the 6 pairs agrees.
    chance = table.query("metric == 'pairwise_rank_agreement'")["chance"].item()
    assert chance == pytest.approx(1 / 4 + 3 / 4 * 1 / 6)


def test_an_unknown_question_is_refused():
    with pytest.raises(xaikit.XaikitError, match="did you mean 'evidence'"):
        xaikit.compare(line, X, question="evidance")


def test_a_driver_of_many_classes_is_stated_for_a_class_at_the_end_of_its_range():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["size", "other"])
    y = pd.cut(X["size"], [-9, -1.1, 1.1, 9], labels=["small", "usual", "large"]).astype(str)
    model = LogisticRegression(C=100, max_iter=500).fit(X, y)
    top = xaikit.compare(model, X, y, explainers=["shap"], jobs=1).drivers.iloc[0]
    assert top.feature == "size"
    assert (top.explained_class, top.direction) in {("small", "down"), ("large", "up")}
