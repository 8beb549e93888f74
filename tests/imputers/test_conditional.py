import numpy as np
import pandas as pd
import pytest
from cases import make_case
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import shapley_of_game

import xaikit
from xaikit.imputers.conditional import Conditional
from xaikit.imputers.copula import Copula


@pytest.mark.parametrize("features", [4, 8])
def test_conditional_values_match_the_closed_form_for_a_line_on_gaussian_columns(features):
    rng = np.random.default_rng(0)
    covariance = 0.8 ** np.abs(np.subtract.outer(*[np.arange(features)] * 2))
    X, weights = rng.multivariate_normal(np.zeros(features), covariance, 4000), rng.normal(size=features)

    def worth(row, kept):
        kept = list(kept)
        return weights @ covariance[:, kept] @ np.linalg.solve(covariance[np.ix_(kept, kept)], row[kept])

    expected = np.array([shapley_of_game(lambda kept, row=row: worth(row, kept), features) for row in X[:6]])
    found = xaikit.explain(lambda t: t @ weights, X[:6], explainer="shap-conditional", background=X)
    assert np.abs(found.values - expected).sum() < 0.05 * np.abs(expected).sum()
    assert found.base + found.values.sum(axis=1) == pytest.approx(X[:6] @ weights)


def test_a_category_or_a_gap_that_follows_from_the_kept_columns_is_drawn_right():
    rng = np.random.default_rng(0)
    plan = rng.choice(["none", "basic", "full"], 600)
    X = pd.DataFrame({"plan": plan, "extra": np.where(plan == "none", "n/a", rng.choice(["yes", "no"], 600))})
    X["fee"] = np.where(plan == "none", np.nan, rng.lognormal(size=600))

    def model(rows):
        return 1.0 * (rows["extra"] == "n/a") + 2.0 * rows["fee"].isna()

    class PlanAlone:
        def explain(self, case):
            kept = np.tile([True, False, False], (len(case.rows), 1, 1))
            return xaikit.Explanation(
                Conditional().game(case)(np.arange(len(case.rows)), kept).repeat(3, axis=1)
            )

    found = xaikit.explain(model, X[:12], explainer=PlanAlone(), background=X)
    assert found.values[:, 0] == pytest.approx(model(X[:12]).to_numpy(), abs=0.02)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from([3, 70]))
def test_draws_keep_the_kept_values_and_stay_among_values_that_the_columns_can_hold(seed, rows, features):
    rng = np.random.default_rng(seed)
    X = rng.exponential(size=(rows + 2, features)) + rng.exponential(size=(rows + 2, 1))
    X[:, 0], X[:, 1] = X[:, 0] > 2, (3 * X[:, 1]).round()
    X[rng.random(X.shape) < 0.1 * (seed % 3)] = np.nan
    game = Conditional().game(make_case(lambda t: np.zeros(len(t)), X[:2], X[2:]))
    kept = np.vstack([rng.random((6, features)) < 0.5, np.zeros(features, dtype=bool)])
    points = game.filled(0, kept, np.tile(np.arange(rows), (7, 1)))
    assert np.array_equal(np.where(kept[:, None], X[0], points), points, equal_nan=True)
    assert np.array_equal(points[-1], X[2:], equal_nan=True)
    assert not ((points < np.fmin.reduce(X)) | (points > np.fmax.reduce(X))).any()
    assert not (points[..., :2] % 1 > 0).any()
    assert not np.isnan(points[..., ~np.isnan(X).any(axis=0)]).any()


def test_dependence_is_rank_correlation_for_numbers_and_cramers_v_for_categories():
    from scipy.stats.contingency import association

    rng = np.random.default_rng(0)
    a, kind = rng.normal(size=3000), rng.integers(0, 4, 3000)
    other = np.where(rng.random(3000) < 0.7, kind % 3, rng.integers(0, 3, 3000))
    dependence = Copula.of(np.column_stack([a, np.exp(3 * a), kind, other]), np.arange(4) > 1).dependence
    assert dependence[0, 1] == pytest.approx(1, abs=0.01)
    assert dependence[2, 3] == pytest.approx(association(pd.crosstab(kind, other).to_numpy()), abs=0.01)
    assert dependence[0, 2] < 0.05
