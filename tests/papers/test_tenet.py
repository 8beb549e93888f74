import pytest

import xaikit
from xaikit.data.images.shapes import generate

pytest.importorskip("timm")


def test_another_recipe_is_printed_beside_the_papers_figures_but_never_said_to_agree(tmp_path):
    generate(tmp_path / "data", {"train2017": 40, "val2017": 10})
    settings = {"data_dir": tmp_path / "data", "backbone": "tiny", "epochs": 1, "size": 32, "out": tmp_path}
    figures = xaikit.reproduce("tenet", **settings).set_index("figure")
    assert figures.loc["training images", ["paper", "ours", "agrees"]].tolist() == ["118287", "40", False]
    assert figures.loc["overall", ["paper", "agrees"]].tolist() == ["0.575 to 0.582 (resnet50)", None]
    assert 0 <= float(figures.loc["overall", "ours"]) <= 1
