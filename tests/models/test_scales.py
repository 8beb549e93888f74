import numpy as np
import pandas as pd
import pytest
import zoo
from oracles import brute_force_shap
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import xaikit

X, TARGETS = zoo.shop()
X = X.assign(colour=X.colour == "green").astype(float).fillna(0)
ROWS, BACKGROUND = X[:4], X[50:60]

CLASSIFIERS = {
    "linear": lambda: LogisticRegression(C=0.05, max_iter=500),
    "network": lambda: MLPClassifier(5, max_iter=20, random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=5),
    "forest": lambda: RandomForestClassifier(3, random_state=0),
    "pipeline": lambda: make_pipeline(MinMaxScaler(), HistGradientBoostingClassifier(max_iter=5)),
    "xgboost": lambda: pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1),
    "lightgbm": lambda: pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
    "bayes": GaussianNB,
}


def brute_force(outputs):
    return brute_force_shap(
        lambda cells: outputs(pd.DataFrame(cells, columns=X.columns)), ROWS.to_numpy(), BACKGROUND.to_numpy()
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_log_odds_equal_brute_force_and_stay_compiled(kind, task):
    model = CLASSIFIERS[kind]().fit(X, zoo.as_codes(TARGETS[task], False))

    def log_odds(rows):
        chances = model.predict_proba(rows).astype(float)
        return logit(np.where(np.isin(chances, [0, 1]), chances.clip(1e-6, 1 - 1e-6), chances))

    found = xaikit.explain(model, ROWS, background=BACKGROUND, output="log-odds")
    assert found.scale == "log-odds"
    assert found.values == pytest.approx(brute_force(log_odds), abs=1e-5)
    is_sum_of_trees = task == "binary" and kind in ("boosting", "pipeline", "xgboost", "lightgbm")
    assert (found.method == "exact, from the trees") == is_sum_of_trees
    assert zoo.is_compiled(model, ROWS, BACKGROUND, output="log-odds") == (kind != "bayes")


@pytest.mark.parametrize("kind", ["linear", "boosting"])
def test_a_classifiers_value_is_its_raw_score(kind):
    model = CLASSIFIERS[kind]().fit(X, TARGETS["multiclass"])
    found = xaikit.explain(model, ROWS, background=BACKGROUND, output="value")
    assert found.values == pytest.approx(brute_force(model.decision_function), abs=1e-9)
    assert found.explained_class.tolist() == model.predict(ROWS).tolist()
    assert zoo.is_compiled(model, ROWS, BACKGROUND, output="value")


def test_log_odds_stay_exact_where_the_probability_rounds_to_one():
    model = LogisticRegression(max_iter=500).fit(X, TARGETS["binary"])
    found = xaikit.explain(model, ROWS * 100, background=BACKGROUND, output="log-odds")
    assert found.base + found.values.sum(axis=1) == pytest.approx(model.decision_function(ROWS * 100))


@pytest.mark.parametrize("name", ["shap", "integrated-gradients", "ge"])
def test_every_explainer_of_a_stock_model_is_on_the_chosen_scale(name):
    pytest.importorskip("torch")
    y = X["unit price"] + np.random.default_rng(0).logistic(size=len(X)) > 10
    result = xaikit.compare("linear", X, y, explainers=[name], rows=10, background=20, output="log-odds")
    found, output = result.explanations[name], np.array(result.data["rows"]["output"])
    assert result.data["black_box"]["scale"] == "log-odds"
    assert output.min() < -1 < 1 < output.max()
    assert found.base + found.values.sum(axis=1) == pytest.approx(output, abs=2 if name == "ge" else 1e-6)


def test_two_classes_explain_the_second_in_every_row_unless_asked():
    model = CLASSIFIERS["linear"]().fit(X, TARGETS["binary"])
    default = xaikit.explain(model, X[:20], background=BACKGROUND)
    own = xaikit.explain(model, X[:20], background=BACKGROUND, explained_class="predicted")
    assert (set(default.explained_class), default.scale) == ({"yes"}, "probability")
    assert own.explained_class.tolist() == model.predict(X[:20]).tolist()
    signs = np.where(own.explained_class == "yes", 1, -1)[:, None]
    assert own.values == pytest.approx(default.values * signs)


@pytest.mark.parametrize("explainer", ["lime", "lime:discretize=false"])
def test_limes_base_and_contributions_add_up_to_the_librarys_local_prediction(explainer):
    from lime.lime_tabular import LimeTabularExplainer

    rows = X[["unit price", "weight"]].to_numpy()
    model = LogisticRegression().fit(rows, TARGETS["binary"])
    found = xaikit.explain(model, rows[:1], explainer=explainer, background=rows)
    library = LimeTabularExplainer(rows, random_state=0, discretize_continuous=explainer == "lime")
    expected = library.explain_instance(rows[0], model.predict_proba).local_pred
    assert found.base + found.contributions.sum(axis=1) == pytest.approx(expected, abs=1e-6)
    assert found.base == pytest.approx(model.predict_proba(rows)[:, 1].mean(), abs=0.05)


def test_one_target_of_several_is_picked_by_position_or_name():
    y = pd.DataFrame({"cost": X["unit price"] * 2, "load": X.weight * 3})
    model = LinearRegression().fit(X, y)
    found = xaikit.explain(model, ROWS, background=BACKGROUND, explained_target=1)
    assert found.base + found.values.sum(axis=1) == pytest.approx(y.load[:4])
    assert (found.scale, found.explained_class) == ("value", None)
    result = xaikit.compare(model, X, y, explainers="shap", rows=4, explained_target="load")
    assert result.data["black_box"]["test_score"] == pytest.approx(1)
    with pytest.raises(xaikit.XaikitError, match=r"pick one with explained_target.*cost, load"):
        xaikit.compare(model, X, y)


@pytest.mark.parametrize(("output", "message"), [("log-odds", "no log-odds"), ("logodds", "mean 'log-odds'")])
def test_an_output_that_the_model_lacks_is_refused(output, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        xaikit.explain(LinearRegression().fit(X, X.weight), ROWS, background=BACKGROUND, output=output)
