"""The row view, in a real browser."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import xaikit


def figures(locator):
    return [float(text.replace("−", "-").replace(",", "")) for text in locator.all_inner_texts()]


def column(page, place):
    """One explainer's value for each feature shown."""
    names = page.locator("#row-table .features th").evaluate_all("all => all.map(th => th.firstChild.data)")
    return dict(
        zip(names, figures(page.locator(f"#row-table .features td:nth-of-type({place})")), strict=True)
    )


def listed(page):
    return page.locator("#row-list a span").all_inner_texts()


def test_a_row_is_found_by_its_identifier(open_page, houses_page, houses, houses_file):
    page, table = open_page(houses_page), pd.read_csv(houses_file)
    own = table.iloc[houses.rows.index[7] - 1]
    page.fill("#search", own["house"].lower())
    assert page.inner_text("#row-name") == f"Row {own['house']}"
    assert page.inner_text("#row-table tr:has(th:text('age')) small") == str(own["age"])
    other = next(name for name in table["house"] if name not in houses.data["rows"]["labels"])
    page.fill("#search", other)
    assert f"--row-ids {other}" in page.inner_text("#no-row")
    assert not page.is_visible("#row-table")


def test_a_file_without_identifiers_says_how_its_rows_are_counted(open_page, houses_file, tmp_path):
    table = pd.read_csv(houses_file)[["age", "district", "price"]]
    table.to_csv(tmp_path / "plain.csv", index=False)
    result = xaikit.compare(
        "linear", dataset=tmp_path / "plain.csv", target="price", explainers="shap", rows=3
    )
    page = open_page(result.save(tmp_path))
    assert "row 7 is row 6 in pandas" in page.inner_text("main")
    age = table["age"][int(page.inner_text("#row-name").removeprefix("Row ")) - 1]
    assert page.inner_text("#row-table tr:has(th:text('age')) small") == str(age)


def test_a_row_reads_from_the_base_value_to_the_prediction(open_page, houses_page, houses):
    page, row = open_page(houses_page), houses.verdict["conflict_rows"][0]
    shap, output = houses.explanations["shap"], houses.data["rows"]["output"][row]
    ends = figures(page.locator("#row-table tr:has(.point) td:nth-of-type(2)"))
    assert ends == pytest.approx([shap.base[row], output], rel=1e-5)
    assert "3 other features" in column(page, 2)
    assert "The axis is the predicted price" in page.inner_text("#axis")
    bars = page.locator("#row-table td:nth-of-type(2) i").evaluate_all(
        "all => all.map(bar => [bar.getBoundingClientRect().left, bar.getBoundingClientRect().right])"
    )
    assert all(np.abs(np.subtract.outer(a, b)).min() <= 1.5 for a, b in pairwise(bars))
    page.check("#all-features")
    assert column(page, 2) == pytest.approx(dict(zip(houses.rows, shap.values[row], strict=True)), rel=0.006)


def test_each_view_of_each_row_shows_the_results_own_values(open_page, quadratic_page, quadratic):
    page = open_page(quadratic_page)
    order = np.argsort(-np.array(quadratic.verdict["conflict"]), kind="stable")
    page.click("#next")
    assert page.inner_text("#row-name") == f"Row {quadratic.rows.index[order[1]]}"
    assert f"probability of roots = {quadratic.data['rows']['explained_class'][order[1]]}" in page.inner_text(
        "#axis"
    )
    page.click("#previous")
    lime, noise = quadratic.explanations["lime"], quadratic.ladder_steps["noise"].to_numpy()
    for place, values in enumerate([lime.contributions, lime.values, noise]):
        page.select_option("#view", index=place)
        assert column(page, 1) == pytest.approx(dict(zip("abc", values[order[0]], strict=True)), rel=0.006)
    page.locator("#row-list a").nth(50).click()
    assert column(page, 1) == pytest.approx(dict(zip("abc", noise[order[50]], strict=True)), rel=0.006)


def test_rows_sort_and_filter_by_their_audit(open_page, quadratic_page, quadratic):
    page = open_page(quadratic_page)
    scores = quadratic.audit.query("explainer == 'lime'").set_index("row")["reliance"].rename(str)
    page.select_option("#sort", label="lime: reliance, lowest first")
    assert scores[listed(page)].dropna().round(5).is_monotonic_increasing
    poor = scores.index[scores < 0.5]
    page.select_option("#filter", label=f"lime is poor on reliance ({len(poor)})")
    assert sorted(listed(page)) == sorted(poor)
    assert "shap does not add up" not in page.inner_text("#filter")


def test_conflict_names_the_explainers_that_it_counts(open_page, quadratic_page):
    text = open_page(quadratic_page).inner_text("#rows + p")
    assert "contributions of lime and shap. ge is not counted" in text


def test_the_trace_has_the_rows_values_and_says_when_the_model_differs(open_page, quadratic_page, quadratic):
    page, rows = open_page(quadratic_page), quadratic.data["rows"]
    # The white box is the true law here, so it differs from the model just where the model is wrong.
    for is_wrong in (True, False):
        row = next(i for i, own in enumerate(rows["predicted"]) if (own != rows["actual"][i]) == is_wrong)
        page.fill("#search", str(rows["ids"][row]))
        a, b, c = rows["values"][row]
        assert page.inner_text("#trace").startswith(f"a = {a:.10g}, b = {b:.10g}, c = {c:.10g}\n")
        assert "b^2 - 4*a*c = " in page.inner_text("#trace")
        assert page.is_visible("#otherwise") == is_wrong
    assert "Change " in page.inner_text("#counterfactual")


def test_a_named_row_is_a_link_even_to_a_row_that_the_search_hides(open_page, houses_page):
    page = open_page(houses_page)
    link = page.locator("#doubts a").nth(2)
    for _ in range(2):
        page.fill("#search", "no such house")
        link.click()
        page.locator("#row-name:visible", has_text=link.inner_text()).wait_for()
        assert 0 <= page.locator("#row-name").bounding_box()["y"] < 800


def test_back_brings_the_row_and_the_top_k_back(open_page, houses_page, quadratic_page):
    page = open_page(houses_page)
    page.locator("#row-list a").nth(11).click()
    page.select_option("#k", "5")

    def seen():
        parts = ("#row-name", "#row-list [aria-current=true]", "#row-table", ".matrix:visible")
        return [page.input_value("#k"), *map(page.inner_text, parts)]

    before = seen()
    page.goto(quadratic_page.as_uri())
    page.go_back()
    assert seen() == before
    assert before[:2] == ["5", f"Row {listed(page)[11]}"]


def test_without_scripts_the_named_rows_are_still_shown(open_page, houses_page, houses):
    page, row = open_page(houses_page, java_script_enabled=False), houses.verdict["conflict_rows"][1]
    page.locator("#doubts a").nth(1).click()
    assert page.inner_text(":target") == f"Row {houses.data['rows']['labels'][row]}"
    shown = figures(page.locator(":target + p + div tr:has(th:text('age')) td"))
    age = list(houses.rows).index("age")
    assert shown == pytest.approx([e.contributions[row, age] for e in houses.explanations.values()], rel=0.01)
    assert not page.is_visible("#search")
