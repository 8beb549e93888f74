import numpy as np
import pandas as pd
import pytest
from lime.lime_image import LimeImageExplainer
from oracles import shapley_of_game
from sklearn.datasets import load_iris

import xaikit
from xaikit.core.interface import Case
from xaikit.core.progress import silent
from xaikit.core.runs import run_explainer
from xaikit.data.tables.table import Table
from xaikit.models.adapters.wrap import train_stock
from xaikit.plugins.registry import Registry

attr = pytest.importorskip("captum.attr")
timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
nn = torch.nn


@pytest.fixture
def images():
    torch.manual_seed(0)
    return nn.functional.interpolate(torch.rand(2, 3, 4, 4), (32, 32), mode="bilinear")


@pytest.fixture
def convnet(images):
    """Left in training mode, with an in-place ReLU, as users' models often are."""
    convolutions = [nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.ReLU(True)]
    return nn.Sequential(*convolutions, nn.Flatten(), nn.Dropout(), nn.Linear(8 * 49, 4))


def as_captum_sees_it(model, rows):
    probabilities = nn.Sequential(model, nn.Softmax(dim=1)).eval()
    return probabilities, probabilities(rows).argmax(dim=1)


def on_the_logit(model, rows):
    return model.eval(), model(rows).argmax(dim=1)


def fill_of(images):
    return torch.tensor(np.median(images, axis=(0, 2, 3), keepdims=True)).expand_as(images)


def close_to(tensor):
    return pytest.approx(tensor.detach().numpy(), rel=1e-4, abs=1e-6)


def test_saliency_equals_captum_and_leaves_the_model_as_it_was(convnet, images):
    found = xaikit.explain(convnet, images, explainer="saliency")
    assert all(module.training for module in convnet.modules())
    assert not convnet[1].running_mean.any()
    model, targets = on_the_logit(convnet, images)
    assert found.maps == close_to(attr.Saliency(model).attribute(images.requires_grad_(), targets).sum(dim=1))
    assert found.values[1, 3] == pytest.approx(found.maps[1][found.regions[1] == 3].sum(), rel=1e-5)


def test_integrated_gradients_equal_captum(convnet, images):
    found = xaikit.explain(convnet, images, explainer="integrated-gradients")
    model, targets = on_the_logit(convnet, images)
    assert found.maps == close_to(
        attr.IntegratedGradients(model).attribute(images, fill_of(images), targets).sum(dim=1)
    )
    assert found.base + found.values.sum(axis=1) == pytest.approx(
        model(images).amax(dim=1).detach(), abs=1e-2
    )


@pytest.mark.parametrize(("request_", "layer"), [("gradcam", 4), ("gradcam:layer=2", 2)])
def test_gradcam_equals_captum_with_its_relu(convnet, images, request_, layer):
    found = xaikit.explain(convnet, images, explainer=request_)
    model, targets = on_the_logit(convnet, images)
    coarse = attr.LayerGradCam(model, convnet[layer]).attribute(images, targets, relu_attributions=True)
    assert found.maps.any()
    assert found.maps == close_to(attr.LayerAttribution.interpolate(coarse, (32, 32), "bilinear")[:, 0])


def vision_transformer():
    model = timm.models.VisionTransformer(32, 8, embed_dim=12, depth=2, num_heads=2, num_classes=3)
    return model, "blocks.1.norm1", lambda tokens: tokens[:, 1:].mT.unflatten(2, (4, 4))


def swin():
    model = torchvision.models.SwinTransformer([4, 4], 8, [1, 1], [2, 2], [2, 2], num_classes=3)
    return model, "norm", lambda cells: cells.permute(0, 3, 1, 2)


@pytest.mark.parametrize("make", [vision_transformer, swin])
def test_gradcam_reshapes_a_transformers_tokens(images, make):
    network, name, to_grid = make()
    found = xaikit.explain(network, images, explainer="gradcam")
    model, targets = on_the_logit(network, images)
    layer = network.get_submodule(name)
    cells = to_grid(attr.LayerActivation(model, layer).attribute(images))
    slopes = to_grid(
        attr.LayerGradientXActivation(model, layer, multiply_by_inputs=False).attribute(images, targets)
    )
    coarse = (cells * slopes.mean(dim=(2, 3), keepdim=True)).sum(dim=1, keepdim=True).relu()
    assert found.maps.any()
    assert found.maps == close_to(nn.functional.interpolate(coarse, (32, 32), mode="bilinear")[:, 0])


def test_image_lime_equals_the_library_when_every_coalition_is_called(convnet, images):
    found = xaikit.explain(convnet, images[:1], explainer="lime:samples=200", regions=6, seed=3)
    model, (target,) = as_captum_sees_it(convnet, images[:1])
    stock = LimeImageExplainer(random_state=3, feature_selection="none").explain_instance(
        images[0].permute(1, 2, 0).numpy(),
        lambda batch: model(torch.tensor(batch).permute(0, 3, 1, 2)).detach().numpy(),
        hide_color=fill_of(images[:1])[0, :, 0, 0].numpy(),
        num_samples=200,
        segmentation_fn=lambda _: found.regions[0],
        random_seed=0,
    )
    assert found.values[0] == pytest.approx([w for _, w in sorted(stock.local_exp[int(target)])], abs=1e-6)


@pytest.mark.parametrize("explainer", ["shap", "shap-kernel"])
def test_image_shap_equals_brute_force(convnet, images, explainer):
    found = xaikit.explain(convnet, images[:1], explainer=explainer, regions=5)
    model, (target,) = as_captum_sees_it(convnet, images[:1])

    def worth(group):
        shown = torch.tensor(np.isin(found.regions[0], group))
        return model(torch.where(shown, images[:1], fill_of(images[:1])))[0, target].item()

    assert found.values[0] == pytest.approx(shapley_of_game(worth, 5), abs=1e-6)


@pytest.mark.parametrize("explainer", ["lime", "shap"])
def test_interpolated_values_are_close_to_exact_ones(tenet, few_shapes, explainer):
    files = [photo.path for photo in few_shapes.held_out[:3]]
    quick, exact = (
        xaikit.explain(tenet, files, explainer=f"{explainer}:calls={calls}", regions=10).values
        for calls in (128, 1024)
    )
    assert 0 < np.linalg.norm(quick - exact) < 0.1 * np.linalg.norm(exact)


def test_sampled_shapley_values_of_many_regions_sum_to_the_output(convnet, images):
    found = xaikit.explain(convnet, images, explainer="shap", regions=30)
    model, _ = as_captum_sees_it(convnet, images)
    assert found.base + found.values.sum(axis=1) == close_to(model(images).amax(dim=1))


def test_tenet_sees_a_colour_word_where_that_colour_is(tenet):
    image = np.full((1, 3, 64, 64), 0.2, np.float32)
    image[0, :, 6:24, 6:24] = np.array([220, 50, 47])[:, None, None] / 255
    image[0, :, 40:58, 40:58] = np.array([60, 110, 240])[:, None, None] / 255
    found = xaikit.explain(tenet, image, explainer="tenet")
    maps = dict(zip(found.words[0], found.word_maps[0], strict=True))
    assert len(maps) == 10
    assert maps["red"][:4, :4].max() == maps["blue"][4:, 4:].max() == 1


def test_ge_learns_rules_from_a_tenets_predictions_even_for_a_class_that_it_never_meets(tenet, few_shapes):
    starless = [photo.path for photo in few_shapes.held_out if 4 not in photo.classes]
    circle = next(photo.path for photo in few_shapes.training if photo.classes == (0,))
    found = xaikit.explain(tenet, circle, explainer="ge", background=starless)
    assert "has_circle" in found.words[0][-1]
    assert found.values.max() > 0.5
    found = xaikit.explain(tenet, circle, explainer="ge", background=starless[:8], explained_class="star")
    assert not found.values.any()


def test_gradients_of_a_torch_model_on_a_table_equal_captum():
    torch.manual_seed(0)
    network, rows = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3)), torch.randn(6, 4)
    model, targets = as_captum_sees_it(network, rows)
    saliency, integrated = (
        xaikit.explain(network, rows, explainer=name, background=rows[:2]).values
        for name in ("saliency", "integrated-gradients")
    )
    from_each = [attr.IntegratedGradients(model).attribute(rows, rows[[i]], targets) for i in range(2)]
    assert integrated == close_to(sum(from_each) / 2)
    assert saliency == close_to(attr.Saliency(model).attribute(rows.requires_grad_(), targets, abs=False))


@pytest.mark.parametrize("last", [nn.Softmax(dim=1), nn.Sigmoid(), nn.LogSoftmax(dim=1)])
def test_outputs_that_are_already_probabilities_are_not_squashed_again(last):
    network, rows = nn.Sequential(nn.Flatten(), nn.Linear(64, 3), last), torch.randn(4, 1, 8, 8)
    found = xaikit.explain(network, rows, explainer="shap", regions=3)
    top = network(rows).amax(dim=1)
    assert found.base + found.values.sum(axis=1) == close_to(top.exp() if top[0] < 0 else top)


@pytest.mark.parametrize("target", ["species", "is_first", "width"])
def test_the_stock_mlp_has_gradients_in_the_users_own_columns(target):
    X, y = load_iris(return_X_y=True)
    frame = pd.DataFrame(
        {"a": X[:, 0], "kind": np.array(list("xyz"))[(X[:, 1] * 10).astype(int) % 3], "c": X[:, 2]}
    )
    frame.loc[60, "a"] = np.nan
    frame[target] = {"species": y, "is_first": y == 0, "width": X[:, 3]}[target]
    table = Table.of(frame, target, name="iris")
    registry, matrix = Registry.installed(), table.schema.encode(table.X)
    model, rows = train_stock("mlp", table, silent, registry=registry, seed=0, jobs=1), matrix[::30]
    outputs = model(rows).argmax(axis=1)
    case = Case(model, rows, outputs, matrix[::7], table.schema.names, table.schema.discrete)

    def output(points):
        return model(points)[np.arange(len(points)), outputs]

    slopes = run_explainer(registry.load("explainer", "saliency")(), case).values
    assert slopes[:, 2] == pytest.approx(
        (output(rows + np.array([0, 0, 1e-6])) - output(rows)) / 1e-6, abs=1e-4
    )
    integrated = run_explainer(registry.load("explainer", "integrated-gradients")(steps=200), case)
    assert integrated.base + integrated.values.sum(axis=1) == pytest.approx(output(rows), abs=5e-3)


def test_what_cannot_be_explained_says_why(convnet, images, few_shapes):
    refusals = {
        "needs a TENet as the model": (convnet, images, "tenet"),
        "ge needs a TENet": (convnet, images, "ge"),
        "unknown layer": (convnet, images, "gradcam:layer=features"),
        "gives no grid": (convnet, images, "gradcam:layer=7"),
        "pass a tensor of images": (convnet, [few_shapes.held_out[0].path], "shap"),
        "images must be files, or floats": (convnet, images.byte(), "shap"),
        "failed to predict": (convnet, images.permute(0, 2, 3, 1), "shap"),
        "calls must lie between": (convnet, images, "shap:calls=3"),
        "has no gradients": (lambda X: X[:, 0], np.eye(3), "saliency"),
    }
    for message, (model, rows, explainer) in refusals.items():
        with pytest.raises(xaikit.XaikitError, match=message):
            xaikit.explain(model, rows, explainer=explainer, background=rows)


@pytest.mark.parametrize("explainer", ["saliency", "gradcam", "integrated-gradients:steps=4", "tenet"])
def test_each_image_of_several_batches_gets_its_own_likeliest_class(tenet, few_shapes, explainer, device):
    tenet.to(device)
    files = [photo.path for photo in few_shapes.held_out[:19]]
    together = xaikit.explain(tenet, files, explainer=explainer)
    for row, label in xaikit.describe_images(tenet, files)["prediction"].iloc[[0, 5, 17, 18]].items():
        alone = xaikit.explain(
            tenet, files[row], explainer=explainer, explained_class=label, background=files
        )
        assert alone.maps[0] == pytest.approx(together.maps[row], abs=float(np.abs(alone.maps).max()) / 50)


def test_gradcam_leaves_each_weight_asking_for_gradients_or_not(convnet, images):
    convnet[0].requires_grad_(False)
    before = [weight.requires_grad for weight in convnet.parameters()]
    xaikit.explain(convnet, images, explainer="gradcam")
    assert [weight.requires_grad for weight in convnet.parameters()] == before


def test_a_model_that_needs_its_channels_first_gets_them_so(convnet, images):
    expected = xaikit.explain(convnet, images, explainer="saliency").maps
    convnet[5].forward = lambda cells: cells.view(len(cells), -1)
    assert xaikit.explain(convnet, images, explainer="saliency").maps == pytest.approx(expected, abs=1e-6)


def test_a_model_that_gives_nan_is_named(convnet, images):
    convnet[7].bias.data[0] = torch.nan
    with pytest.raises(xaikit.XaikitError, match="Sequential predicted NaN"):
        xaikit.explain(convnet, images, explainer="saliency")


def test_a_model_that_cuts_off_its_gradients_is_named(convnet, images):
    convnet[4].forward = torch.detach
    with pytest.raises(xaikit.XaikitError, match="Sequential failed to give gradients"):
        xaikit.explain(convnet, images, explainer="integrated-gradients")
