"""The pages of images, texts and studies, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import xaikit
from xaikit.results.study import Study


def test_the_most_disputed_images_are_shown_linked_and_can_be_enlarged(open_page, tmp_path):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 4, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(64, 2)
    )
    result = xaikit.compare(
        model, torch.rand(20, 3, 16, 16), explainers="occlusion,shap,saliency", rows=20, regions=4
    )
    page = open_page(result.save(tmp_path))
    named = page.locator("#doubts a").evaluate_all("all => all.map(link => link.hash.slice(1))")
    worst = np.argsort(-np.array(result.verdict["conflict"]), kind="stable")[:5]
    assert named == [f"row={row}" for row in worst]
    assert page.locator("article").evaluate_all("all => all.map(one => one.id)")[:5] == named
    assert "Green (saliency) shows what matters, without saying which way" in page.inner_text("#drivers")
    assert result.verdict["conflict_between"] == ["occlusion", "shap"]
    tile = page.locator("article img").first
    width = tile.bounding_box()["width"]
    tile.click()
    assert tile.bounding_box()["width"] > 2 * width
    hidden = result.without_rows().save(tmp_path / "hidden")
    assert open_page(hidden).locator("img, .track").count() == 0


def test_a_modalitys_pieces_of_text_are_highlighted(open_page, houses, tmp_path):
    count, j = len(houses.rows), list(houses.rows).index("age")
    pieces = [[("<b>old</b>", j), (" house", None)]] * count
    rows = replace(houses.record.rows, pieces=pieces, features=[[f"word {n}" for n in range(j + 1)]] * count)
    page = open_page(xaikit.Result.of(replace(houses.record, rows=rows, drivers=[])).save(tmp_path))
    for place in ("#drivers", "#sentences"):
        sentence = page.locator(f"{place} .sentence").first
        assert sentence.inner_text() == "<b>old</b> house"
        tints = sentence.locator("span").evaluate_all(
            "all => all.map(s => getComputedStyle(s).backgroundColor)"
        )
        assert [tint.endswith(", 0)") and tint.startswith("rgba") for tint in tints] == [False, True]
    assert page.locator("#row-table .features tr").count() == j + 1
    assert page.locator(".effects").count() == 0


def test_a_study_links_to_each_run(open_page, tmp_path):
    page = open_page(xaikit.study("iris", "tree", "occlusion,shap", 2, rows=5, jobs=1).save(tmp_path), 390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    links = page.locator("#runs ~ div a")
    assert links.count() == 2
    links.last.click()
    page.locator("#row-table").wait_for()
    assert page.inner_text("#repeat ~ p").startswith("Seed 1;")


def test_a_study_in_the_first_format_draws_whole_also_in_a_notebook(open_page, tmp_path):
    study = Study.load(Path(__file__).parents[1] / "pipeline" / "study-format-1.json")
    assert open_page(study.save(tmp_path)).locator("#runs ~ div tbody tr").count() == len(study.data["runs"])
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{study._repr_html_()}', encoding="utf-8")
    assert open_page(tmp_path / "notebook.html").locator(".meter").count() == len(study.ranking)
