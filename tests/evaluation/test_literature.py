"""The checks that are off by default: each against its definition, and against a bad answer."""

from dataclasses import replace

import numpy as np
import pytest

import xaikit
from xaikit.evaluation.checks import infidelity, prediction_gap, robustness
from xaikit.evaluation.checks.sparseness import Sparseness
from xaikit.plugins.registry import Registry
from xaikit.testing import check_plugin
from xaikit.testing.explainers import usual_case

HIGHER, LOWER = ["pgi", "sparseness", "roar"], ["pgu", "ris", "ros", "max_sensitivity", "infidelity"]


@pytest.fixture(scope="module")
def run():
    case, shap = usual_case(), xaikit.Shap()
    case = replace(case, background=case.background[:10])
    subject = xaikit.ModelAndData.of(case, "toy")
    return xaikit.Run("shap", shap, case, xaikit.run_explainer(shap, case), subject=subject)


class Even:
    def explain(self, case):
        return xaikit.Explanation(np.ones(case.rows.shape))


class Jumpy:
    """SHAP, but its values jump when a row moves by a hair."""

    def explain(self, case):
        values = xaikit.Shap().explain(case).values
        return xaikit.Explanation(values * np.exp(3 * np.sin(1e4 * case.rows)), deterministic=True)


@pytest.fixture(scope="module")
def means():
    table = xaikit.synthetic_table(correlation=0, interaction=0, rows=400)
    explainers = ["shap", "random", Even(), Jumpy()]
    result = xaikit.compare(
        "linear", dataset=table, explainers=explainers, checks=HIGHER + LOWER, background=10
    )
    assert result.failures == {}
    return result.checks.pivot(index="explainer", columns="check", values="mean")


@pytest.mark.parametrize(
    ("check", "bad"),
    [
        *((name, "random") for name in ("pgi", "pgu", "roar", "infidelity")),
        *((name, "Jumpy") for name in ("ris", "ros", "max_sensitivity")),
        ("sparseness", "Even"),
    ],
)
def test_a_bad_answer_fails(means, check, bad):
    better, worse = means.loc[["shap", bad] if check in HIGHER else [bad, "shap"], check]
    assert better > 1.1 * worse


@pytest.mark.parametrize("name", HIGHER + LOWER)
def test_it_keeps_the_contract_and_is_off_by_default(name):
    check_plugin(name)
    assert not Registry.installed().instance("check", name).default


def test_the_prediction_gaps_by_their_definition(run):
    case, noisy = run.case, prediction_gap.noisy_rows(run.case)
    for row, (own, output) in enumerate(zip(case.rows, case.outputs, strict=True)):
        is_top = np.arange(4) == np.abs(run.explanation.values[row]).argmax()
        for check, moves in ((prediction_gap.important, is_top), (prediction_gap.unimportant, ~is_top)):
            gaps = case.model(np.where(moves, noisy[:, row], own)) - case.model(own[None])
            assert check.score(run)[row] == pytest.approx(np.abs(gaps[:, output]).mean())


def test_the_stabilities_by_their_definition(run):
    case, own, norm = run.case, run.explanation.values, np.linalg.norm
    ratios = []
    for nearby in robustness.nearby_samples(case):
        change = own - xaikit.run_explainer(run.explainer, replace(case, rows=nearby)).values
        before, after = case.model(case.rows), case.model(nearby)
        relative = norm(change / own, axis=1) * (before.argmax(axis=1) == after.argmax(axis=1))
        causes = norm((case.rows - nearby) / case.rows, axis=1), norm(before - after, axis=1)
        ratios.append([norm(change, axis=1) / norm(own, axis=1), *(relative / cause for cause in causes)])
    checks = robustness.MaxSensitivity, robustness.RelativeInputStability, robustness.RelativeOutputStability
    np.testing.assert_allclose([check().score(run) for check in checks], np.max(ratios, axis=0), rtol=1e-6)


def test_infidelity_and_sparseness_by_their_definition(run):
    case, own = run.case, run.explanation.values[0]
    errors = [
        own[removed].sum()
        - (case.model(case.rows[:1]) - case.model(np.where(removed, case.background, case.rows[0]))).mean(
            axis=0
        )
        for removed in infidelity.removals(case)
    ]
    expected = np.mean(np.square(errors), axis=0)[case.outputs[0]]
    assert infidelity.Infidelity().score(run)[0] == pytest.approx(expected)
    gini = np.abs(np.subtract.outer(abs(own), abs(own))).mean() / (2 * abs(own).mean())
    assert Sparseness().score(run)[0] == pytest.approx(gini)


def test_they_take_categories_gaps_and_classes():
    frame = xaikit.synthetic_table(features=3, rows=150).X
    labels = np.where(frame.x1 > 0, "yes", "no")
    frame = frame.assign(x2=frame.x2.mask(frame.x2 > 1), x3=np.where(frame.x3 > 0, "red", "blue"))
    result = xaikit.compare("tree", frame, labels, explainers="occlusion", checks=HIGHER + LOWER, rows=10)
    assert result.failures == {}
    assert set(HIGHER + LOWER) <= set(result.checks.check)
