import copy
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from cases import without_seconds

import xaikit
from xaikit.pipeline.cache.keys import Keys

timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
nn = torch.nn

IMAGES = nn.functional.interpolate(
    torch.rand(3, 3, 4, 4, generator=torch.Generator().manual_seed(0)), (16, 16), mode="bilinear"
)
KILLED_IN_FAITHFULNESS = """
import os, sys, xaikit

def progress(stage, done):
    if stage == "curves" and done:
        os._exit(9)

model, folder, cache = sys.argv[1:]
xaikit.compare(model, dataset="shapes", data_dir=folder, rows=2, cache=cache, progress=progress)
"""


def convnet():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 3, 2), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(196, 3))


@pytest.fixture
def run(tmp_path):
    def run(model, images=IMAGES, **options):
        options = {
            "explainers": "shap,integrated-gradients:steps=4",
            "regions": 4,
            "cache": tmp_path,
        } | options
        return without_seconds(xaikit.compare(model, images, **options))

    return run


@pytest.fixture
def calls(counting):
    """How often each explainer really ran, and how often the model was asked about hidden regions."""
    from xaikit.explainers.neural import ge, gradcam, integrated_gradients, lime, saliency, shap, tenet
    from xaikit.models.image import region_game

    return counting(
        {
            "ge": (ge.ImageEvolution, "explain"),
            "gradcam": (gradcam.GradCam, "explain"),
            "integrated-gradients": (integrated_gradients.IntegratedGradients, "explain"),
            "lime": (lime.ImageLime, "explain"),
            "saliency": (saliency.Saliency, "explain"),
            "shap": (shap.ImageShap, "explain"),
            "tenet": (tenet.TenetWords, "explain"),
            "model": (region_game.RegionGame, "__call__"),
        }
    )


@pytest.fixture
def on_shapes(checkpoint, few_shapes, tmp_path):
    def run(**options):
        options = {"dataset": "shapes", "data_dir": few_shapes.folder, "rows": 2, "cache": tmp_path} | options
        return without_seconds(xaikit.compare(checkpoint, **options))

    return run


def test_a_killed_run_resumes_to_the_same_result(on_shapes, calls, checkpoint, few_shapes, tmp_path):
    command = [sys.executable, "-c", KILLED_IN_FAITHFULNESS, checkpoint, few_shapes.folder, tmp_path]
    assert subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "1"}).returncode == 9
    resumed = on_shapes()
    assert calls["ge"] == 0 < calls["gradcam"], "only the run on scrambled weights was left"
    calls.clear()
    assert on_shapes() == resumed
    assert not calls
    assert on_shapes(cache=None) == resumed


@pytest.mark.parametrize("added", ["gradcam", "ge"])
def test_adding_an_explainer_runs_only_that_one(on_shapes, calls, added):
    on_shapes(explainers="shap,saliency")
    calls.clear()
    grown = on_shapes(explainers=f"shap,saliency,{added}")
    assert calls.keys() - {"model"} == {added}
    assert calls["model"] <= 2, "at most the new faithfulness curve of each image"
    assert grown == on_shapes(explainers=f"shap,saliency,{added}", cache=None)


@pytest.mark.parametrize(
    "change",
    [
        {"images": IMAGES + 1e-3 * torch.eye(16)},
        {"images": torch.cat([IMAGES[:2], 1 - IMAGES[2:]]), "rows": 2},
        {"regions": 5},
        {"explained_class": 2},
        {"explainers": {"shap": "shap", "integrated-gradients:steps=4": "integrated-gradients:steps=2"}},
    ],
    ids=["pixels", "background", "regions", "class", "option"],
)
def test_a_change_is_never_answered_from_the_cache(run, change):
    before = run(convnet(), rows=change.get("rows"))
    assert run(convnet(), **change)["explanations"] != before["explanations"]
    assert run(convnet(), **change) == run(convnet(), **change, cache=None)


def test_a_model_that_is_changed_in_place_is_another_model(run, calls):
    before = run(model := convnet())
    calls.clear()
    assert run(copy.deepcopy(model)) == before
    assert not calls
    model[1].running_mean += 0.1
    assert before != run(model) == run(model, cache=None)


def test_what_follows_a_plugin_that_changes_the_model_is_not_kept(run):
    class LeavesAHook:
        traits = xaikit.Traits(("image",))

        def explain(self, case):
            case.model.source[2].register_full_backward_hook(lambda _, slopes, __: (slopes[0].relu(),))
            return xaikit.Explanation(np.ones((len(case.rows), len(case.features))))

    run(convnet(), explainers=["shap", LeavesAHook(), "saliency"])
    assert run(convnet(), explainers="saliency") == run(convnet(), explainers="saliency", cache=None)


def key_of(model, size=16):
    from xaikit.models.image.image_model import ImageModel

    return Keys().of_call(np.shape, (ImageModel.of(model, np.zeros((3, size, size), np.float32)),), {})


def test_a_weight_or_setting_that_no_output_shows_still_moves_the_key():
    model = convnet()
    model[0].bias.data[0] = -99  # so the first channel is never seen
    keys = [key_of(model)]
    model[0].weight.data[0] += 1
    keys.append(key_of(model))
    model[2] = nn.ReLU6()
    keys.append(key_of(model))
    with torch.autocast("cpu", torch.bfloat16):
        keys.append(key_of(model))
    assert len(set(keys) - {None}) == 4


@pytest.mark.parametrize(
    "make",
    [
        lambda: torchvision.models.mobilenet_v3_small(num_classes=3),
        lambda: timm.create_model("test_resnet"),
        lambda: timm.create_model("test_vit", img_size=32),
    ],
    ids=["torchvision", "timm", "timm's transformer"],
)
def test_a_librarys_model_has_a_key_that_follows_its_weights(make):
    model = make()
    assert None is not key_of(model, 32) == key_of(copy.deepcopy(model), 32) != key_of(make(), 32)


class Homemade(nn.ReLU):
    pass


def test_a_model_that_holds_the_users_code_has_no_key(monkeypatch):
    model = convnet()
    assert key_of(nn.Sequential(model, Homemade())) is None
    with model[2].register_full_backward_hook(lambda _, gradients, __: (gradients[0].relu(),)):
        assert key_of(model) is None
    with nn.modules.module.register_module_forward_hook(lambda *_: None):
        assert key_of(model) is None
    assert key_of(model) is not None
    monkeypatch.setattr(nn.ReLU, "forward", lambda _, inputs: inputs.clamp(min=0))
    assert key_of(model) is None


def test_gradients_on_a_table_are_kept_until_the_weights_change(calls, tmp_path):
    torch.manual_seed(0)
    model, X = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), torch.randn(40, 3).numpy()

    def run():
        calls.clear()
        xaikit.compare(model, X, X[:, 0], explainers="saliency,integrated-gradients", rows=2, cache=tmp_path)
        return set(calls)

    assert run() == {"saliency", "integrated-gradients"}
    assert not run()
    model[0].weight.data += 0.1
    assert run() == {"saliency", "integrated-gradients"}


def test_an_interrupted_search_for_rules_ends_the_run(on_shapes, monkeypatch):
    from xaikit.explainers.neural import ge

    def interrupt(stage, done):
        if "Evolving" in stage and done < 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ge, "discover", partial(ge.discover, progress=interrupt))
        with pytest.raises(KeyboardInterrupt):
            on_shapes(explainers="ge")
