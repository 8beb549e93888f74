import json

import pandas as pd
import pytest
import torch
from PIL import Image

import xaikit
from xaikit.cli import main
from xaikit.tenet.checkpoint import read_tensors, write_tensors


def test_a_checkpoint_of_the_first_format_still_opens_and_predicts(checkpoint):
    picture = Image.new("RGB", (64, 64), (50, 50, 50))
    picture.paste((220, 50, 47), (20, 20, 41, 41))
    (row,) = xaikit.describe_images(xaikit.load_network(checkpoint), picture).itertuples()
    assert row.prediction == "square"
    assert {"red", "square", "box", "large"} == set(row.words.split(", ")[:4])


def test_a_newer_format_is_refused(checkpoint, tmp_path):
    write_tensors(tmp_path / "a", read_tensors(checkpoint)[0], tenet=json.dumps({"format_version": 2}))
    with pytest.raises(xaikit.XaikitError, match="newer xaikit"):
        xaikit.load_network(tmp_path / "a")


def test_a_damaged_or_foreign_file_is_named(checkpoint, tmp_path):
    (tmp_path / "cut").write_bytes(checkpoint.read_bytes()[:5000])
    write_tensors(tmp_path / "foreign", {"weight": torch.ones(1)})
    for name in ("cut", "foreign", "absent"):
        with pytest.raises(xaikit.XaikitError, match=name):
            xaikit.load_network(tmp_path / name)


def test_predict_gives_each_images_classes_and_words(checkpoint, few_shapes, tmp_path):
    out = tmp_path / "found.csv"
    assert main(["predict", str(checkpoint), str(few_shapes.folder / "val2017"), "--out", str(out)]) == 0
    found = pd.read_csv(out)
    assert list(found["image"]) == [str(photo.path) for photo in few_shapes.held_out]
    right = [
        few_shapes.classes.index(name) in p.classes
        for name, p in zip(found["prediction"], few_shapes.held_out, strict=True)
    ]
    assert sum(right) >= 55
    assert (found["classes"].str.count(",") == 2).all()
    assert (found["words"].str.count(",") == 9).all()
