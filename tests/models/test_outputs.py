"""What a user's model's answers mean. The oracle is the model's own rule, link and labels."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xaikit
from xaikit import XaikitError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), columns=list("abc"))
Y = (2 * X.a - X.b + RNG.normal(size=200) > 1.5) * 1
ROWS = X[:30]


def explain(model, **options):
    return xaikit.explain(model, ROWS, background=X[50:55], **options)


def output(model, **options):
    found = explain(model, **options)
    return found.base + found.values.sum(axis=1)


def catboost_with_a_threshold():
    model = (
        pytest.importorskip("catboost")
        .CatBoostClassifier(8, verbose=0, allow_writing_files=False)
        .fit(X, Y > 0)
    )
    model.set_probability_threshold(0.1)
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.05).fit(X, Y),
        lambda: TunedThresholdClassifierCV(LogisticRegression(), scoring="recall", cv=2).fit(X, Y),
        lambda: make_pipeline(
            StandardScaler(), FixedThresholdClassifier(RidgeClassifier(), threshold=-0.8)
        ).fit(X, Y),
        catboost_with_a_threshold,
    ],
)
def test_the_predicted_class_follows_the_models_own_threshold(make):
    model = make()
    predicted = explain(model, explained_class="predicted").explained_class
    assert predicted.tolist() == model.predict(ROWS).tolist()
    assert (predicted != (output(model) > 0.5)).any()


def test_a_boosters_raw_scores_get_their_link():
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

    def loss(truth, score):
        return expit(score) - truth, expit(score) * expit(-score)

    custom = lightgbm.LGBMClassifier(n_estimators=5, objective=loss, verbose=-1)
    search = GridSearchCV(make_pipeline(StandardScaler(), custom), {}, cv=2, scoring=lambda *_: 0).fit(X, Y)
    assert output(search) == pytest.approx(expit(search.best_estimator_.predict(ROWS, raw_score=True)))
    custom.fit(X, Y)
    assert output(custom.booster_, explained_class=1) == pytest.approx(
        expit(custom.predict(ROWS, raw_score=True))
    )
    raw = xgboost.XGBClassifier(n_estimators=5, objective="binary:logitraw").fit(X, Y)
    assert output(raw) == pytest.approx(expit(raw.predict(ROWS, output_margin=True)), abs=1e-6)


def test_early_stopping_is_followed_as_each_form_of_xgboost_does(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=20, early_stopping_rounds=5)
    model.fit(X, X.a, eval_set=[(X, X.a * 0.3)], verbose=False).save_model(tmp_path / "model.json")
    assert output(tmp_path / "model.json") == pytest.approx(model.predict(ROWS), abs=1e-5)
    booster = model.get_booster()
    assert output(booster) == pytest.approx(booster.predict(xgboost.DMatrix(ROWS)), abs=1e-5)


def test_a_clusterer_or_an_outlier_detector_is_known_inside_a_pipeline():
    clusters = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(X)
    assert explain(clusters).explained_class.tolist() == clusters.predict(ROWS).tolist()
    assert output(clusters, explained_class=2) == pytest.approx((clusters.predict(ROWS) == 2) * 1.0)
    outliers = make_pipeline(StandardScaler(), IsolationForest(n_estimators=3, random_state=0)).fit(X)
    assert output(outliers) == pytest.approx(outliers.decision_function(ROWS))


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestClassifier(3, random_state=0),
        lambda: MultiOutputClassifier(LogisticRegression()),
        lambda: OneVsRestClassifier(LogisticRegression()),
        lambda: pytest.importorskip("xgboost").XGBClassifier(n_estimators=3),
    ],
)
def test_one_of_a_classifiers_several_targets_is_asked_for_and_explained(make):
    y = pd.DataFrame({"late": Y, "lost": (X.c > 0) * 1})
    model = make().fit(X, y)
    chances = model.predict_proba(ROWS)
    expected = chances[1][:, 1] if isinstance(chances, list) else chances[:, 1]
    assert output(model, explained_target=1) == pytest.approx(expected, abs=1e-6)
    result = xaikit.compare(model, X, y, explained_target="lost", explainers="shap", rows=2, background=2)
    assert result.data["black_box"]["test_score"] > 0.9
    with pytest.raises(XaikitError, match="several targets; pick one"):
        explain(model)


def test_rare_classes_are_paired_with_their_numbers_even_if_never_predicted():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["heat", "wear"])
    y = np.select([rows.heat > 2.2, rows.wear > 2.2], ["overheat", "worn"], "fine")

    def model(frame):
        return softmax(np.column_stack([0 * frame.heat + 9, frame.wear, frame.heat]), axis=1)

    result = xaikit.compare(model, rows, y, explainers="shap", rows=2, background=2)
    assert result.data["dataset"]["classes"] == ["fine", "worn", "overheat"]


def test_a_function_may_name_its_outputs():
    def chances(rows):
        return pd.DataFrame({"stay": expit(-rows.a), "leave": expit(rows.a)})

    assert output(chances, explained_class="stay") == pytest.approx(expit(-ROWS.a))

    def parts(rows):
        return {"price": rows.a, "load": rows.b}

    assert output(parts, explained_target="load") == pytest.approx(ROWS.b)
    with pytest.raises(XaikitError, match="pick one with explained_target: price, load"):
        explain(parts)


def test_a_label_that_only_the_explained_rows_get_is_a_class():
    found = xaikit.explain(lambda rows: np.where(rows.a > 0, "up", "down"), ROWS, background=X[X.a < 0][:5])
    assert found.base + found.values.sum(axis=1) == pytest.approx((ROWS.a > 0) * 1.0)


def test_outputs_that_were_taken_for_probabilities_may_not_leave_their_range():
    rows = pd.DataFrame({"a": [0.1, 0.9], "b": [0.8, 0.0]})
    with pytest.raises(XaikitError, match="taken for probabilities"):
        xaikit.explain(lambda frame: frame.a + frame.b, rows[:1], background=rows[1:], explained_class=1)


@pytest.fixture
def nn():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch.nn


def forward(module, rows=ROWS):
    import torch

    return module(torch.tensor(rows.to_numpy()).to(next(module.parameters()).dtype)).detach().double().numpy()


@pytest.mark.parametrize("explainer", ["shap", "integrated-gradients"])
def test_a_networks_last_step_decides_its_link(nn, explainer):
    def explained(model, **options):
        return output(model, explainer=explainer, **options)

    heads = nn.Sequential(nn.Linear(3, 3), nn.Sigmoid())
    assert explained(heads, explained_class=2) == pytest.approx(forward(heads)[:, 2], abs=1e-5)
    logits = forward(heads[0])
    assert explained(heads, explained_class=2, output="log-odds") == pytest.approx(logits[:, 2], abs=1e-4)
    assert explained(heads[0], explained_class=2) == pytest.approx(softmax(logits, axis=1)[:, 2], abs=1e-5)
    assert explained(heads[0], explained_target=1) == pytest.approx(logits[:, 1], abs=1e-5)

    # This logit stays between 0 and 1.
    logit = nn.Linear(3, 1)
    logit.weight.data *= 0.01
    logit.bias.data[:] = 0.5
    assert explained(logit, explained_class=0) == pytest.approx(expit(-forward(logit)[:, 0]), abs=1e-5)
    assert explained(logit, output="log-odds") == pytest.approx(forward(logit)[:, 0], abs=1e-5)


def test_a_guess_is_stated_unless_the_user_has_settled_it(nn):
    with pytest.warns(UserWarning, match="explained as a value"):
        assert explain(nn.Linear(3, 1)).notes
    assert not explain(nn.Linear(3, 1), output="value").notes


@pytest.mark.parametrize("precision", ["half", "bfloat16"])
def test_probabilities_in_half_precision_get_no_second_softmax(nn, precision):
    model = getattr(nn.Sequential(nn.Linear(3, 5), nn.Softmax(dim=1)), precision)()
    assert output(model, explained_class=1) == pytest.approx(forward(model)[:, 1], abs=0.01)


@pytest.mark.parametrize(
    "pack",
    [
        lambda out: (out.sum(), out),
        lambda out: {"hidden": -out, "logits": out},
        lambda out: SimpleNamespace(logits=out),
    ],
)
def test_packed_outputs_and_a_hugging_face_config_are_read(nn, pack):
    class Packed(nn.Linear):
        config = SimpleNamespace(id2label={1: "spam", 0: "ham"}, problem_type="multi_label_classification")

        def forward(self, rows):
            return pack(super().forward(rows))

    model, plain = Packed(3, 2), nn.Linear(3, 2)
    plain.load_state_dict(model.state_dict())
    assert output(model, explained_class="ham") == pytest.approx(expit(forward(plain)[:, 0]), abs=1e-6)


@pytest.mark.parametrize("also_linear", [0, 1])
def test_gradients_are_refused_where_an_embedding_hides_a_column(nn, also_linear):
    class Shops(nn.Embedding):
        def forward(self, rows):
            return super().forward(rows[:, 1].long()) + rows[:, :1] + also_linear * rows[:, 1:]

    rows = pd.DataFrame({"a": X.a, "shop": np.arange(len(X)) % 4})
    with pytest.raises(XaikitError, match="reads shop in a way"):
        xaikit.explain(Shops(4, 1), rows[:2], explainer="saliency", background=rows)


def test_a_network_that_takes_only_integers_gets_them(nn):
    import torch

    model = nn.Sequential(nn.Embedding(4, 1), nn.Flatten(), nn.Linear(2, 1))
    rows = torch.randint(4, (40, 2))
    found = xaikit.explain(model, rows[:3], background=rows, output="value")
    assert found.base + found.values.sum(axis=1) == pytest.approx(model(rows[:3]).detach()[:, 0], abs=1e-6)
    xaikit.explain(model, rows[:3], background=rows, explainer="lime:samples=100")
