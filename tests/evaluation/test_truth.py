import numpy as np
import pytest

import xaikit
from xaikit.cli import main


def test_the_table_has_the_correlation_and_noise_that_were_asked_for():
    table = xaikit.synthetic_table(correlation=0.7, noise=0.5, interaction=2, features=3, rows=20_000)
    np.testing.assert_allclose(table.X.corr(), 0.7 + 0.3 * np.eye(3), atol=0.02)
    x1, x2, _ = table.X.to_numpy().T
    law = x1 - 0.5 * x2 + 2 * x1 * x2
    assert (table.y - law).std() / law.std() == pytest.approx(0.5, abs=0.02)


def test_the_conditional_means_are_those_of_a_gaussian():
    law, rng = xaikit.synthetic_table(correlation=0.6, features=4).law, np.random.default_rng(0)
    row, covariance = rng.normal(size=4), 0.6 + 0.4 * np.eye(4)
    for kept in (np.arange(16)[:, None] >> np.arange(4)) % 2 == 1:
        gain = covariance[:, kept] @ np.linalg.inv(covariance[np.ix_(kept, kept)])
        mean, spread = gain @ row[kept], covariance - gain @ covariance[kept]
        expected = mean @ law.weights + mean[0] * mean[1] + spread[0, 1]
        assert law.expected(row[None], kept[None, None]).item() == pytest.approx(expected)


def test_on_the_law_itself_each_question_has_its_own_winner():
    table = xaikit.synthetic_table(correlation=0.8)
    explainers = "shap,shap-conditional,local-slope,random"
    checks = xaikit.compare(table.law, dataset=table, explainers=explainers, rows=30).checks
    means = checks.pivot(index="explainer", columns="check", values="mean").filter(like="truth")
    assert means.idxmax().to_dict() == {
        "truth_reliance": "shap",
        "truth_evidence": "shap-conditional",
        "truth_sensitivity": "local-slope",
    }
    assert means.truth_reliance["shap"] == pytest.approx(1)
    assert means.max().min() > 0.93
    assert means.loc["random"].abs().max() < 0.25


def test_a_study_takes_the_options_and_prints_the_truth():
    study = xaikit.study("synthetic:noise=0.5:rows=200", "linear", "shap,random", 1, rows=5)
    assert list(study.data["grid"]["datasets"]) == ["synthetic:noise=0.5:rows=200"]
    assert "Truth: evidence" in study.to_markdown()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("corelation=0.5", "did you mean 'correlation'"),
        ("noise=much", "must be a number"),
        ("features=99", "to 14"),
    ],
)
def test_bad_options_get_one_line(option, message, tmp_path, capsys):
    assert main(["compare", "--dataset", f"synthetic:{option}", "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
