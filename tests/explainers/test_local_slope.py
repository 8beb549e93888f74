import numpy as np
import pandas as pd
import pytest

import xaikit

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=300), "b": 100 * rng.random(300), "kind": rng.choice(["p", "q"], 300)})


def test_slopes_are_the_derivatives_per_standard_deviation_and_a_categorys_is_its_contribution():
    def model(rows):
        return rows["a"] ** 2 - 0.03 * rows["b"] + 2.0 * (rows["kind"] == "q")

    rows = X[X["a"].abs() < 1.5][:8]
    found = xaikit.explain(model, rows, explainer="local-slope:samples=20000", background=X)
    is_q = X["kind"] == "q"
    expected = [
        2 * rows["a"] * X["a"].std(),
        np.full(8, -0.03 * X["b"].std()),
        2 * (is_q[rows.index] - is_q.mean()),
    ]
    assert found.values == pytest.approx(np.transpose(expected), abs=0.07)


def test_the_radius_grows_where_the_model_is_flat():
    row = X[:1].assign(a=-1.5)
    found = xaikit.explain(lambda rows: 1.0 * (rows["a"] > 0), row, explainer="local-slope", background=X)
    assert found.values[0, 0] > 5 * np.abs(found.values[0, 1:]).max() > 0
