from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from oracles import brute_force_shap
from sklearn.linear_model import LogisticRegression

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.explainers.shap import Shap
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.whitebox import WhiteBox, discover


def test_attributions_are_the_shapley_values_of_the_law_that_it_finds():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, size=(120, 3)), columns=["u", "v", "idle"])
    found = xaikit.explain(lambda t: t["u"] * t["v"], X[:3], explainer="ge", background=X)
    assert set(found.white_box.inputs) == {"u", "v"}
    expected = brute_force_shap(lambda t: t[:, 0] * t[:, 1], X.to_numpy()[:3], X.to_numpy())
    assert found.values == pytest.approx(expected, abs=1e-6)


def bent(t):
    return np.abs(t["u"] - 3) * 2 + np.sin(2 * t["v"]) + np.exp(-t["w"]) * 3


@pytest.fixture(scope="module")
def noisy():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(1, 5, size=(500, 4)), columns=["u", "v", "w", "idle"])
    return X, (bent(X) + X["idle"] + random.normal(size=500)).rename("y")


def test_without_a_law_it_copies_the_black_box_and_says_so(noisy):
    result = xaikit.compare(bent, *noisy, rows=10, background=20)
    white, values = result.data["white_box"], result.explanations
    assert (white["kind"], white["is_reference"], set(white["inputs"])) == ("copy", True, {"u", "v", "w"})
    assert white["mixed_fidelity"] > 0.99
    assert white["search_distance"] < 0.05
    assert values["ge"].values == pytest.approx(values["shap"].values, abs=0.15)
    assert "model" in result.data["ladder"]
    assert "readable copy of the black box" in str(result)


def test_where_no_law_is_found_another_seed_makes_only_the_copy_again(noisy):
    stages = set()
    xaikit.compare(
        bent, *noisy, explainers="ge", rows=3, background=5, progress=lambda stage, _: stages.add(stage)
    )
    assert {"ge: Evolving a white box", "ge: another seed: Copying the black box"} <= stages
    assert "ge: another seed: Evolving a white box" not in stages


def test_a_law_is_confirmed_once_and_then_sought_once_more_for_its_steadiness(noisy, monkeypatch):
    seeds = []
    monkeypatch.setattr(
        "xaikit.explainers.ge.discover",
        lambda *data, **more: seeds.append(more["seed"]) or discover(*data, **more),
    )
    result = xaikit.compare("tree", noisy[0], noisy[0]["u"] > 3, explainers="ge", rows=3, background=5)
    assert result.data["white_box"]["kind"] == "law"
    assert len(seeds) == len(set(seeds)) == 3


def test_an_option_asks_for_a_model_of_the_data(noisy):
    white = xaikit.compare(bent, *noisy, explainers=["ge:source=data"], rows=5).data["white_box"]
    assert white["kind"] == "fit"
    assert "idle" in white["inputs"]
    with pytest.raises(XaikitError, match="unknown source"):
        xaikit.compare(bent, *noisy, explainers=["ge:source=labels"])


@pytest.mark.parametrize("output", ["probability", "log-odds", "value"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_copy_is_on_the_scale_of_the_black_box(noisy, classes, output):
    X = noisy[0][["u", "idle"]]
    model = LogisticRegression().fit(X, np.array(["z", "a", "m"])[pd.qcut(noisy[1], classes, labels=False)])
    copy, shap = (
        xaikit.explain(model, X[:9], explainer=name, background=X[:60], output=output)
        for name in ("ge", "shap")
    )
    assert copy.values == pytest.approx(shap.values, abs=0.03 * np.abs(shap.values).max())


@dataclass
class Fixed:
    """Gives one formula under the first seed, and another under any other."""

    first: str
    other: str

    def explain(self, case):
        box = WhiteBox.parse(self.other if case.seed else self.first)
        model = wrap_white_box(box, case.training.schema, (), "value")
        return replace(Shap().explain(replace(case, model=model)), white_box=box, deterministic=False)


@pytest.mark.parametrize(
    ("first", "other", "why"),
    [
        ("y = a", "y = a", None),
        ("y = a", "y = b", "second search"),
        (*["y = a + 50*(a - b)"] * 2, "mixed rows"),
    ],
)
def test_an_unsteady_or_wild_white_box_is_no_reference(first, other, why):
    a = np.random.default_rng(0).normal(size=200)
    X = pd.DataFrame({"a": a, "b": a + 1e-4 * np.sin(np.arange(200))})
    explainers = {"lime": "lime", "shap": "shap", "box": Fixed(first, other)}
    result = xaikit.compare(lambda t: t["a"], X, a, explainers=explainers, rows=8, background=20)
    why_not = result.data["white_box"]["why_not"]
    assert why in why_not if why else why_not is None
    assert ("model" in result.data["ladder"]) == ("top feature is named by" in str(result)) == (why is None)


def test_a_shortcut_is_named_beside_a_copy(noisy):
    X, y = noisy[0].assign(leak=np.random.default_rng(1).normal(size=500)), noisy[1]
    result = xaikit.compare(
        lambda t: 5 + t["leak"] + 0.2 * t["idle"], X, y, explainers=["shap", "ge"], rows=30
    )
    assert result.data["white_box"]["kind"] == "copy"
    assert result.data["verdict"]["shortcut"]["features"] == ["leak"]
