import numpy as np

import xaikit
from xaikit.testing import check_plugin

ROWS = np.random.default_rng(0).normal(size=(30, 5))


def model(x):
    return 4 * x[:, 1] * x[:, 3] + x[:, 0] * x[:, 2] * x[:, 4] / 10


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("shapiq")


def test_a_full_budget_gives_the_exact_shapley_values():
    ours, exact = (
        xaikit.explain(model, ROWS[:4], explainer=name, background=ROWS) for name in ("shapiq", "shap")
    )
    np.testing.assert_allclose(ours.values, exact.values, atol=1e-5)


def test_the_strongest_pair_is_named():
    found = xaikit.explain(model, np.full((1, 5), 2.0), explainer="shapiq", background=ROWS)
    assert found.words[0][0].startswith("x1 × x3: +")
