import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from xaikit import Table
from xaikit.models.adapters.wrap import train_stock
from xaikit.plugins.registry import Registry


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_large_forest_reports_progress_as_it_grows_and_is_the_forest_of_one_fit(jobs):
    X = np.random.default_rng(0).normal(size=(210, 100))
    table = Table.of(pd.DataFrame(X).assign(y=X[:, 0] > 0), "y", name="wide")
    seen = []
    model = train_stock(
        "random-forest",
        table,
        lambda _, done: seen.append(done),
        registry=Registry.installed(),
        seed=3,
        jobs=jobs,
    )
    whole = RandomForestClassifier(random_state=3).fit(X, table.y)
    assert np.array_equal(model(X), whole.predict_proba(X))
    assert model.source.get_params() == whole.get_params()
    assert len(seen) >= 10
    assert seen[-1] == 1
