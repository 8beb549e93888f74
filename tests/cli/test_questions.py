import json
import os
import subprocess
import sys

import pytest

from xaikit.cli import main
from xaikit.whitebox import WhiteBox

INPUTS = ["A=3", "B=2", "C=2", "D=3", "E=3"]


def answer(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_diagnose_prints_the_papers_sets(capsys):
    found = answer(capsys, "diagnose", "circuit", "--observe", *INPUTS, "F=10", "G=12")
    assert found["conflicts"] == [["m1", "m2", "a1"], ["m1", "m3", "a1", "a2"]]
    assert found["diagnoses"] == [["m1"], ["a1"], ["m2", "m3"], ["m2", "a2"]]
    main(["diagnose", "circuit", "--observe", *INPUTS, "F=12", "G=12"])
    assert capsys.readouterr().out.startswith("Nothing is at fault")


def test_observations_may_be_typed_with_spaces_commas_and_any_case(capsys):
    typed = ["a=3,", "B", "=", "2", "C=2,D=3, E=3", "--observe", "f = 10", "G=12"]
    plain = answer(capsys, "diagnose", "circuit", "--observe", *INPUTS, "F=10", "G=12")
    assert answer(capsys, "diagnose", "circuit", "--observe", *typed) == plain


@pytest.mark.parametrize("tolerance", ["2", "F=20%"])
def test_diagnose_takes_a_tolerance(capsys, tolerance):
    found = answer(capsys, "diagnose", "circuit", "--observe", *INPUTS, "F=10", "--tolerance", tolerance)
    assert found["status"] == "consistent"


def test_diagnose_takes_a_table(capsys, tmp_path):
    (tmp_path / "log.csv").write_text("A;B;C;D;E;F;G\n3;2;2;3;3;12;12\n3;2;2;3;3;12;11\n")
    (found,) = answer(capsys, "diagnose", "circuit", "--dataset", tmp_path / "log.csv")["exceptions"]
    assert (found["observed"], found["diagnosis"]["diagnoses"][:2]) == ({"G": 11}, [["m3"], ["a2"]])


def test_abduce_gives_what_an_input_must_be(capsys):
    found = answer(capsys, "abduce", "circuit", "--observe", "A=3", "B=2", "C=2", "F=12")
    assert found["variables"]["D"]["values"] == [3]


def test_abduce_changes_a_row_of_a_saved_model_within_the_data(capsys, tmp_path):
    WhiteBox.parse('if b^2 > 4*a*c then roots = "some"\nelse roots = "none"').save(tmp_path / "whitebox.json")
    found = answer(capsys, "abduce", tmp_path, "--observe", "a=9", "b=1", "c=9", "--dataset", "quadratic")
    (change,) = found["contrast"]["counterfactual"]["changes"]
    assert (change["after"], found["contrast"]["counterfactual"]["outputs"]) == (0, {"roots": "some"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("diagnose circuit", "give either --observe"),
        ("diagnose circuit --observe A", "NAME=VALUE"),
        ("diagnose circuit --observe A=3 A=4 F=1", "A=3 and A=4"),
        ("diagnose circuit --observe F=1 --time 0", "time limit"),
        ("diagnose circuit --observe F=1 --max-faults 0", "at least 1"),
        ("diagnose circuit --dataset iris", "lacks inputs of the model: A, B"),
        ("diagnose nowhere.toml --observe F=1", "cannot read nowhere.toml"),
        ("abduce circuit --observe A=3 C=2 X=7", "A=3, C=2, X=7 cannot hold while {m1}"),
        ("abduce circuit --want Q>1", "unknown variable 'Q'"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_output_is_utf_8_even_where_the_pipe_has_another_encoding():
    command = [
        sys.executable,
        "-m",
        "xaikit",
        "abduce",
        "circuit",
        "--observe",
        "A=3",
        "B=2",
        "C=2",
        "D=3",
        "E=3",
    ]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True
    )
    assert "X = A*C → 6" in done.stdout.decode()
