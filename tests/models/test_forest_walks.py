import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from xaikit.models.compiled.structure import compiled_form
from xaikit.models.routes import Route


@pytest.fixture(
    scope="module",
    params=[
        (RandomForestClassifier(130, random_state=0), 5),
        (RandomForestClassifier(3, random_state=0), 140),
        (HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=2), 5),
    ],
    ids=["more trees than go down at once", "wide", "double precision, with a score for each class"],
)
def fitted(request):
    model, features = request.param
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, size=(80, features)) / 10
    X[rng.random(X.shape) < 0.15] = np.nan
    model.fit(X, rng.integers(0, 3, len(X)))
    # Halfway between two values is a threshold, where the library's rounding decides the side.
    return model, X + rng.choice([0, 0.05, np.nextafter(0.05, 1), 0.05 - 1e-9], X.shape)


@pytest.mark.parametrize("stops", [1, 2, 23, 63, 64, 65, 128, 150])
def test_every_point_of_a_walk_has_the_models_own_output(fitted, stops):
    model, X = fitted
    rng, rows, removed = np.random.default_rng(stops), X[:7], X[-5:]
    coalitions, outputs = rng.random((len(rows), stops, X.shape[1])) < 0.5, rng.integers(0, 3, len(rows))
    points = np.where(coalitions[:, None], rows[:, None, None], removed[:, None])
    expected = model.predict_proba(points.reshape(-1, X.shape[1])).reshape(*points.shape[:3], 3)
    walked = compiled_form(model).walk(rows[:, None], removed, Route.through(coalitions), outputs)
    assert walked == pytest.approx(expected[np.arange(len(rows)), ..., outputs], abs=1e-12)


def test_a_points_output_is_the_same_to_the_last_bit_whatever_is_asked_with_it(fitted):
    model, X = fitted
    forest, outputs = compiled_form(model), np.ones(len(X), int)
    alone, in_a_long_walk = (
        forest.walk(X[:, None], X[:1], Route.through(np.ones((stops, X.shape[1]))), outputs)[:, 0, -1]
        for stops in (1, 64)
    )
    assert np.array_equal(alone, in_a_long_walk)
