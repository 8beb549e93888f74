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


def trained(name, X, y):
    table = Table.of(X.assign(y=y), "y", name="table", keep=list(X.columns))
    return train_stock(name, table, lambda *_: None, registry=Registry.installed(), seed=0, jobs=1)


@pytest.mark.parametrize("name", ["tree", "boosting", "linear"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1, 1e12), (1e40, 0)])
@pytest.mark.parametrize("changed", ["column", "target"])
def test_a_stock_model_sees_any_unit_and_offset(name, scale, shift, changed):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    y = X.a + 0.2 * X.b
    X, y = (X.assign(a=X.a * scale + shift), y) if changed == "column" else (X, y * scale + shift)
    model = trained(name, X[:300], y[:300])
    assert model.structure is not None
    assert (model.predict(X[300:].to_numpy()) - y[300:]).std() < 0.3 * y.std()


def test_a_forest_of_many_classes_gets_larger_leaves(monkeypatch):
    monkeypatch.setattr("xaikit.models.adapters.wrap.MOST_ROWS_TIMES_CLASSES", 400)
    model = trained(
        "random-forest", pd.DataFrame({"a": np.arange(100.0)}), [f"k{n // 5}" for n in range(100)]
    )
    assert model.source.min_samples_leaf == 5
    assert "at least 5 rows" in model.notes[0]
