"""The manual's examples run: a page's `python` blocks in order, and each `$ xaikit` line."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import xaikit
from xaikit.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def readers_own_table(request):
    """What a page takes the reader to have at hand."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map({0: "no", 1: "no", 2: "yes"})
    Path("new.csv").write_text("a,b,c\n1,4,4\n")
    return {"model": LogisticRegression().fit(X, y), "X": X, "y": y, "values": np.ones(X.shape)}


def readers_own_images(request):
    torch = pytest.importorskip("torch")
    photo = request.getfixturevalue("few_shapes").held_out[0].path
    Path("photos").mkdir()
    for name in ("photos/one.jpg", "cat.jpg"):
        Path(name).write_bytes(Path(photo).read_bytes())
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 4, 4), torch.nn.Flatten(), torch.nn.Linear(256, 2))
    return {"model": model, "images": torch.rand(4, 3, 32, 32), "labels": [0, 1, 0, 1]}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    Path("datasets").symlink_to(ROOT / "datasets")
    at_hand = readers_own_images if page.name == "images.md" else readers_own_table
    names = {"xaikit": xaikit, **at_hand(request)}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)  # noqa: S102
        for command, shown in re.findall(r"^\$ xaikit (.*)\n((?:(?!\$).*\n)*)", code, re.M):
            assert main(shlex.split(command, comments=True)) == 0, command
            assert " ".join(shown.split()) in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
