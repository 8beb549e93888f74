import numpy as np
import pandas as pd
import pytest

import xaikit

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), range(500, 620), list("abc"))


def old(rows):
    return np.tanh(rows["a"]) + rows["b"]


@pytest.mark.parametrize("explainer", ["shap", "lime:samples=500"])
def test_only_a_real_change_counts_as_a_difference(explainer):
    options = {"background": X[20:], "explainer": explainer}
    same = xaikit.compare_models(old, old, X[:20], **options)
    assert not same.features["differs"].any()
    assert not same.rows["differs"].any()
    changed = xaikit.compare_models(old, lambda rows: old(rows) + rows["c"], X[:20], **options)
    assert changed.features.query("differs")["feature"].tolist() == ["c"]
    assert changed.rows["row"].tolist() == list(X.index[:20])
    assert "on c;" in repr(changed)
