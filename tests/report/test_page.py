"""The report, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
import shap

import xaikit
from xaikit.cli import main

HOSTILE = ['</script><script>document.title="owned"</script>', "=1+1", 'a"b', "$x$ {{ 7 }}"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    problems, context = [], browser.new_context(offline=True)

    def open_at(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_at
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def result():
    return xaikit.compare(dataset="quadratic")


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("report"))


def test_the_first_screen_has_the_findings(open_page, report):
    cards = open_page(report).locator("section.card").all()
    assert len(cards) == 6
    assert all(box["y"] + box["height"] <= 800 for box in (card.bounding_box() for card in cards[:4]))
    assert report.stat().st_size < 2_000_000


def test_every_choice_of_matrix_shows_the_results_own_figure(open_page, report, result):
    page = open_page(report)
    for unit in ("agreement", "agreement_converted"):
        page.select_option("#unit", unit)
        for record in getattr(result, unit).query("a == 'lime' and b == 'shap'").itertuples():
            page.select_option("#metric", record.metric)
            if page.is_enabled("#k"):
                page.select_option("#k", str(record.k))
            assert page.locator(".matrix:visible").count() == 1
            shown = page.locator(".matrix:visible td strong").first.inner_text()
            assert float(shown) == pytest.approx(record.mean, abs=0.0051)


def test_the_row_explorer_steps_through_rows_by_conflict_and_shows_their_values(open_page, report, result):
    page = open_page(report)
    order = np.argsort(-np.array(result.verdict["conflict"]), kind="stable")

    def first_column():
        names = page.locator("#row-table tr:has(td) th").evaluate_all(
            "all => all.map(th => th.firstChild.data)"
        )
        values = page.locator("#row-table td:nth-child(2)").all_inner_texts()
        return [float(text.replace("−", "-")) for _, text in sorted(zip(names, values, strict=True))]

    page.click("#next")
    assert page.inner_text("#facts").startswith(f"Row {result.rows.index[order[1]]}.")
    page.click("#previous")
    lime, noise = result.explanations["lime"], result.ladder_steps["noise"].to_numpy()
    for view, values in {
        "contributions": lime.contributions,
        "as printed": lime.values,
        "ladder steps": noise,
    }.items():
        page.select_option("#view", view)
        assert first_column() == pytest.approx(values[order[0]], rel=0.006)
    page.select_option("#row", index=50)
    assert first_column() == pytest.approx(noise[order[50]], rel=0.006)


def test_the_row_view_has_the_trace_the_counterfactual_and_the_dag(open_page, report):
    page = open_page(report)
    assert "b^2 - 4*a*c = " in page.inner_text("#trace")
    assert "Change " in page.inner_text("#counterfactual")
    assert page.locator("#reasoning svg").is_visible()


def test_the_keyboard_reaches_every_control(open_page, report):
    page = open_page(report)
    for _ in range(40):
        page.keyboard.press("Tab")
        page.evaluate("document.activeElement.dataset.reached = ''")
    assert page.locator(":is(select, button, summary):visible").count() > 7
    assert page.locator(":is(select, button, summary):not([data-reached]):visible").count() == 0


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_never_scrolls_sideways(open_page, report, width):
    assert open_page(report, width).evaluate("document.documentElement.scrollWidth") <= width


def test_hostile_names_stay_text(open_page, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, size=(120, 4)), columns=HOSTILE)
    y = np.where(X[HOSTILE[0]] > X[HOSTILE[3]], HOSTILE[0], "<b>")
    page = open_page(xaikit.compare("tree", X, y).save(tmp_path))
    assert page.title() != "owned"
    assert page.locator("b").count() == 0
    assert all(name in page.inner_text("#row-table") for name in HOSTILE)


def test_a_result_shows_itself_in_a_notebook(open_page, result, tmp_path):
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{result._repr_html_()}', encoding="utf-8")
    frame = open_page(tmp_path / "notebook.html").frame_locator("iframe")
    assert frame.locator("#row-table tr").count() == 4


def test_the_report_command_builds_the_same_page_from_the_result(report, tmp_path):
    assert main(["report", str(report.with_name("result.json")), "--out", str(tmp_path)]) == 0
    assert (tmp_path / "report.html").read_bytes() == report.read_bytes()


@pytest.mark.parametrize(("suffix", "signature"), [("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_figures_save(result, tmp_path, suffix, signature):
    figures = result.figures
    assert {"importance", "ladder", "dag", "front"} <= set(figures)
    for figure in figures.values():
        figure.savefig(tmp_path / f"figure.{suffix}")
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(signature)


def test_attributions_convert_to_the_shap_librarys_explanation(result):
    converted = result.explanations["shap"].to_shap()
    assert isinstance(converted, shap.Explanation)
    assert converted.feature_names == ["a", "b", "c"]
    assert converted.values.sum(axis=1) + converted.base_values == pytest.approx(
        result.data["rows"]["output"]
    )
    assert np.array_equal(converted.data, result.rows)
