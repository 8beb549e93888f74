"""The page as a whole, in a real browser."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap

import xaikit
from xaikit.cli import main
from xaikit.report.words import cell, number

HOSTILE = ['</script><script>document.title="owned"</script>', "=1+1", 'a"b', "$x$ {{ 7 }}"]
STORED = Path(__file__).parents[1] / "pipeline"
UNREADABLE = r".*(?:\de[+-]\d|\.\d*(?:0{7}|9{7})\d).*"


def bottom(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"]


def test_the_first_screen_has_signed_drivers_scores_and_doubts(open_page, houses_page, houses):
    page = open_page(houses_page)
    assert bottom(page.locator("#doubts")) <= 800
    names = page.locator("#drivers .name").all_inner_texts()[1:]
    ways = page.locator("#drivers .track").evaluate_all("all => all.map(one => one.ariaLabel)")
    marks = dict(
        zip(names, zip(ways, page.locator("#drivers .tag").all_inner_texts(), strict=True), strict=True)
    )
    assert marks["higher age"] == ("lowers it", "agreed")
    assert marks["district = harbour"] == ("raises it", "agreed")
    assert {mark for name, mark in marks.items() if "as measured" in name} == {("raises it", "disputed")}
    for question, scores in houses.scores.groupby("question"):
        shown = page.locator(".question", has_text=f"{question.capitalize()}:").inner_text()
        for score in scores.itertuples():
            figure = re.search(rf"^{score.explainer}\s+(\S+) {score.grade}$", shown, re.M)[1]
            assert float(figure) == pytest.approx(score.mean, abs=0.0051)
    doubts = page.inner_text("#doubts")
    assert "as declared" in doubts
    assert "The main cause of disagreement" in doubts


def test_the_first_screen_uses_no_word_that_it_has_not_explained(open_page, quadratic_page):
    page = open_page(quadratic_page)
    assert bottom(page.locator("#doubts")) <= 800
    assert not re.findall(r"\b(?:white box|black box|ge|gap|bins?)\b", page.inner_text(".overview"))
    assert quadratic_page.stat().st_size < 1_000_000


def test_every_link_leads_somewhere(open_page, quadratic_page):
    page = open_page(quadratic_page)
    targets = page.locator("nav a").evaluate_all("all => all.map(link => link.hash)")
    assert len(targets) > 7
    assert [target for target in targets if page.locator(target).count() != 1] == []


def test_effect_plots_put_each_explainers_contribution_against_the_value(open_page, houses_page, houses):
    plot = open_page(houses_page).locator(".effects figure:has(strong:text-is('age'))")
    paths = plot.locator("path[stroke]").evaluate_all("all => all.map(path => path.getAttribute('d'))")
    column = list(houses.rows).index("age")
    for path, explanation in zip(paths, houses.explanations.values(), strict=True):
        across, down = np.array(re.findall(r"M(\S+) (\S+?)h0", path), dtype=float).T
        assert np.corrcoef(across, houses.rows["age"])[0, 1] > 0.9999
        assert np.corrcoef(-down, explanation.contributions[:, column])[0, 1] > 0.9999


def test_every_choice_of_matrix_shows_the_results_own_figure(open_page, quadratic_page, quadratic):
    choose = """choices => choices.map(choice => {
        for (const [id, value] of Object.entries(choice)) document.getElementById(id).value = value;
        document.getElementById("k").dispatchEvent(new Event("input"));
        const shown = document.querySelectorAll(".matrix:not([hidden]) tbody tr:first-child strong");
        return shown.length === 1 ? Number(shown[0].textContent) : null;
    })"""
    page = open_page(quadratic_page)
    for unit in ("agreement", "agreement_converted"):
        records = getattr(quadratic, unit).query("a == 'lime' and b == 'shap'")
        shown = page.evaluate(choose, records.assign(unit=unit)[["unit", "metric", "k"]].to_dict("records"))
        assert shown == pytest.approx(records["mean"].tolist(), abs=0.0051)


@pytest.mark.parametrize("report", ["quadratic_page", "houses_page"])
def test_no_agreement_exceeds_its_ceiling(open_page, report, request):
    cells = (
        open_page(request.getfixturevalue(report))
        .locator(".matrix td:has(strong)")
        .evaluate_all("all => all.map(td => [td.firstChild.textContent, td.lastChild.textContent])")
    )
    assert len(cells) > 20
    assert all(float(mean) <= float(ceiling.removeprefix("ceiling ")) for mean, ceiling in cells)


def test_an_exact_value_has_no_interval_and_a_measured_one_has(open_page, quadratic_page):
    page = open_page(quadratic_page)
    for check in ("Stability over seeds", "Control: error"):
        lime, exact = page.locator("tr", has_text=check).locator("td small").all_inner_texts()
        assert (" to " in lime, exact) == (True, "exact")


def test_a_figure_that_stands_twice_has_one_interval(open_page, quadratic_page):
    page = open_page(quadratic_page)
    for title, metric in (
        ("same top feature", "feature_agreement"),
        ("rank correlation", "rank_correlation"),
    ):
        page.select_option("#metric", metric)
        before = page.locator("tr", has_text=f"lime – shap: {title}").locator("td small").first.inner_text()
        assert before == page.locator(".matrix:visible td small").first.inner_text()


def test_large_numbers_are_written_out_and_long_names_stay_apart(open_page, houses_page, houses):
    page = open_page(houses_page)
    assert not re.findall(UNREADABLE, page.inner_text("main"))
    assert re.search(r"the predicted price is \d{6,7}\.", page.inner_text("#facts"))
    labels = [label.get_text() for label in houses.figures["importance"].axes[0].get_yticklabels()]
    page.check("#all-features")
    for text in (
        page.inner_text("#row-table"),
        page.inner_text(".weights"),
        " ".join(" ".join(labels).split()),
    ):
        assert "winter, as measured" in text
        assert "winter, as declared" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (cell(510123.4, 4), "510123"),
        (cell(-25.099999999999998), "-25.1"),
        (cell(0.000012341, 4), "0.00001234"),
        (cell(1e300), "1e+300"),
        (number(51012345.6), "51,012,346"),
        (number(0.000042), "0.000042"),
    ],
)
def test_numbers_read_as_a_person_would_write_them(text, expected):
    assert text == expected


def test_in_print_headers_repeat_and_closed_sections_open(open_page, houses_page):
    page = open_page(houses_page)
    closed = page.locator("details:not([open]) td").first
    assert not closed.is_visible()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details td").first.is_visible()
    shown = "all => all.map(table => table.tHead && getComputedStyle(table.tHead).display)"
    assert set(page.locator("table").evaluate_all(shown)) == {"table-header-group"}
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


def test_the_keyboard_reaches_every_control(open_page, quadratic_page):
    page = open_page(quadratic_page)
    page.evaluate("addEventListener('focusin', event => event.target.dataset.reached = '')")
    controls = ":is(select, button, input, summary)"
    for _ in range(page.locator(f":is({controls}, a:not([tabindex]), [tabindex='0']):visible").count() + 3):
        page.keyboard.press("Tab")
    assert page.locator(f"{controls}:visible").count() > 10
    assert page.locator(f"{controls}:not([data-reached]):visible").count() == 0


@pytest.mark.parametrize("report", ["quadratic_page", "houses_page"])
def test_the_page_never_scrolls_sideways(open_page, report, request):
    page = open_page(request.getfixturevalue(report))
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_hostile_names_stay_text_and_unnamed_data_is_not_called_table(open_page, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, size=(120, 4)), columns=HOSTILE)
    y = np.where(X[HOSTILE[0]] > X[HOSTILE[3]], HOSTILE[0], "<b>")
    result = xaikit.compare("tree", X.set_axis([f"<b>{i}" for i in X.index]), y, rows=10)
    page = open_page(result.save(tmp_path))
    assert page.title() == "How tree predicts y · xaikit"
    assert page.locator("b").count() == 0
    assert all(name in page.inner_text("#row-table") for name in HOSTILE)
    assert page.inner_text("#row-name").startswith("Row <b>")


def test_a_notebook_shows_the_findings_without_a_frame(open_page, quadratic, tmp_path):
    (tmp_path / "notebook.html").write_text(
        f'<meta charset="utf-8"><h2>Mine</h2>{quadratic._repr_html_()}', encoding="utf-8"
    )
    page = open_page(tmp_path / "notebook.html")
    assert page.locator("#verdict .meter").count() == 6
    assert not page.locator("iframe").is_visible()
    assert page.evaluate("getComputedStyle(document.querySelector('h2')).color") == "rgb(0, 0, 0)"
    page.click("summary")
    frame = page.frame_locator("iframe")
    name = frame.locator("#doubts a").last.inner_text()
    frame.locator("#doubts a").last.click()
    frame.locator("#row-name", has_text=f"Row {name}").wait_for()


def test_a_result_in_the_first_format_draws_whole(open_page, tmp_path):
    result = xaikit.load(STORED / "result-format-1.json")
    page = open_page(result.save(tmp_path))
    assert "earlier xaikit" in page.inner_text("#verdict")
    assert page.locator("#drivers .track").count() > 1
    assert page.locator(".effects figure").count() > 1
    assert page.inner_text("#row-name") == f"Row {result.rows.index[result.verdict['conflict_rows'][0]]}"
    assert "ceiling" not in page.inner_text("main")


def test_the_report_command_builds_the_same_page_from_the_result(quadratic_page, tmp_path):
    assert main(["report", str(quadratic_page.with_name("result.json")), "--out", str(tmp_path)]) == 0
    assert (tmp_path / "report.html").read_bytes() == quadratic_page.read_bytes()


@pytest.mark.parametrize(("suffix", "signature"), [("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_figures_save(quadratic, tmp_path, suffix, signature):
    figures = quadratic.figures
    assert {"importance", "ladder", "dag", "front"} <= set(figures)
    for figure in figures.values():
        figure.savefig(tmp_path / f"figure.{suffix}")
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(signature)


def test_attributions_convert_to_the_shap_librarys_explanation(quadratic):
    converted = quadratic.explanations["shap"].to_shap()
    assert isinstance(converted, shap.Explanation)
    assert converted.feature_names == ["a", "b", "c"]
    assert converted.values.sum(axis=1) + converted.base_values == pytest.approx(
        quadratic.data["rows"]["output"]
    )
    assert np.array_equal(converted.data, quadratic.rows)
