import pytest

import xaikit
from xaikit.cli import main
from xaikit.plugins.registry import Registry
from xaikit.results.gate import Bound

QUICK = ["compare", "--dataset", "iris", "--model", "linear", "--rows", "10", "--explainers", "lime,shap"]


@pytest.fixture(scope="module")
def result():
    return xaikit.compare(dataset="iris", model="linear", explainers="lime,lime:samples=30,shap", rows=20)


def shortfalls(text, data):
    return Bound.parse(text, Registry.installed()).shortfalls(data)


def test_a_bound_holds_up_to_the_figure_and_no_further(result):
    figure = result.agreement.query("a == 'lime:samples=30' and metric == 'rank_agreement' and k == 3")[
        "mean"
    ].item()
    assert not shortfalls(f"shap,lime:samples=30/rank_agreement@3={figure}", result.data)
    (sentence,) = shortfalls(f"shap,lime:samples=30/Rank-Agreement@3={figure + 1e-9}", result.data)
    assert sentence.startswith("rank_agreement@3 of lime:samples=30 and shap is")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("rank_correlation=2", 3),
        ("shap/feature_agreement=2", 2),
        ("lime/faithfulness=2", 1),
        ("test_score=2", 1),
    ],
)
def test_every_figure_that_a_bound_covers_is_named(result, text, count):
    assert len(shortfalls(text, result.data)) == count
    assert not shortfalls(text.replace("=2", "=-1"), result.data)


@pytest.mark.parametrize("text", ["fidelity=0", "feature_agreement@4=0", "ge/faithfulness=0"])
def test_a_figure_that_was_not_measured_never_passes(result, text):
    assert "not measured" in shortfalls(text, result.data)[0]


def test_an_explainer_that_failed_never_passes(result):
    assert shortfalls("rank_correlation=-1", result.data | {"failures": {"mine": "it raised"}})


@pytest.mark.parametrize(
    ("bound", "status"),
    [("test_score=0.5", 0), ("test_score=1.1", 1), ("test_scor=1", 2), ("test_score=nan", 2)],
)
def test_the_exit_status_tells_a_low_figure_from_bad_input(tmp_path, bound, status):
    assert main([*QUICK, "--out", str(tmp_path), "--fail-under", bound]) == status
    assert (tmp_path / "report.html").exists() == (status < 2)
