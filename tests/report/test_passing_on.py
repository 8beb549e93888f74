"""What the terminal prints, and what a report without rows leaves out."""

import re
import textwrap

import pandas as pd
import pytest
from msgspec.structs import replace

import xaikit
from xaikit.cli import main
from xaikit.report.terminal import print_summary
from xaikit.results.privacy import command_without_rows


def test_the_terminal_fits_one_screen_and_the_rest_is_behind_an_option(quadratic, capsys):
    print_summary(quadratic.data)
    brief = capsys.readouterr().out
    assert sum(len(textwrap.wrap(line, 80)) for line in brief.splitlines()) < 24
    assert brief.startswith("What drives the model")
    print_summary(quadratic.data, details=True, checks=["direction"])
    whole = capsys.readouterr().out
    for part in ("Agreement, with 95% intervals", "Stability over seeds", "Direction. Scores: "):
        assert (part in whole, part in brief) == (True, False)


def leaks(folder, table):
    """The identifiers, and the cells long enough to be told apart, that any file in the folder holds."""
    text = "".join(path.read_text(encoding="utf-8") for path in folder.iterdir())
    text = re.sub(r' d="[^"]*"', "", text)  # a drawing's coordinates may equal a cell by chance
    cells = {str(value) for value in table.to_numpy().ravel() if len(str(value).partition(".")[2]) > 4}
    return ({*table["house"]} | cells) & set(re.findall(r"H-\d+-X|-?\d+\.\d+", text))


def test_hide_rows_keeps_every_row_out_of_every_file(houses_file, houses_page, tmp_path, open_page):
    table = pd.read_csv(houses_file)
    assert len(leaks(houses_page.parent, table)) > 100
    named = ",".join(table["house"][:12])
    arguments = ["--dataset", str(houses_file), "--target", "price", "--model", "linear", "--row-ids", named]
    assert main(["compare", *arguments, "--hide-rows", "--out", str(tmp_path / "run")]) == 0
    assert main(["report", str(houses_page.parent), "--hide-rows", "--out", str(tmp_path / "again")]) == 0
    for folder in ("run", "again"):
        assert leaks(tmp_path / folder, table) == set()
        page = open_page(tmp_path / folder / "report.html")
        assert "higher age" in page.inner_text("#drivers")
        assert page.locator("#explorer, .effects").count() == 0


def test_a_result_without_rows_keeps_its_findings_and_loads_again(quadratic, tmp_path):
    quadratic.without_rows().save(tmp_path)
    hidden = xaikit.load(tmp_path)
    assert hidden == hidden.without_rows()
    for name in ("scores", "drivers", "agreement", "ladder"):
        assert getattr(hidden, name).equals(getattr(quadratic, name))
    assert all(
        table.empty for table in (hidden.rows, hidden.row_scores, hidden.audit, hidden.ladder_steps["bins"])
    )
    assert hidden.explanations["shap"].values.shape == (0, 3)
    assert str(hidden.explanations["ge"].white_box) == quadratic.data["white_box"]["text"]


@pytest.mark.parametrize("option", ["--row-ids 'A 1,B'", "--row-ids='A 1,B'", "--row-i A,B"])
def test_the_command_line_loses_its_identifiers(option):
    assert re.fullmatch(
        r"xaikit compare --row-i(ds)?[ =]HIDDEN --rows 5",
        command_without_rows(f"xaikit compare {option} --rows 5"),
    )


def test_a_driver_loses_a_category_that_could_point_to_one_row(houses):
    (district,) = (driver for driver in houses.record.drivers if driver.feature == "district")
    rare = replace(houses.record, drivers=[district, replace(district, level="the old mill")])
    assert xaikit.Result(rare).without_rows().drivers["level"].tolist() == [district.level, "(hidden)"]
