"""A user's own folder of photographs, with a model from timm, from Hugging Face or from a file."""

import json
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import xaikit
from xaikit.cli import main

pytest.importorskip("captum")
timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
nn = torch.nn

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Two wide pictures in a subfolder for each colour."""
    folder = tmp_path_factory.mktemp("photos")
    for name, colour in COLOURS.items():
        (folder / name).mkdir()
        for number in range(2):
            picture = Image.effect_noise((60, 40), 20).convert("RGB")
            picture.paste(colour, (20 + number * 4, 8, 38, 30))
            picture.save(folder / name / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def resnet():
    try:
        return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"the Hugging Face hub cannot be reached: {error}")


def colour_net():
    """Its classes are blue, green and red: the subfolders in alphabetical order."""
    layer = nn.Conv2d(3, 3, 1, bias=False)
    layer.weight.data = 5 * (torch.eye(3).flip(0) - 1 / 3)[:, :, None, None]
    return nn.Sequential(layer, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()


def saved(model, path, size=32):
    example = torch.rand(2, 3, size, size)
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(model, (example,)), path)
    else:
        with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
            torch.jit.trace(model, example).save(path)
    return path


def own_outputs(model, files, **options):
    explanation = xaikit.explain(model, files, regions=2, **options)
    return explanation.explained_class, explanation.base + explanation.values.sum(axis=1)


@pytest.mark.parametrize("name", ["net.pt2", "net.pt"])
def test_a_folder_of_classes_is_compared_with_a_model_from_a_file(photos, tmp_path, name, capsys):
    model = saved(colour_net(), tmp_path / name)
    if name == "net.pt":
        (tmp_path / "net.json").write_text(json.dumps({"input_size": [3, 32, 32]}))
    arguments = [
        f"--dataset={photos}",
        f"--model={model}",
        "--rows=3",
        "--regions=4",
        f"--out={tmp_path}/out",
    ]
    assert main(["compare", *arguments]) == 0
    result, said = xaikit.load(tmp_path / "out"), " ".join(capsys.readouterr().out.split())
    assert result.failures == {}
    assert result.data["black_box"]["test_score"] == 1
    classes = [name.partition("/")[0] for name in result.data["rows"]["ids"]]
    assert result.data["rows"]["explained_class"] == result.data["rows"]["actual"] == classes
    assert "so this is assumed" in said
    assert "taken to be the subfolders" in said
    assert f"Why “{classes[0]}”" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_file_beside_the_model_says_how_to_prepare_a_photograph(photos, tmp_path):
    settings = {
        "input_size": [3, 32, 32],
        "mean": [0] * 3,
        "std": [1] * 3,
        "crop_pct": 1,
        "crop_mode": "squash",
    }
    (tmp_path / "net.json").write_text(json.dumps(settings | {"label_names": ["sky", "grass", "rose"]}))
    picture = Image.open(file := photos / "red/0.png").resize((32, 32), Image.Resampling.BILINEAR)
    expected = colour_net()(torch.tensor(np.array(picture)).permute(2, 0, 1)[None] / 255).softmax(dim=1)
    with warnings.catch_warnings(action="error", category=UserWarning):
        classes, outputs = own_outputs(saved(colour_net(), tmp_path / "net.pt"), file)
    assert (classes[0], outputs[0]) == ("rose", pytest.approx(expected.max().item(), abs=1e-3))
    for wrong, message in (
        ({"men": 0}, "did you mean 'mean'"),
        ({"label_names": ["a"]}, "lists 1"),
        ({"input_size": 32}, "must be"),
    ):
        (tmp_path / "net.json").write_text(json.dumps(wrong))
        with pytest.raises(xaikit.XaikitError, match=message):
            own_outputs(tmp_path / "net.pt", file)


@pytest.mark.parametrize("name", ["net.pt2", "net.pt"])
def test_a_model_from_a_file_goes_to_the_best_device_if_it_can(tmp_path, monkeypatch, name):
    """The meta device stands for a GPU. TorchScript cannot go there."""
    from xaikit.models.image import loading
    from xaikit.models.image.outputs import ImageOutputs

    monkeypatch.setattr(loading, "best_device", lambda: torch.device("meta"))
    module = ImageOutputs(loading.load_image_model(saved(colour_net(), tmp_path / name)).module)
    assert module.scores(module.tensor(np.zeros((5, 3, 32, 32)))).is_meta == (name == "net.pt2")


def test_a_timm_model_sees_a_photograph_as_in_timms_own_pipeline(resnet, photos):
    files = sorted(photos.glob("*/0.png"))
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
    expected = resnet(torch.stack([transform(Image.open(file)) for file in files])).softmax(dim=1).max(dim=1)
    classes, outputs = own_outputs("resnet18.a1_in1k", files)
    assert outputs == pytest.approx(expected.values.detach(), abs=2e-3)
    assert list(classes) == [timm.data.ImageNetInfo().index_to_description(i) for i in expected.indices]
    for label in (281, "281", "tabby", "Tabby_cat", "n02123045"):
        explanation = xaikit.explain(resnet, files[0], explainer="gradcam", explained_class=label)
        assert explanation.explained_class[0] == "tabby, tabby cat"


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_hugging_face_model_brings_its_labels_link_and_preprocessing(photos, tmp_path, problem):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.ViTConfig(
        image_size=32, patch_size=8, id2label=dict(enumerate(COLOURS)), problem_type=problem, **sizes
    )
    model = transformers.ViTForImageClassification(config).eval()
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    for folder, network in ("classifier", model), ("features", model.vit):
        network.save_pretrained(tmp_path / folder)
        processor.save_pretrained(tmp_path / folder)
    logits = model(**processor(Image.open(file := photos / "red/0.png"), return_tensors="pt")).logits[0]
    expected = (logits.sigmoid() if problem else logits.softmax(dim=0))[1].item()
    assert own_outputs(tmp_path / "classifier", file, explained_class="green")[1] == pytest.approx(
        expected, abs=1e-4
    )
    assert "layernorm_before" in xaikit.explain(tmp_path / "classifier", file, explainer="gradcam").method
    with pytest.raises(xaikit.XaikitError, match="no trained classifier"):
        own_outputs(tmp_path / "features", file)


def test_one_logit_is_a_classifier_when_there_are_two_labels():
    torch.manual_seed(0)
    model, images = nn.Sequential(nn.Flatten(), nn.Linear(64, 1, bias=False)), torch.randn(8, 1, 8, 8)
    labels = (model(images)[:, 0] > 0).long()
    result = xaikit.compare(model, images, labels, explainers="shap", regions=3)
    assert result.data["black_box"]["test_score"] == 1
    assert result.data["rows"]["output"] == pytest.approx(model(images)[:, 0].sigmoid().detach())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "need a model"),
        ("resnet_18", "did you mean 'resnet18'"),
        ("absent.pt2", "cannot read the model"),
        ("./absent", "is no model's folder"),
    ],
)
def test_a_model_that_cannot_be_had_is_named(photos, model, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        xaikit.compare(model, dataset=photos)


@dataclass
class Edges:
    """An edge detector, which only pretends to depend on the model."""

    factor: object
    traits = xaikit.Traits(("image",), shares_noise=False)

    def explain(self, case):
        from xaikit.data.images.regions import region_sums

        chances = case.model(case.rows)[np.arange(len(case.rows)), case.outputs].astype(np.float32)
        maps = np.abs(ndimage.sobel(case.rows.sum(axis=1), axis=2)) * self.factor(chances)[:, None, None]
        return xaikit.Explanation(
            region_sums(maps, case.regions), "importance", maps=maps, deterministic=True
        )


def test_an_edge_detector_fails_randomisation_and_real_gradients_pass(resnet, photos):
    pretenders = {
        "times the probability": Edges(np.copy),
        "with its sign": Edges(lambda chances: np.sign(chances - 0.01)),
        "if sure": Edges(lambda chances: chances > 0.02),
    }
    explainers = pretenders | {name: name for name in ("saliency", "gradcam")}
    checks = xaikit.compare(resnet, photos / "red", explainers=explainers, regions=3).checks
    scores = checks.query("check == 'randomisation'").set_index("explainer")["mean"]
    assert (scores[list(pretenders)] < 0.01).all()
    assert (scores[["saliency", "gradcam"]] > 0.5).all()


class Reversed:
    """SHAP's values with their signs turned: the worst order."""

    traits = xaikit.Traits(("image",), shares_noise=False)

    def explain(self, case):
        from xaikit.explainers.neural.shap import ImageShap

        return xaikit.Explanation(-ImageShap().explain(case).values, deterministic=True)


def test_a_users_own_network_gets_a_verdict_and_a_score_on_each_question():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 6, 3), nn.Tanh(), nn.Flatten(), nn.Linear(6 * 14 * 14, 3)
    images = nn.functional.interpolate(4 * torch.randn(12, 3, 4, 4), (16, 16), mode="bilinear")
    explainers = ["shap", "shap-conditional", "input-x-gradient", Reversed()]
    result = xaikit.compare(nn.Sequential(*layers), images, explainers=explainers, regions=6, output="value")
    scores = result.scores.pivot(index="explainer", columns="question", values="mean")
    assert result.failures == {}
    assert scores.idxmax().to_dict() == {
        "reliance": "shap",
        "evidence": "shap-conditional",
        "sensitivity": "input-x-gradient",
    }
    assert (scores.max() > 0.9).all()
    assert (scores.loc["Reversed"] < 0).all()
    assert "shap" in result.verdict["trust"]
    assert "Reversed" not in result.verdict["trust"]


def test_a_regions_slope_is_the_change_as_it_fades():
    from xaikit.core.modality import RunConfig
    from xaikit.modalities.image.case import ImageReader, image_case
    from xaikit.modalities.image.fading import fading_slopes

    torch.manual_seed(0)
    model, images = nn.Sequential(nn.Flatten(), nn.Linear(64, 2)), torch.randn(3, 1, 8, 8).numpy()
    case = image_case(ImageReader.of(model), images, images, RunConfig(regions=4))
    weights = np.diff(model[1].weight.detach(), axis=0).reshape(8, 8)  # of the second class's log-odds
    changes = weights * (images - case.background)[:, 0]
    expected = [
        np.bincount(labels.ravel(), one.ravel()) for labels, one in zip(case.regions, changes, strict=True)
    ]
    assert fading_slopes(case) == pytest.approx(np.array([expected] * 2), abs=1e-5)


def test_the_summary_states_the_surrogates_error(tenet, photos):
    result = xaikit.compare(tenet.cpu(), photos, explainers="shap", rows=2)
    assert "measured error of the values" in " ".join(result.data["dataset"]["notes"])
