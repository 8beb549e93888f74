"""Whatever form an image model has, its own outputs and its logits are what gets explained."""

import copy
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import xaikit

attr = pytest.importorskip("captum.attr")
timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
nn = torch.nn

GRADIENT_EXPLAINERS = ["saliency", "gradcam", "integrated-gradients"]


@pytest.fixture
def images():
    torch.manual_seed(0)
    return nn.functional.interpolate(torch.rand(5, 3, 4, 4), (16, 16), mode="bilinear")


def convnet(outputs=3, *last, gain=1):
    torch.manual_seed(1)
    layers = [nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.Tanh(), nn.Conv2d(6, 6, 3, 2), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(216, outputs), *last).eval()
    model[6].weight.data *= gain
    return model


class Wrapped(nn.Module):
    def __init__(self, model, finish):
        super().__init__()
        self.model, self.finish = model, finish

    def forward(self, images):
        return self.finish(self.model(images))


def traced(model, images):
    with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
        return torch.jit.trace(model, images, check_trace=False)


def maps(model, images, explainer, **options):
    return xaikit.explain(model, images, explainer=explainer, **options).maps


def near(expected, share=1e-4):
    assert np.abs(expected).max() > 0
    return pytest.approx(expected, abs=share * float(np.abs(expected).max()))


def explained_output(model, images, **options):
    explanation = xaikit.explain(model, images, explainer="shap", regions=3, **options)
    return explanation.base + explanation.values.sum(axis=1)


@pytest.mark.parametrize("explainer", GRADIENT_EXPLAINERS)
@pytest.mark.parametrize("last", [[], [nn.Softmax(dim=1)], [nn.Sigmoid()], [nn.LogSoftmax(dim=1)]], ids=str)
def test_a_saturated_network_has_the_maps_of_its_logits_in_float64(images, explainer, last, device):
    model = convnet(3, *last, gain=9000)
    assert (model[:7](images).softmax(dim=1).amax(dim=1) == 1).all()
    exact = maps(convnet(gain=9000).double(), images, explainer)
    assert maps(model.to(device), images.to(device), explainer) == near(exact)


def test_an_ensembles_mean_probability_is_explained_by_its_log_odds(images):
    model = Wrapped(convnet(gain=100), lambda z: (z.softmax(dim=1) + (z / 2).softmax(dim=1)) / 2)
    exact = copy.deepcopy(model).double()
    expected = attr.Saliency(lambda x: exact(x).amax(dim=1).logit()).attribute(
        images.double().requires_grad_()
    )
    assert maps(model, images, "saliency") == near(expected.sum(dim=1).numpy())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_its_own_outputs_and_full_gradients(images, dtype, device):
    model = convnet().to(device, dtype)
    own = model(images.to(device, dtype)).float().softmax(dim=1).amax(dim=1).cpu().detach()
    assert explained_output(model, images) == pytest.approx(own, abs=3e-3)
    exact = maps(copy.deepcopy(model).double(), images, "saliency", explained_class=1)
    assert maps(model, images, "saliency", explained_class=1) == near(exact)
    assert model[0].weight.dtype == dtype


def test_neither_autocast_nor_a_tenets_bfloat16_reaches_the_gradients(images):
    from xaikit.tenet.network import Design, TENet

    network = TENet(Design("test_resnet", 16, ("a", "b"), ("c",))).eval()
    for model in (network, convnet()):
        expected = maps(model, images, "saliency")
        with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
            assert maps(model, images, "saliency") == near(expected)
    network.mixed, mixed = False, maps(network, images, "saliency")
    assert maps(network, images, "saliency") == near(mixed)


@pytest.mark.parametrize(
    "pack",
    [
        lambda z: (z, z.mean(dim=0)),
        lambda z: (z.sum(), z),
        lambda z: {"features": z * 0, "logits": z},
        lambda z: {"out": z},
        lambda z: SimpleNamespace(logits=z),
        lambda z: z[:, :, None, None],
    ],
)
def test_packed_outputs_are_unpacked(images, pack):
    expected = convnet()(images).softmax(dim=1).amax(dim=1).detach()
    assert explained_output(Wrapped(convnet(), pack), images) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("explained", [0, 1])
def test_one_output_of_a_sigmoid_is_the_second_of_two_classes(images, explained):
    model, sign = convnet(1, nn.Sigmoid(), gain=10), 2 * explained - 1
    expected = (sign * model[:7](images)[:, 0]).sigmoid().detach()
    assert explained_output(model, images, explained_class=explained) == pytest.approx(expected, abs=1e-6)
    paths = xaikit.explain(model, images, explainer="integrated-gradients", explained_class=explained)
    assert paths.base + paths.values.sum(axis=1) == pytest.approx(expected.logit(), abs=0.02)


@pytest.mark.parametrize("output", ["log-odds", "value"])
@pytest.mark.parametrize("last", [[], [nn.Softmax(dim=1)], [nn.Sigmoid()]], ids=str)
@pytest.mark.parametrize("explained", [0, 2])
def test_another_scale_is_exact_where_the_probability_has_saturated(images, output, last, explained):
    logits = convnet(gain=9000)(images).detach()
    expected = logits[:, explained]
    if output == "log-odds" and "Sigmoid" not in str(last):
        expected = expected - logits[:, [1, 2 - explained]].logsumexp(dim=1)
    options = {"output": output, "explained_class": explained}
    assert explained_output(convnet(3, *last, gain=9000), images, **options) == near(expected.numpy())


def test_a_config_can_say_that_each_class_has_its_own_sigmoid(images):
    model = convnet()
    model.config = SimpleNamespace(problem_type="multi_label_classification")
    assert explained_output(model, images) == pytest.approx(
        model(images).sigmoid().amax(dim=1).detach(), abs=1e-6
    )


@pytest.mark.parametrize("layer", [nn.Dropout(0.2), nn.BatchNorm2d(3)], ids=["dropout", "batch norm"])
def test_a_model_that_was_traced_while_training_is_refused(images, layer):
    with pytest.raises(xaikit.XaikitError, match="two answers for one image"):
        explained_output(traced(nn.Sequential(layer, convnet()), images), images)


@pytest.mark.parametrize("form", ["TorchScript", "a batch of 2", "batches of 2 to 3"])
def test_a_graph_gives_the_maps_of_the_module_that_it_came_from(images, form, device):
    model, images = convnet(3, nn.Softmax(dim=1)).to(device), images.to(device)
    shapes = ({0: torch.export.Dim("batch", min=2, max=3)},) if "to" in form.split() else None
    graph = (
        traced(model, images)
        if form == "TorchScript"
        else torch.export.export(model, (images[:2],), dynamic_shapes=shapes).module()
    )
    assert explained_output(graph, images) == pytest.approx(explained_output(model, images), abs=1e-6)
    for explainer in ("saliency", "gradcam", "integrated-gradients:steps=3"):
        assert maps(graph, images, explainer) == near(maps(model, images, explainer))


def test_shuffling_a_traced_models_weights_leaves_the_users_own_alone(images):
    model = traced(convnet(), images)
    assert xaikit.compare(model, images, explainers="saliency", regions=2).failures == {}
    assert torch.equal(model(images), convnet()(images))


def test_gradcam_finds_the_same_tokens_in_a_traced_transformer(images):
    model = timm.models.VisionTransformer(16, 4, embed_dim=12, depth=2, num_heads=2, num_classes=3).eval()
    assert maps(traced(model, images), images, "gradcam") == near(maps(model, images, "gradcam"))


def test_a_recurrent_model_has_gradients_on_any_device(device):
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 3, batch_first=True)

        def forward(self, rows):
            return self.lstm(rows[:, :, None])[0][:, -1]

    model, rows = Reader(), torch.randn(6, 4)
    expected = xaikit.explain(model, rows, explainer="saliency", background=rows).values
    moved = rows.to(device)
    assert xaikit.explain(model.to(device), moved, explainer="saliency", background=moved).values == near(
        expected
    )


@pytest.mark.parametrize("explainer", [*GRADIENT_EXPLAINERS, "shap"])
def test_a_batch_that_does_not_fit_is_halved(images, explainer):
    def at_most_two(scores):
        if len(scores) > 2:
            raise torch.OutOfMemoryError
        return scores

    expected, halved = (
        xaikit.explain(Wrapped(convnet(), finish), images, explainer=explainer, regions=3).values
        for finish in (torch.clone, at_most_two)
    )
    assert halved == near(expected)


@pytest.mark.parametrize(("gigabytes", "sizes"), [(8, (53, 21)), (80, (256, 212))])
def test_a_gpus_batches_follow_its_memory(monkeypatch, gigabytes, sizes):
    from xaikit.tenet.hardware import PHOTOGRAPH, images_at_once

    model = SimpleNamespace(parameters=lambda: iter([SimpleNamespace(is_cuda=True, device=0)]))
    card = SimpleNamespace(total_memory=gigabytes * 10**9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    assert tuple(images_at_once(model, PHOTOGRAPH, gradients=flag) for flag in (False, True)) == sizes
