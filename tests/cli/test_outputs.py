"""No command writes over its input or over a different job's result, and a failed write changes nothing."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.cli import main
from xaikit.core.files import write_texts
from xaikit.pipeline import discovery

COMPARE = "compare --dataset t.csv --target y --model linear --explainers shap --rows 5 --no-cache"
STUDY = "study --datasets t.csv:target=y --models linear --explainers shap --seeds 1 --rows 5 --jobs 1"
DISCOVER = "discover --dataset t.csv --target y --effort 0.02 --jobs 1"


def run(command):
    return main(command.split())


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    frame = frame.assign(y=2 * frame.a, z=3 * frame.b)
    Path("other").mkdir()
    for path in ("t.csv", "other/t.csv"):
        frame.to_csv(path, index=False)
    return frame


@pytest.mark.parametrize("command", [COMPARE, STUDY, DISCOVER])
def test_a_job_replaces_its_own_result_and_another_only_by_force(command, capsys):
    assert run(f"{command} --out out") == run(f"{command.replace('t.csv', './t.csv')} --out out") == 0
    before = contents()
    others = [command.replace(" y ", " z ").replace("=y", "=z"), command.replace("t.csv", "other/t.csv")]
    for other in others:
        assert run(f"{other} --out out") == 2
        assert "--force" in capsys.readouterr().err
    assert contents() == before
    assert run(f"{others[0]} --out out --force") == 0
    assert contents().keys() == before.keys()
    assert contents() != before


def test_without_out_each_job_keeps_a_folder_of_its_own():
    for model in ("linear", "tree", "linear", "tree"):
        assert run(COMPARE.replace("linear", model)) == 0
    models = {path.name: xaikit.load(path).data["black_box"]["name"] for path in Path("reports").iterdir()}
    assert models == {"t": "linear", "t-2": "tree"}


def test_two_commands_share_a_folder_and_keep_their_pages():
    for command in (COMPARE, DISCOVER, COMPARE, DISCOVER):
        assert run(f"{command} --out out") == 0
    assert run("report out") == 0
    assert "xaikit compare" in Path("out/report.html").read_text(encoding="utf-8")
    assert "xaikit discover" in Path("out/report-discover.html").read_text(encoding="utf-8")


def test_a_report_is_rebuilt_over_its_own_page_only():
    assert run(f"{COMPARE} --out one") == run(f"{COMPARE.replace(' y ', ' z ')} --out two") == 0
    assert [run(f"report one --out {out}") for out in ("one", "new", "new", "two")] == [0, 0, 0, 2]


def test_from_python_too_only_the_same_job_is_replaced(table):
    compare = partial(xaikit.compare, "linear", table[["a", "b"]], explainers=["shap"], rows=5)
    compare(table.y).save("out/")
    compare(table.y, seed=1).save("out/")
    with pytest.raises(xaikit.XaikitError, match="overwrite=True"):
        (other := compare(table.z)).save("out/")
    other.save("out/", overwrite=True)
    assert xaikit.load("out").data["dataset"]["target"] == "z"


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("command", "name"), [(COMPARE, "result.json"), (STUDY, "study.csv"), (DISCOVER, "exceptions.csv")]
)
def test_an_input_is_not_replaced_under_any_name(command, name, link, capsys):
    link("t.csv", name)
    before = contents()
    assert run(f"{command} --out . --force") == 2
    assert "is an input" in capsys.readouterr().err
    assert contents() == before


def test_files_of_other_programs_are_kept():
    Path("result.json").write_text('{"loss": 0.1}')
    Path("study.csv").write_text("patient,dose\n1,2\n")
    Path("m").mkdir()
    xaikit.WhiteBox.parse("y = a").save("m/whitebox.json")
    before = contents()
    commands = [f"{COMPARE} --out .", f"{STUDY} --out .", f"{DISCOVER} --out m"]
    commands += [f"predict m t.csv --out {out}" for out in ("m/whitebox.json", "study.csv", "result.json")]
    assert [run(command) for command in commands] == [2] * 6
    assert contents() == before
    assert run("predict m t.csv --out p.csv") == run("predict m t.csv --out p.csv") == 0


def test_another_network_does_not_replace_a_checkpoint(capsys):
    pytest.importorskip("captum")
    metrics = {"dataset": {"name": "coco"}, "recipe": {"backbone": "tiny"}}
    Path("metrics.json").write_text(json.dumps(metrics))
    assert run("train --dataset shapes --out .") == 2
    assert "different job" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["t.csv/out", "x" * 300, "loop", "taken"])
@pytest.mark.parametrize("command", [COMPARE, STUDY, DISCOVER])
def test_an_unwritable_folder_is_noticed_before_the_data_is_read(command, out, capsys):
    Path("loop").symlink_to("loop")
    Path("taken/report.html").mkdir(parents=True)
    assert run(f"{command.replace('t.csv', 'absent.csv')} --out {out}") == 2
    assert "cannot write" in capsys.readouterr().err


def test_an_interrupted_search_is_saved_only_where_no_model_is(monkeypatch):
    def interrupt(stage, done):
        if done < 1 and "ompiling" not in stage:
            raise KeyboardInterrupt

    assert run(f"{DISCOVER} --out finished") == 0
    before, discover = contents("finished"), discovery.discover
    monkeypatch.setattr(discovery, "discover", lambda *a, **k: discover(*a, **k | {"progress": interrupt}))
    assert run(f"{DISCOVER} --out finished") == run(f"{DISCOVER} --out new") == 130
    assert contents("finished") == before
    assert xaikit.WhiteBox.load("new").target == "y"


@pytest.fixture
def old_files():
    for name in ("plain", "behind", "twin", "last"):
        Path(name).write_text("old")
        Path(name).chmod(0o640)
    Path("soft").symlink_to("behind")
    Path("hard").hardlink_to("twin")
    return dict.fromkeys(map(Path, ["plain", "soft", "hard", "fresh", "last"]), "new")


def test_files_keep_their_permissions_and_links_are_written_through(old_files):
    write_texts(old_files)
    for path in map(Path, ["plain", "behind", "twin"]):
        assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert Path("soft").is_symlink()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_files_change_together_or_not_at_all(old_files, monkeypatch, error):
    def fail_at_last(scratch, path, replace=Path.replace):
        if path.name == "last":
            raise error
        return replace(scratch, path)

    before = contents()
    monkeypatch.setattr(Path, "replace", fail_at_last)
    with pytest.raises((xaikit.XaikitError, KeyboardInterrupt)):
        write_texts(old_files)
    assert contents() == before
