import json
import subprocess
import sys

import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes

from xaikit.cli import main


def compare(folder, *arguments):
    assert main(["compare", *map(str, arguments), "--out", str(folder)]) == 0
    return json.loads((folder / "result.json").read_text())


def modules_loaded_by(*arguments):
    program = f"import sys, xaikit.cli\ntry: xaikit.cli.main({list(arguments)})\nfinally: print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_the_summary_opens_with_the_finding_and_the_result_has_its_documented_keys(tmp_path, capsys):
    result = compare(
        tmp_path, "--dataset", "quadratic-d", "--explainers", "lime,shap,shap-kernel,ge", "--rows", 20
    )
    assert capsys.readouterr().out.startswith("What drives the model, strongest first: higher d raises ")
    assert {"name", "rows", "features", "target", "task"} <= set(result["dataset"])
    assert {"text", "test_score", "fidelity", "complexity"} <= set(result["white_box"])
    assert all(len(one["values"]) == 20 and one["seconds"] > 0 for one in result["explanations"].values())
    assert result["white_box"]["inputs"] == ["d"]
    unread = {r["explainer"]: r["mean"] for r in result["checks"] if r["check"] == "control_unread"}
    assert unread["shap"] == 0 < unread["lime"]


@pytest.mark.parametrize(
    ("load", "task"), [(load_breast_cancer, "classification"), (load_diabetes, "regression")]
)
def test_scikit_learns_tables_run_from_csv(load, task, tmp_path):
    load(as_frame=True).frame.to_csv(tmp_path / "table.csv", index=False)
    result = compare(tmp_path, "--dataset", tmp_path / "table.csv", "--target", "target", "--rows", 10)
    assert result["dataset"]["task"] == task
    assert result["white_box"]["test_score"] > 0.8 * result["black_box"]["test_score"] > 0.2


@pytest.mark.parametrize(("name", "target"), [("seeds", "variety"), ("banknote", "class")])
def test_real_tables_run(name, target, shared_data, tmp_path):
    result = compare(
        tmp_path, "--dataset", shared_data / "tables" / f"{name}.csv", "--target", target, "--rows", 10
    )
    assert result["white_box"]["test_score"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dataset nowhere.csv --target y", "nowhere.csv"),
        ("--dataset irsi", "did you mean 'iris'"),
        ("--dataset iris --model random-forrest", "did you mean 'random-forest'"),
        ("--dataset iris --explainers lime,shp", "did you mean 'shap'"),
        ("--dataset iris --explainers lime:sample=5", "did you mean 'samples'"),
        ("--dataset iris --explainers lime:discretize=no", "must be true or false"),
        ("--dataset iris --explainers lime:samples=2.5", "must be a whole number"),
        ("--dataset iris --rows 0", "rows must be"),
        ("--dataset iris --rows many", "neither a number of rows nor a file"),
        ("--dataset iris --out table.csv/report", "is a file"),
        ("--dataset table.csv", "--target"),
        ("--dataset table.csv --target lable", "did you mean 'label'"),
        ("--dataset table.csv --target same", "single class"),
        ("--dataset short.csv --target label", "too few rows"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = ["x,same,label", *(f"{i / 7},yes,{i % 2}" for i in range(40))]
    (tmp_path / "table.csv").write_text("\n".join(lines))
    (tmp_path / "short.csv").write_text("\n".join(lines[:6]))
    assert main(["compare", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "reports").exists()


def test_a_damaged_result_gets_one_line(tmp_path, capsys):
    (tmp_path / "result.json").write_text('{"format_version": 1, "explanations": {}}')
    assert main(["report", str(tmp_path)]) == 2
    assert "incomplete or damaged" in capsys.readouterr().err


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_help_and_list_load_no_heavy_library(argument):
    assert not modules_loaded_by(argument) & {"numpy", "pandas", "sklearn", "numba", "torch", "rich"}


def test_a_run_on_a_table_never_imports_torch(tmp_path):
    arguments = "compare --dataset quadratic --model mlp --rows 3 --explainers lime,shap,shap-kernel,ge --out"
    loaded = modules_loaded_by(*arguments.split(), str(tmp_path))
    assert "shap" in loaded
    assert "torch" not in loaded
