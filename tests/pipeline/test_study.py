import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.cli import main
from xaikit.explainers.shap import Shap


class Backwards:
    def explain(self, case):
        return xaikit.Explanation(-Shap().explain(case).values)


class OnlyOnTrees:
    def explain(self, case):
        if case.model.name != "tree":
            raise RuntimeError("no <b>tree</b>")
        return Shap().explain(case)


def prices(unit=1.0):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=list("abc"))
    return frame.assign(price=unit * frame.a * frame.b)


def small(explainers, seeds=3, unit=1.0):
    table = xaikit.Table.of(prices(unit), "price", name="prices")
    return xaikit.study(["iris", table], ["tree", "linear"], explainers, seeds, rows=10, jobs=1)


def test_a_run_has_the_figures_that_compare_gives():
    table = xaikit.study("quadratic", "tree,linear", "lime,shap,ge", seeds=[7], rows=10).table
    result = xaikit.compare("linear", dataset="quadratic", rows=10, seed=7)
    own = table.query("model == 'linear'").set_index("explainer")
    assert len(table) == 6
    assert own.test_score["ge"] == result.data["black_box"]["test_score"]
    assert own.white_box_fidelity["ge"] == result.data["white_box"]["fidelity"]
    assert len(result.checks) > 10
    for record in result.checks.itertuples():
        assert own.loc[record.explainer, record.check] == pytest.approx(record.mean)


def test_a_planted_bad_explainer_ranks_last_everywhere():
    found = small([Backwards(), "shap"])
    assert found.ranking[["explainer", "rank"]].to_numpy().tolist() == [["shap", 1], ["Backwards", 2]]
    assert found.verdict == {"best": "shap", "cannot_tell": None}
    assert found.scores.query("rank == 1").set_index("question")["explainer"].to_dict() == dict.fromkeys(
        ["reliance", "evidence", "sensitivity"], "shap"
    )
    assert {one["best"] for part in ("by_dataset", "by_model") for one in found.data[part].values()} == {
        "shap"
    }
    assert repr(found).startswith("shap is the best on reliance, over 12 runs")


@pytest.mark.parametrize(
    ("explainers", "seeds", "why"),
    [
        ("lime:samples=1000,lime:samples=1001", 3, "overlap"),
        (["shap", Backwards()], 1, "one seed"),
        ("shap", 2, "one explainer"),
    ],
)
def test_it_says_when_it_cannot_tell(explainers, seeds, why, tmp_path):
    found = small(explainers, seeds)
    assert found.verdict == {"best": None, "cannot_tell": why}
    assert set(found.ranking["rank"]) == {1}
    assert "Cannot tell" in found.save(tmp_path).read_text(encoding="utf-8")


def test_the_unit_of_a_target_does_not_weigh_on_the_ranking():
    euros, cents = (small("lime:samples=200,shap", 2, unit).ranking for unit in (1, 128))
    pd.testing.assert_frame_equal(euros, cents)


def test_runs_in_which_an_explainer_fails_count_for_nobody_and_are_named(tmp_path):
    found = small(["shap", OnlyOnTrees()], 2)
    assert found.data["ranking"]["runs"] == 4
    assert found.table.dropna(subset="failure").model.tolist() == ["linear"] * 4
    page = found.save(tmp_path).read_text(encoding="utf-8")
    assert "OnlyOnTrees failed in 4 of 8 runs: RuntimeError: no &lt;b&gt;tree" in page


def test_the_command_writes_one_table_and_one_report(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices().to_csv("=1+1.csv", index=False)
    datasets = "Iris, =1+1.csv:target=Price:drop=c,=1+1.csv:target=a:name=other"
    options = ["--models", "Linear", "--explainers", "lime,shap", "--seeds", "2", "--rows", "5"]
    assert main(["study", "--datasets", datasets, *options]) == 0
    assert "3 data sets × 1 model × 2 seeds" in capsys.readouterr().out
    folder = Path("reports/study")
    assert pd.read_csv(folder / "study.csv").dataset.tolist() == ["iris"] * 4 + ["'=1+1"] * 4 + ["other"] * 4
    assert xaikit.Study.load(folder).data["grid"]["datasets"]["=1+1"]["features"] == 2
    page = (folder / "report.html").read_text("utf-8")
    assert main(["report", str(folder)]) == main(["report", str(folder), "--out", "again"]) == 0
    assert (folder / "report.html").read_text("utf-8") == page
    unlinked, links = re.subn(r'<a href="./runs/[^"]*">(.*?)</a>', r"\1", page)
    unlinked = unlinked.replace(", with a link to that run&#39;s own report", "")
    assert (Path("again/report.html").read_text("utf-8"), links) == (unlinked, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--datasets irs", "did you mean 'iris'"),
        ("--datasets iris,iris", "asked for twice"),
        ("--datasets ,", "at least one data set"),
        ("--datasets prices.csv", "prices.csv:target=price"),
        ("--datasets prices.csv:taget=a", "did you mean 'target'"),
        ("--datasets iris --models forest.joblib", "cannot read the model"),
        ("--datasets iris --models lnear", "did you mean 'linear'"),
        ("--datasets iris --seeds 0", "seeds must be"),
        ("--datasets iris --seeds 99999999999", "at most 1,000 seeds"),
        ("--datasets iris --explainers prices.csv", "belong in compare"),
        (
            "--datasets iris --models tree --seeds 1 --explainers shap,ge:knowledge=no.toml",
            "cannot read no.toml",
        ),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices().to_csv("prices.csv", index=False)
    assert main(["study", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_first_stored_format_still_opens_and_a_newer_one_is_refused(tmp_path):
    found = xaikit.Study.load(Path(__file__).with_name("study-format-1.json"))
    assert found.ranking.explainer.tolist() == ["shap", "lime"]
    found.save(tmp_path)
    assert xaikit.Study.load(tmp_path) == found
    (tmp_path / "study.json").write_text(json.dumps(found.data | {"format_version": 99}))
    with pytest.raises(xaikit.XaikitError, match="newer xaikit"):
        xaikit.Study.load(tmp_path)
