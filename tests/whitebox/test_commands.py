import numpy as np
import pandas as pd
import pytest

from xaikit.cli import main
from xaikit.whitebox import WhiteBox


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_discover_saves_a_model_that_predict_applies(uniform, tmp_path, capsys):
    table = uniform(["<b>mass</b>", "volume", "other"])
    table["density"] = table.iloc[:, 0] / table.volume
    table.loc[41, "density"] = 99
    table.to_csv(tmp_path / "data.csv", index=False)
    assert run("discover", "--dataset", tmp_path / "data.csv", "--target", "density", "--out", tmp_path) == 0
    assert "density = `<b>mass</b>`/volume" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "exceptions.csv").row.tolist() == [42]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<mfrac>" in page
    assert "<b>mass" not in page

    table.iloc[:, :2].rename(columns=str.upper).to_csv(tmp_path / "new.csv", index=False)
    assert (
        run("predict", tmp_path / "whitebox.json", tmp_path / "new.csv", "--out", tmp_path / "out.csv") == 0
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").prediction, table.iloc[:, 0] / table.volume)


@pytest.fixture
def saved(tmp_path):
    WhiteBox.parse('if a > 1 then y = "=1+1"\nelse y = "-"\nwhere a is missing, a = 2').save(
        tmp_path / "m.json"
    )
    (tmp_path / "d.csv").write_text("a,b\n5,1\n0,1\n,1\n")
    return tmp_path / "m.json", tmp_path / "d.csv"


def test_a_label_stays_text_in_a_spreadsheet(saved, capsys):
    assert run("predict", *saved) == 0
    assert capsys.readouterr().out.split() == ["prediction", "'=1+1", "-", "'=1+1"]


def test_predict_never_overwrites_its_data(saved, capsys):
    assert run("predict", *saved, "--out", saved[1]) == 2
    assert "overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"), [("b,c\n1,2\n", "lacks a column"), ("a,b\nx,1\ny,2\n", "must hold numbers")]
)
def test_predict_names_the_column_at_fault(saved, capsys, text, message):
    saved[1].write_text(text)
    assert run("predict", *saved) == 2
    assert message in capsys.readouterr().err


def test_a_category_matches_in_another_letter_case(saved, capsys):
    WhiteBox.parse('y = 2*(sex == "Male")').save(saved[0])
    saved[1].write_text("sex,age\nMALE,1\nFEMALE,2\n,3\n")
    assert run("predict", *saved) == 0
    assert capsys.readouterr().out.split() == ["prediction", "2.0", "0.0", "0.0"]


@pytest.mark.parametrize("suffix", ["csv", "excel", "parquet"])
def test_each_row_is_predicted_as_it_would_be_alone(saved, capsys, suffix):
    text = 'y = x + 10*(zone == "NA") + 20*(zone == "007") + 40*(zone == "A")\nwhere x is missing, x = 5'
    WhiteBox.parse(text).save(saved[0])
    rows = [("NA", 1, "1,234"), (None, None, None), ("007", 2, "?"), ("7", None, "x"), ("a", 3, "1.5")]
    table, path = pd.DataFrame(rows, columns=["zone", "x", "unread"]), saved[1].with_suffix(f".{suffix}")

    def predictions(part):
        getattr(part, f"to_{suffix}")(
            file := path.with_suffix(".xlsx") if suffix == "excel" else path, index=False
        )
        assert run("predict", saved[0], file) == 0
        return [float(line) for line in capsys.readouterr().out.split()[1:]]

    assert predictions(table) == [11, 5, 22, 5, 3]
    assert [predictions(table.loc[[row]]) for row in (0, 2, 3, 4)] == [[11], [22], [5], [3]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a\n1\n\nNA\n007\n\n", [1, 5, 5, 7]), ("a,b\n,\n\n(2),x\n,\n\n", [5, -2, 5]), ("a\n-\n", [5])],
)
def test_an_empty_row_gets_a_prediction_and_a_spacing_line_does_not(saved, capsys, text, expected):
    WhiteBox.parse("y = a\nwhere a is missing, a = 5").save(saved[0])
    saved[1].write_text(text)
    assert run("predict", *saved) == 0
    assert [float(line) for line in capsys.readouterr().out.split()[1:]] == expected
