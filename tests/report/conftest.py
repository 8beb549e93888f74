import shutil

import numpy as np
import pandas as pd
import pytest

import xaikit


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails if the page logs anything or asks for another address."""
    problems, contexts = [], []

    def open_at(path, width=1280, **options):
        contexts.append(
            browser.new_context(offline=True, viewport={"width": width, "height": 800}, **options)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="session")
def quadratic():
    return xaikit.compare(dataset="quadratic")


@pytest.fixture(scope="session")
def quadratic_page(quadratic, tmp_path_factory):
    return quadratic.save(tmp_path_factory.mktemp("quadratic"))


@pytest.fixture(scope="session")
def houses_file(tmp_path_factory):
    """Large prices, an identifier, a category, gaps, and near-equal columns with like, long names."""
    rng = np.random.default_rng(0)
    area = rng.uniform(40, 200, 400).round(3)
    table = pd.DataFrame(
        {
            "house": [f"H-{7000 + 7 * number}-X" for number in range(400)],
            "floor area of all the rooms that are heated in winter, as measured": area,
            "floor area of all the rooms that are heated in winter, as declared": area + rng.normal(size=400),
            "age": rng.uniform(0, 80, 400).round(3),
            "district": rng.choice(["north", "south", "harbour"], 400),
        }
        | {f"extra {number}": rng.normal(size=400).round(5) for number in range(9)}
    )
    table["price"] = 400_000 + 3000 * area - 4000 * table["age"] + 150_000 * (table["district"] == "harbour")
    table.loc[::9, "extra 0"] = np.nan
    table.to_csv(path := tmp_path_factory.mktemp("houses") / "houses.csv", index=False)
    return path


@pytest.fixture(scope="session")
def houses(houses_file):
    return xaikit.compare("linear", dataset=houses_file, target="price", explainers="lime,shap", rows=30)


@pytest.fixture(scope="session")
def houses_page(houses, tmp_path_factory):
    return houses.save(tmp_path_factory.mktemp("houses-report"))
