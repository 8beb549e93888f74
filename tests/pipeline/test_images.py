import csv
import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import xaikit
from xaikit.cli import main
from xaikit.core import extras
from xaikit.data.images.shapes import generate
from xaikit.modalities.image.modality import TENET_EXPLAINERS as IMAGE_EXPLAINERS


def compare(checkpoint, images, **options):
    return xaikit.compare(checkpoint, dataset="shapes", data_dir=images.folder, **options)


@pytest.fixture(scope="module")
def result(checkpoint, few_shapes):
    return compare(checkpoint, few_shapes, rows=12)


def test_every_explainer_explains_the_same_held_out_images(result, few_shapes):
    assert result.failures == {}
    assert {name: one.values.shape for name, one in result.explanations.items()} == dict.fromkeys(
        IMAGE_EXPLAINERS, (12, 12)
    )
    assert set(result.rows.index) < {photo.path.name for photo in few_shapes.held_out}
    top = result.agreement.query("a == 'lime' and b == 'shap' and metric == 'feature_agreement' and k == 1")
    assert top["low"].item() > top["chance"].item()


def test_each_explained_class_gets_rules_over_words(result, tenet):
    white = result.data["white_box"]
    assert set(white["classes"]) == set(result.data["rows"]["explained_class"])
    assert set() < set(white["inputs"]) <= set(tenet.design.words)
    assert white["fidelity"] > 0.8


def test_the_ladder_sums_to_the_gap_between_lime_and_the_white_box(result):
    gap = result.explanations["ge"].values - result.explanations["lime"].values
    assert sum(result.ladder_steps.values()).to_numpy() == pytest.approx(gap)


def test_shap_finds_the_objects_and_the_centre_does_not(result):
    checks = result.checks.set_index(["explainer", "check"])["mean"]
    for check in ("pointing_game", "mass_inside"):
        assert checks["shap", check] > checks["centre", check] + 0.3
    assert checks["shap", "deletion"] > 0.1


def test_a_map_that_ignores_the_model_fails_the_randomisation_check(checkpoint, few_shapes):
    @dataclass
    class Brightness:
        traits = xaikit.Traits(("image",), shares_noise=False)

        def explain(self, case):
            from xaikit.data.images.regions import region_sums

            maps = case.rows.sum(axis=1)
            return xaikit.Explanation(region_sums(maps, case.regions), "importance", maps=maps)

    checks = compare(checkpoint, few_shapes, rows=4, explainers=[Brightness(), "gradcam"]).checks
    scores = checks.query("check == 'randomisation'").set_index("explainer")["mean"]
    assert scores["Brightness"] == pytest.approx(0)
    assert scores["gradcam"] > 0.2


def test_the_gallery_is_rebuilt_from_the_saved_result_alone(result, tmp_path):
    page = result.save(tmp_path / "first").read_text(encoding="utf-8")
    assert page.count("data:image/webp") >= 12 * (1 + len(IMAGE_EXPLAINERS) + 10)
    assert xaikit.load(tmp_path / "first").save(tmp_path / "second").read_text(encoding="utf-8") == page


def test_lime_and_shap_share_their_model_calls_and_one_seed_gives_one_answer(checkpoint, few_shapes):
    def run(explainers):
        network, calls = xaikit.load_network(checkpoint), []
        network.backbone.register_forward_hook(lambda _, inputs, __: calls.append(len(inputs[0])))
        found = xaikit.compare(
            network, dataset="shapes", data_dir=few_shapes.folder, rows=2, explainers=explainers
        )
        return sum(calls), found.explanations["shap"].values

    run("shap")  # fills the feature cache
    (alone, values), (together, again) = run("shap"), run("lime,shap")
    assert together < 1.05 * alone
    assert again == pytest.approx(values, abs=1e-5)


def test_compare_trains_once_and_takes_odd_images_and_empty_ones(tmp_path, capsys, caplog):
    pytest.importorskip("captum")
    from xaikit.data.images.shapes import generate, shapes

    generate(tmp_path, {"train2017": 12, "val2017": 3})
    for photo, mode in zip(shapes(tmp_path).held_out, ["L", "CMYK", "RGBA"], strict=True):
        Image.open(photo.path).convert(mode).save(photo.path, "TIFF")
    annotations = tmp_path / "annotations/instances_val2017.json"
    annotations.write_text(annotations.read_text().replace('"annotations"', '"annotations": [], "dropped"'))
    arguments = [
        "compare",
        "--dataset=shapes",
        f"--data-dir={tmp_path}",
        f"--out={tmp_path}",
        "--explainers=shap,tenet",
    ]
    assert main(arguments) == main(arguments) == 0
    assert caplog.text.count("from random weights") == 1
    assert "0 of the explained images hold the explained class" in " ".join(capsys.readouterr().out.split())
    assert np.shape(xaikit.load(tmp_path).explanations["shap"].values) == (3, 12)


def test_a_corrupt_image_is_named_in_one_line(checkpoint, few_shapes, tmp_path, capsys):
    folder = shutil.copytree(few_shapes.folder, tmp_path / "copy")
    (folder / "val2017/shapes-00007.png").write_bytes(b"\x89PNG")
    assert main(["compare", "--dataset=shapes", f"--data-dir={folder}", f"--model={checkpoint}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "val2017/shapes-00007.png" in line.replace("\\", "/")


def test_without_torch_the_install_command_is_named(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(xaikit.XaikitError, match=r'pip install "\.\[torch\]"'):
        xaikit.compare(dataset="shapes")


@pytest.mark.parametrize(("outputs", "labels"), [(3, [0, 1, 2, 0]), (3, None), (1, None)])
def test_a_users_own_model_and_images_are_compared(outputs, labels, tmp_path):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(1, 4, 3), torch.nn.Tanh(), torch.nn.Flatten(), torch.nn.Linear(4 * 10 * 14, outputs)
    )
    images = torch.randn(4, 1, 12, 16)
    result = xaikit.compare(model, images, labels, rows=2, regions=5)
    assert result.failures == {}
    assert result.explanations["shap"].values.shape == (2, 5)
    right = labels and (model(images).argmax(dim=1) == torch.tensor(labels)).double().mean().item()
    assert result.data["black_box"]["test_score"] == right
    assert result.save(tmp_path).read_text(encoding="utf-8").count("data:image/webp") >= 2 * 6


def test_another_class_than_the_likeliest_can_be_explained(checkpoint, few_shapes):
    result = compare(checkpoint, few_shapes, rows=3, explainers="gradcam", explained_class="Star")
    assert result.data["rows"]["explained_class"] == ["star"] * 3


@pytest.mark.usefixtures("checkpoint")
def test_hostile_classes_and_captions_stay_text(tmp_path):
    data, hostile = tmp_path / "data", '=1+1<script>a"b'
    generate(data, {"train2017": 40, "val2017": 4})
    for path in (data / "annotations").glob("*.json"):
        content = json.loads(path.read_text())
        for category in content.get("categories", []):
            category["name"] = f"{hostile}{category['id']}"
        for note in content["annotations"] if "captions" in path.name else []:
            note["caption"] = f"{hostile} </script> {note['caption']}"
        path.write_text(json.dumps(content))
    network = xaikit.train("coco", data_dir=data, backbone="tiny", epochs=1, out=tmp_path / "net").folder
    result = xaikit.compare(network, dataset="coco", data_dir=data, explainers="saliency,tenet", rows=2)
    page = result.save(tmp_path).read_text(encoding="utf-8")
    assert "=1+1&lt;script&gt;a&#34;b" in page
    assert page.count("<script") == page.count("</script>")
    assert "<script>a" not in page
    assert main(["predict", str(network), str(data / "val2017"), "--out", str(tmp_path / "found.csv")]) == 0
    with (tmp_path / "found.csv").open(encoding="utf-8") as file:
        assert all(row["prediction"].startswith(f"'{hostile}") for row in csv.DictReader(file))
