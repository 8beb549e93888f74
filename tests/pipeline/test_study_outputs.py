"""Studies of fitted models and images, each run's own result, paired tests, and the tables for a paper."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import xaikit
from xaikit.evaluation.ranking import holm
from xaikit.modalities.image.modality import Images

FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=list("abc"))
PRICE = FRAME.a * FRAME.b**2
ODD_LABEL = "a_b|<i>&50%"


@pytest.fixture(scope="module")
def study():
    explainers = {"shap": "shap", ODD_LABEL: "lime:samples=50", "random": "random"}
    datasets = {"../Prices": (FRAME, PRICE)}
    return xaikit.study(datasets, "tree", explainers, seeds=4, checks="sparseness,pgi", rows=8, jobs=1)


def test_a_paired_test_is_scipys_on_one_data_set(study):
    scores = study.table.pivot(index="seed", columns="explainer", values="reliance")
    tests = study.paired_tests.query("question == 'reliance'")
    assert len(tests) == 3
    for test in tests.itertuples():
        expected = stats.ttest_rel(scores[test.a], scores[test.b])
        assert test.p == pytest.approx(expected.pvalue)
        assert (test.low, test.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_tables_hold_the_chosen_checks_and_keep_names_as_text(study):
    table = pd.read_csv(io.StringIO(study.to_csv()), index_col="explainer")
    means = study.table.groupby("explainer")[["reliance", "sparseness", "pgi"]].mean()
    pd.testing.assert_frame_equal(table.loc[means.index, means.columns], means)
    lines = {line.split(" | ")[0]: line for line in study.to_markdown().splitlines()}
    assert f"**{table.reliance['shap']:.3f} ± " in lines["| shap"]
    assert not lines["| random"].split(" | ")[1].startswith("**")
    assert r"| a\_b\|\<i\>\&50%" in lines
    latex = study.to_latex()
    assert latex.isascii()
    assert r"a\_b\textbar{}\textless{}i\textgreater{}\&50\% & " in latex
    assert {line.count(" & ") for line in latex.splitlines() if line.endswith(r"\\")} == {6}


def test_each_runs_result_is_saved_inside_the_folder_and_read_back(study, tmp_path):
    study.save(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    loaded = xaikit.Study.load(tmp_path / "out")
    assert loaded == study
    result = loaded.result("../Prices", "tree", 2)
    assert result == study.result("../Prices", "tree", 2)
    alone = xaikit.compare("tree", FRAME, PRICE, explainers="shap", rows=8, seed=2)
    np.testing.assert_allclose(result.explanations["shap"].values, alone.explanations["shap"].values)
    assert all((tmp_path / "out" / run["page"]).is_file() for run in loaded.data["runs"])
    with pytest.raises(xaikit.XaikitError, match="holds no result"):
        loaded.result("../Prices", "tree", 9)


def test_a_study_without_rows_replaces_every_earlier_run(study, tmp_path):
    study.save(tmp_path)
    cell = repr(study.result("../Prices", "tree").rows.iloc[0, 0].item())
    fewer = xaikit.study({"../Prices": (FRAME, PRICE)}, "tree", "shap", seeds=1, rows=8)
    assert any(cell in file.read_text() for file in tmp_path.rglob("*.json"))
    fewer.without_rows().save(tmp_path)
    assert len(list((tmp_path / "runs").iterdir())) == 1
    assert not any(cell in file.read_text(encoding="utf-8") for file in tmp_path.rglob("*.*"))


def test_fitted_models_go_with_their_own_data_sets():
    own = {"one": LinearRegression().fit(FRAME, PRICE), "two": lambda rows: rows["a"] * rows["b"]}
    datasets = {"one": (FRAME, PRICE), "two": (FRAME[["a", "b"]], PRICE)}
    study = xaikit.study(datasets, {"mine": own, "tree": {"one": "tree"}}, "shap,random", 2, rows=5, jobs=1)
    assert study.table.failure.isna().all()
    assert set(study.results) == {
        (*pair, seed) for pair in [("one", "mine"), ("one", "tree"), ("two", "mine")] for seed in (0, 1)
    }
    explanation = study.result("one", "mine").explanations["shap"]
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, own["one"].predict(explanation.rows))


def test_a_study_of_images(tmp_path):
    pytest.importorskip("torch")
    model, images = Images().example()
    study = xaikit.study({"noise": images}, model, "occlusion,random", seeds=2, regions=4, jobs=1)
    assert study.table.failure.isna().all()
    assert study.ranking.explainer.tolist() == ["occlusion", "random"]
    assert study.save(tmp_path).is_file()


def test_the_second_stored_format_opens_whole(tmp_path):
    study = xaikit.Study.load(Path(__file__).with_name("study-format-2.json"))
    assert study.ranking.explainer.tolist() == ["shap", "random"]
    assert study.paired_tests.question.tolist() == ["reliance", "evidence", "sensitivity"]
    assert "Sparseness" in study.to_latex()
    study.save(tmp_path)
    assert xaikit.Study.load(tmp_path) == study
