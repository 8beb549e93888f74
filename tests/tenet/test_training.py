import copy
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from torch import nn
from torchvision import transforms

from xaikit import XaikitError, load_network
from xaikit.data.images.annotations import Photo
from xaikit.data.images.shapes import generate, shapes
from xaikit.tenet import features, heads
from xaikit.tenet.features import FeatureStore, chunks_of
from xaikit.tenet.finetune import finetune
from xaikit.tenet.hardware import ProcessGroup
from xaikit.tenet.network import Design, TENet, loss
from xaikit.tenet.recipe import Recipe
from xaikit.tenet.scores import score
from xaikit.tenet.training import train
from xaikit.tenet.vocabulary import Labels, build_vocabulary

PAPER_BACKBONES = [
    "resnet50",
    "mobilenet_v3_small",
    "regnet_y_400mf",
    "convnext_small",
    "swin_v2_b",
    "vit_b_16",
]


@pytest.fixture(scope="module")
def handful(tmp_path_factory):
    """33 images, so that the last batch leaves the second of two processes with nothing."""
    generate(folder := tmp_path_factory.mktemp("handful"), {"train2017": 33, "val2017": 8})
    return shapes(folder)


def command(images, out, epochs):
    options = {"dataset": "shapes", "data-dir": images.folder, "epochs": epochs, "batch-size": 16, "out": out}
    return [sys.executable, "-m", "xaikit", "train", *(f"--{k}={v}" for k, v in options.items())]


def weights(folder):
    return load_file(folder / "tenet.safetensors")


def test_the_vocabulary_follows_the_papers_rule():
    photos = [Photo(None, (1, 1), (), ("The dog, an OX and a Dog.", "cat " * n)) for n in (1, 1, 1, 1)]
    photos.append(Photo(None, (1, 1), (), ("rare rare rare",)))
    assert build_vocabulary(photos) == ("dog", "cat")
    assert build_vocabulary(photos, keep_stop_words=True) == ("dog", "and", "cat", "the")


def test_words_that_describe_a_picture_are_no_stop_words():
    photos = [Photo(None, (1, 1), (), ("Two fire trucks on top of their bridge",))] * 4
    assert set(build_vocabulary(photos)) == {"two", "fire", "trucks", "top", "bridge"}


def test_the_papers_vocabulary_counts_images_and_drops_only_its_own_stop_words():
    photos = [Photo(None, (1, 1), (), ("The man's dog, with their cat", "A dog."))] * 4
    photos.append(Photo(None, (1, 1), (), ("cat rare rare rare rare",)))
    words = build_vocabulary(photos, paper=True)
    assert words == ("cat", "dog", "man's", "their")
    assert Labels(photos, 0, words, paper=True).of([0]).tolist() == [[0, 1, 1, 1]]


def test_the_papers_recipe_takes_the_steps_of_a_plain_loop(handful, tmp_path):
    """Adam at 0.001, live batch norm, and bilinear pixels between 0 and 1."""
    assert Recipe.of("resnet50", paper=True).backbone == "resnet50.tv2_in1k"
    recipe = Recipe.of("test_resnet", size=32, epochs=2, paper=True)
    photos, design = handful.training[:6], Design("test_resnet", 32, handful.classes, ("red",), paper=True)
    labels, network = Labels(photos, len(handful.classes), ("red",)), TENet(design)
    parts = copy.deepcopy([network.backbone.model, network.classification_head, network.caption_head])
    finetune(network, photos, labels, recipe, state_file=tmp_path / "state", processes=ProcessGroup())

    backbone, *both = nn.ModuleList(parts).train()
    optimiser = torch.optim.Adam(nn.ModuleList(parts).parameters(), lr=0.001)
    transform = transforms.Compose([transforms.Resize((32, 32)), transforms.ToTensor()])
    images = torch.stack([transform(Image.open(photo.path)) for photo in photos])
    for _ in range(2):
        optimiser.zero_grad()
        summary, truths = backbone(images), labels.of(range(6)).split([len(handful.classes), 1], dim=1)
        sum(nn.BCEWithLogitsLoss()(head(summary), y) for head, y in zip(both, truths, strict=True)).backward()
        optimiser.step()
    expected = torch.cat([head(backbone.eval()(images)) for head in both], dim=1)
    torch.testing.assert_close(network(images), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("backbone", ["mixer_s32_224", "levit_128s"])
def test_a_backbone_with_tokens_but_no_class_token_gives_word_maps(backbone, handful):
    with torch.device("meta"):
        network = TENet(Design(backbone, 224, handful.classes, ("red",), prototypes=4)).eval()
        network.mixed = False
        cells = network.backbone(torch.zeros(2, 3, 224, 224))[1]
        assert network.word_scores(cells, torch.zeros(2, 1).long()).shape == (2, 1, *cells.shape[2:])


def test_a_backbone_without_a_grid_is_refused_before_training(handful, tmp_path, monkeypatch):
    monkeypatch.setattr(timm.models.ResNet, "forward_features", lambda _, images: images.flatten(1))
    with pytest.raises(XaikitError, match="test_resnet cannot be TENet's backbone"):
        train(handful, backbone="test_resnet", size=32, pretrained=False, out=tmp_path)


def test_training_leaves_the_users_random_generators_and_settings_alone(handful, tmp_path):
    def state():
        on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_available() else []
        settings = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.deterministic
        return [one.tolist() for one in (torch.get_rng_state(), *on_gpus)], settings

    before = state()
    train(handful, epochs=1, out=tmp_path)
    assert state() == before


def test_scores_are_the_share_of_the_top_3_classes_and_top_10_words_that_are_right():
    labels = torch.zeros(2, 4 + 12)
    labels[0, [0, 3, 4, 5, 15]] = 1
    found = score([(-torch.arange(16.0).expand(2, -1), labels)], class_count=4)
    assert found.to_dict() == pytest.approx({"task": 1 / 6, "explanation": 0.1, "overall": (1 / 6 + 0.1) / 2})


def test_the_loss_is_the_sum_of_two_binary_cross_entropies():
    logits, labels, bce = (
        torch.linspace(-3, 3, 20).view(2, 10),
        torch.eye(2, 10),
        torch.nn.BCEWithLogitsLoss(),
    )
    expected = bce(logits[:, :3], labels[:, :3]) + bce(logits[:, 3:], labels[:, 3:])
    assert loss(logits, labels, 3).mean() == pytest.approx(expected)


def test_training_beats_the_commonest_guess_on_held_out_images(few_shapes, tmp_path):
    trained = train(few_shapes, batch_size=16, out=tmp_path)
    images = torch.rand(2, 3, 64, 64, device=trained.network.device)
    assert torch.equal(load_network(tmp_path)(images), trained.network(images))
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    for part in ("task", "explanation", "overall"):
        assert metrics["most_frequent"][part] < metrics[part] <= metrics["best_possible"][part]
    assert sorted(path.name for path in trained.folder.iterdir()) == ["metrics.json", "tenet.safetensors"]


@pytest.mark.parametrize("backbone", PAPER_BACKBONES)
def test_every_backbone_of_the_paper_does_a_training_step(backbone, handful, tmp_path):
    recipe = Recipe.of(backbone, size=64, pretrained=False, epochs=2)
    with torch.device("cpu" if "regnet" in backbone else "meta"):  # RegNet computes its widths with tensors
        network = TENet(Design(recipe.backbone, 64, handful.classes, ("red",)))
    # Filled by hand, since the libraries' own initialisation takes seconds.
    network.to_empty(device="cpu")
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.data.uniform_(0.01, 0.03) if tensor.is_floating_point() else tensor.zero_()
    photos, first = handful.training[:2], next(network.backbone.parameters())
    labels = Labels(photos, len(handful.classes), ("red",))
    finetune(
        network,
        photos,
        labels,
        replace(recipe, epochs=1),
        state_file=tmp_path / "state",
        processes=ProcessGroup(),
    )
    assert first.grad.isfinite().all()
    assert network.classification_head.weight.any()
    assert network.caption_head.weight.any()
    with torch.no_grad():
        cells = network.look(torch.rand(1, 3, 64, 64))[1]
        assert network.word_scores(cells, torch.tensor([[0]])).shape == (1, 1, *cells.shape[2:])


def test_a_killed_run_resumes_to_the_same_weights(handful, tmp_path):
    options = {"epochs": 40, "batch_size": 16}
    train(handful, **options, out=tmp_path / "whole")
    with subprocess.Popen(command(handful, tmp_path / "killed", 40)) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/resume-*")):
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "killed/tenet.safetensors").exists()
    done = []
    train(handful, **options, out=tmp_path / "killed", progress=lambda _, share: done.append(share))
    assert done[0] > 1 / 40
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), rtol=0, atol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_under_torchrun_match_one(handful, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    python, *arguments = command(handful, tmp_path / "two", 3)
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(
        [python, *launcher, *arguments], env=loopback, capture_output=True, text=True, timeout=300
    )
    assert ended.stdout.count("this network") == 1, ended.stderr
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    train(handful, epochs=3, batch_size=16, out=tmp_path / "one")
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), rtol=0, atol=1e-4)


def test_fast_heads_reach_the_optimum_that_scikit_learn_finds(tenet, few_shapes):
    store, labels = (
        FeatureStore(tenet, few_shapes.training),
        Labels(few_shapes.training, 6, tenet.design.words),
    )
    heads.fit_heads(store, labels, epochs=60)
    X = torch.cat([part for _, part in store.read(chunks_of(300))])
    rate, scaled = (
        labels.frequencies()[2],
        (X - X.mean(dim=0)) / (X.std(dim=0) + 1e-3 * X.std(dim=0).mean()) / X.shape[1] ** 0.5,
    )
    oracle = LogisticRegression(C=float(1 / (heads.PENALTY * (rate * (1 - rate)) ** 0.5)), tol=1e-8)
    expected = oracle.fit(scaled, labels.of(range(300))[:, 2]).predict_proba(scaled)[:, 1]
    assert tenet.cpu().heads(X)[:, 2].sigmoid().detach().numpy() == pytest.approx(expected, abs=0.01)


def test_features_are_computed_once_and_again_when_an_image_changes(handful, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "CHUNK_IMAGES", 11)
    photos = shapes(shutil.copytree(handful.folder, tmp_path / "copy")).training
    network, seen = TENet(Design("tiny", 64, ("a",), ("b",), prototypes=8)).eval(), []
    network.backbone.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    store = FeatureStore(network, photos)
    store.learn_prototypes()
    store.fill(chunks_of(33))
    FeatureStore(network, photos).fill(chunks_of(33))
    assert sum(seen) == 33
    shutil.copy(photos[1].path, photos[0].path)
    ((_, again),) = store.read(chunks_of(33)[:1])
    assert sum(seen) == 44
    assert torch.allclose(again[0], again[1], atol=1e-5)


def test_missing_pretrained_weights_never_become_a_random_start(handful, tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm, "create_model", unreachable)
    with pytest.raises(XaikitError, match=r"cannot get pretrained weights.*--no-pretrained"):
        train(handful, backbone="resnet50", out=tmp_path)


def test_fast_mode_learns_from_a_pretrained_backbone(few_shapes, tmp_path):
    try:
        metrics = train(few_shapes, backbone="mobilenet_v3_small", size=96, out=tmp_path).metrics
    except XaikitError as error:
        if "Hugging Face hub" not in str(error):
            raise
        pytest.skip(str(error))
    assert not metrics["recipe"]["full"]
    assert metrics["task"] > metrics["most_frequent"]["task"] + 0.1


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ("coco", {"backbone": "resnet5O"}, "did you mean 'resnet50'"),
        ("coco", {"epochs": 0}, "epochs must be at least 1"),
        ("coco", {"size": 5}, "image size"),
        ("coco", {"data_dir": "nowhere"}, "instances_train2017.json does not exist"),
        ("iris", {}, "is a table"),
    ],
)
def test_bad_options_are_refused_before_any_download(dataset, options, message):
    with pytest.raises(XaikitError, match=message):
        train(dataset, **options)
