"""SmoothGrad, input × gradient, DeepLIFT and gradient SHAP, beside Captum's own."""

import copy

import numpy as np
import pytest

import xaikit

attr = pytest.importorskip("captum.attr")
torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=["table", "image"])
def problem(request, device):
    """The model, its rows, its baselines, and the options that make xaikit explain its second logit."""
    torch.manual_seed(0)
    if request.param == "table":
        model, rows = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3)), torch.randn(5, 4)
        baselines = torch.tensor([[-1.0] * 4, [1.0] * 4])
        options = {"background": baselines.numpy(), "output": "value"}
    else:
        layers = nn.Conv2d(2, 4, 3), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 3)
        model, rows, baselines = (
            nn.Sequential(*layers),
            torch.rand(5, 2, 8, 8),
            torch.full((1, 2, 8, 8), 0.25),
        )
        options = {"background": baselines, "regions": 3}

    def ours(explainer, **more):
        moved = copy.deepcopy(model).to(device)
        explanation = xaikit.explain(
            moved, rows.numpy(), explainer=explainer, explained_class=1, **options, **more
        )
        return explanation.values if explanation.maps is None else explanation.maps

    return model, rows, baselines, ours


def error(ours, captums):
    expected = (captums.sum(dim=1) if captums.ndim == 4 else captums).detach().numpy()
    return np.linalg.norm(ours - expected) / np.linalg.norm(expected)


def test_input_x_gradient_equals_captum(problem):
    model, rows, _, ours = problem
    assert error(ours("input-x-gradient"), attr.InputXGradient(model).attribute(rows.clone(), 1)) < 1e-5


def test_deeplift_equals_captum(problem):
    model, rows, baselines, ours = problem
    each = [attr.DeepLift(copy.deepcopy(model)).attribute(rows, one[None], 1) for one in baselines]
    assert error(ours("deeplift"), sum(each) / len(each)) < 1e-5


def test_smoothgrad_equals_captum_but_for_its_noise(problem):
    model, rows, _, ours = problem
    is_image, tunnel = rows.ndim == 4, attr.NoiseTunnel(attr.Saliency(model))
    expected = tunnel.attribute(
        rows, nt_samples=2000, stdevs=0.3 if is_image else 0.6, target=1, abs=is_image
    )
    assert (
        error(ours("smoothgrad:samples=2000:noise=0.3"), expected) < 0.03 < error(ours("saliency"), expected)
    )
    assert ours("smoothgrad:noise=0") == pytest.approx(ours("saliency"), abs=1e-6)


def test_gradient_shap_equals_captum_but_for_its_noise(problem):
    model, rows, baselines, ours = problem
    expected = attr.GradientShap(model).attribute(rows, baselines, n_samples=5000, target=1)
    assert error(ours("gradient-shap:samples=5000"), expected) < 0.05


@pytest.mark.parametrize("explainer", ["smoothgrad", "gradient-shap"])
def test_one_seed_gives_one_answer_and_the_users_generators_are_left_alone(problem, explainer):
    ours = problem[-1]
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    assert np.array_equal(ours(explainer), ours(explainer))
    assert not np.array_equal(ours(explainer), ours(explainer, seed=1))
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.array_equal(np.random.get_state()[1], before[1])  # noqa: NPY002


@pytest.mark.parametrize("explainer", ["deeplift", "input-x-gradient"])
def test_values_add_up_to_each_rows_probability_with_an_activation_that_is_used_twice(explainer):
    torch.manual_seed(0)
    relu, rows = nn.ReLU(True), 3 * torch.randn(7, 4)
    model = nn.Sequential(nn.Linear(4, 8), relu, nn.Linear(8, 8), relu, nn.Linear(8, 3))
    explanation = xaikit.explain(model, rows, explainer=explainer, background=rows[:3])
    expected = model(rows).softmax(dim=1).amax(dim=1).detach()
    assert explanation.base + explanation.values.sum(axis=1) == pytest.approx(expected, abs=1e-5)
    assert (model[1], model[3], relu.inplace) == (relu, relu, True)


def test_deeplift_says_how_far_it_is_from_adding_up():
    torch.manual_seed(0)
    images = 9 * torch.randn(6, 1, 4, 4)
    for activation, adds_up in (nn.ReLU(), True), (nn.GELU(), False):
        model = nn.Sequential(nn.Flatten(), nn.Linear(16, 8), activation, nn.Linear(8, 3), nn.Softmax(dim=1))
        method = xaikit.explain(model, images, explainer="deeplift", regions=2, background=images + 9).method
        assert method.endswith("off by 0%") == adds_up


def test_a_tenets_transformer_gets_the_same_integral_from_logarithmic_steps():
    from xaikit.tenet.network import Design, TENet

    torch.manual_seed(0)
    network, images = TENet(Design("test_vit", 32, ("a", "b"), ("c",))).eval(), torch.rand(3, 3, 32, 32)
    ours = xaikit.explain(
        network, images, explainer="integrated-gradients", explained_class="b", background=0 * images
    )
    assert ours.method.startswith("50 logarithmic")
    assert (
        error(ours.maps, attr.IntegratedGradients(network).attribute(images, target=1, n_steps=100)) < 0.005
    )


@pytest.mark.parametrize(
    "explainer",
    ["saliency", "integrated-gradients", "smoothgrad", "input-x-gradient", "deeplift", "gradient-shap"],
)
def test_a_tables_gradient_is_of_one_sum_and_not_of_each_row(monkeypatch, explainer):
    """Captum asks for one gradient for each number that it is given, in time that grows with their square."""
    counts, grad = [], torch.autograd.grad
    monkeypatch.setattr(
        torch.autograd,
        "grad",
        lambda outputs, *args, **kwargs: (
            counts.append(len(outputs) if isinstance(outputs, tuple) else 1) or grad(outputs, *args, **kwargs)
        ),
    )
    rows = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3), nn.Softmax(dim=1))
    xaikit.explain(model, rows, explainer=explainer, background=rows[:5])
    assert 1 <= max(counts) <= 2
