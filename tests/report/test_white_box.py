"""The white box's section, in a real browser."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.cli import main
from xaikit.report.discovery import render_discovery
from xaikit.whitebox import WhiteBox, summarise
from xaikit.whitebox.export.labels import shortened

LONG = "the mean of the readings of sensor {} in the northern hall during the night shift"


def page_of(text, X, y, folder):
    data = {
        "dataset": {"name": "made", "notes": []},
        "white_box": summarise(WhiteBox.parse(text), X, y),
        "score": None,
        "run": {"seed": 0, "seconds": 0, "stopped": None, "version": ""},
    }
    (folder / "report.html").write_text(render_discovery(data, "xaikit discover"), encoding="utf-8")
    return folder / "report.html"


@pytest.fixture(scope="module")
def bad_rows(tmp_path_factory):
    """A law, with three rows in a hundred mistyped."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 5, (400, 2)).round(6), columns=["a", "b"])
    table["c"] = table["a"] * table["b"]
    table.loc[::33, "c"] += rng.uniform(100, 900, 13)
    table.to_csv(path := tmp_path_factory.mktemp("law") / "law.csv", index=False)
    return path


def test_a_law_with_bad_rows_opens_with_the_rows_on_which_it_holds(open_page, bad_rows, tmp_path):
    assert (
        main(["discover", "--dataset", str(bad_rows), "--target", "c", "--hide-rows", "--out", str(tmp_path)])
        == 0
    )
    opening = open_page(tmp_path / "report.html").locator("main > p").first.inner_text()
    assert re.match(r"The formula holds on 9\d\.\d% of the held-out rows, with R² 1\.0000\.", opening)
    assert (tmp_path / "exceptions.csv").read_text().split() == ["row,actual,predicted"]
    assert f"{pd.read_csv(bad_rows)['b'][33]}" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_comparison_judges_such_a_law_on_those_rows_and_links_its_exceptions(open_page, bad_rows, tmp_path):
    result = xaikit.compare("tree", dataset=bad_rows, target="c", explainers="shap,ge", rows=120)
    page = open_page(result.save(tmp_path))
    assert result.data["white_box"]["test_score"] < 0.2
    assert "with R² 1.0000" in page.inner_text("#white-box + p")
    assert "blind guess" not in page.inner_text("#white-box + p")
    link = page.locator(".white-box th a").first
    link.click()
    page.locator("#row-name", has_text=f"Row {link.inner_text()}").wait_for()


@pytest.mark.parametrize(("count", "drawn"), [(28, 28), (45, 40)])
def test_many_classes_are_all_drawn_or_counted_and_their_formula_stands_once(
    open_page, tmp_path, count, drawn
):
    rules = [f'if x < {edge + 1} then y = "class {edge}"' for edge in range(count - 1)]
    text = "\nelse ".join([*rules, f'y = "class {count - 1}"'])
    X = pd.DataFrame({"x": np.arange(0.5, count)})
    page = open_page(page_of(text, X, np.array([f"class {place}" for place in range(count)]), tmp_path))
    assert page.locator("svg text", has_text="class ").count() == drawn
    assert (f"{drawn} commonest of the {count}" in page.inner_text("main")) == (drawn < count)
    (formula,) = page.locator(".white-box :is(.equations, pre):visible").all()
    assert formula.bounding_box()["height"] < 450


def test_no_three_edges_of_the_graph_cross_at_one_point_and_long_names_stay_apart(open_page, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (50, 3)), columns=[LONG.format(n) for n in "ABC"])
    a, b, c = (f"`{name}`" for name in X)
    text = f"m1 = {a}*{b}*{c}\nm2 = {a} + {b}/{c}\nm3 = {a}/{b} - {c}\ny = m1*m2*m3"
    page = open_page(page_of(text, X, WhiteBox.parse(text).predict(X), tmp_path))
    labels = page.locator(".dag g:has(> text)").evaluate_all("all => all.map(g => g.textContent.trim())")
    assert len(set(labels)) == len(labels) == 7
    paths = page.locator(".dag g[id^=line2d] path").evaluate_all(
        "all => all.map(path => path.getAttribute('d'))"
    )
    edges = [np.array(re.findall(r"[ML] (\S+) (\S+)", path), dtype=float) for path in paths]
    start = min(edge[0, 0] for edge in edges)
    first = [edge for edge in edges if edge[0, 0] == start]
    across = np.linspace(start, first[0][-1, 0], 500)[100:-100]
    heights = [np.interp(across, *edge.T) for edge in first]
    assert len(heights) == 9
    apart = [
        np.ptp([heights[i] for i in three], axis=0).min()
        for three in combinations(range(9), 3)
        if all(len({first[i][end, 1] for i in three}) == 3 for end in (0, -1))
    ]
    assert min(apart) > 2


@pytest.mark.parametrize("letters", [3, 8, 20, 40])
def test_shortened_names_never_read_the_same(letters):
    names = [*map(LONG.format, ["A", "B", "AB", "A in the east", "A in the west"]), "x", LONG.format("A")]
    short = shortened(names, letters)
    assert len(set(short)) == len(set(names))
    assert (short[0], short[-2]) == (short[-1], "x")
