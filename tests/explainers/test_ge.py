import numpy as np
import pandas as pd
import pytest
from oracles import brute_force_shap

import xaikit


def test_attributions_are_the_shapley_values_of_the_law_that_it_finds():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, size=(120, 3)), columns=["u", "v", "idle"])
    found = xaikit.explain(lambda t: t["u"] * t["v"], X[:3], explainer="ge", background=X)
    assert set(found.white_box.inputs) == {"u", "v"}
    expected = brute_force_shap(lambda t: t[:, 0] * t[:, 1], X.to_numpy()[:3], X.to_numpy())
    assert found.values == pytest.approx(expected, abs=1e-6)
