import pandas as pd
from sklearn.utils.estimator_checks import parametrize_with_checks

from xaikit import WhiteBoxClassifier, WhiteBoxRegressor


@parametrize_with_checks([WhiteBoxClassifier(effort=0.01), WhiteBoxRegressor(effort=0.01)])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_a_fitted_estimator_prints_its_model_with_the_users_names(uniform):
    X = uniform(["mass", "speed", "colour"])
    energy = pd.Series(X.mass * X.speed**2 / 2, name="energy")
    assert str(WhiteBoxRegressor().fit(X, energy)) == "energy = 0.5*mass*speed^2"
    assert str(WhiteBoxRegressor().fit(X.to_numpy(), energy.to_numpy())) == "y = 0.5*x0*x1^2"
