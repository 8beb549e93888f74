import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("captum")

import torch
from torch import nn

import xaikit
from xaikit.core.modality import RunConfig
from xaikit.imputers.fill import Fill, inpainting
from xaikit.modalities.image.case import ImageReader, image_case
from xaikit.models.image import image_model
from xaikit.models.image.coalitions import coalitions, every_coalition, numbered, smoothed, value_weights
from xaikit.models.image.gaussian_process import GaussianProcess
from xaikit.models.image.region_game import RegionGame
from xaikit.models.image.surrogate import Surrogate


@given(st.integers(5, 20), st.sampled_from([32, 176, 600]), st.integers(0, 9))
def test_coalitions_are_distinct_and_hold_none_and_all(regions, calls, seed):
    count = min(calls, 2**regions)
    asked = numbered(coalitions(regions, count, np.random.default_rng(seed)))
    assert len(asked) == len(set(asked)) == count
    assert {0, 2**regions - 1} <= set(asked)


def test_another_seed_asks_mostly_other_coalitions():
    first, second = (set(numbered(coalitions(12, 160, np.random.default_rng(seed)))) for seed in (0, 1))
    assert len(first & second) < 50


def test_smoothing_equals_the_product_with_the_whole_kernel():
    rng, every = np.random.default_rng(0), every_coalition(5)
    table, decays = rng.normal(size=(32, 3)), rng.random(5)
    assert smoothed(table, decays) == pytest.approx(np.exp(-((every[:, None] != every) @ decays)) @ table)


@pytest.mark.parametrize("regions", [12, 30])
def test_the_process_repeats_its_answers_and_learns_an_interaction(regions):
    def worth(shown):
        return np.column_stack([shown[:, :3].all(axis=1) + shown[:, 5] / 2, np.ones(len(shown))])

    rng = np.random.default_rng(0)
    asked, others = coalitions(regions, 20 * regions, rng), rng.random((500, regions)) < 0.5
    function = GaussianProcess(asked, worth(asked), probabilities=False)
    assert np.array_equal(function(asked), worth(asked))
    assert np.abs(function(others) - worth(others)).mean() < 0.02


def test_a_longer_plan_begins_with_a_shorter_one():
    short, long = (coalitions(12, count, np.random.default_rng(3)) for count in (176, 352))
    assert np.array_equal(short, long[:176])


def rugged_case(count=8):
    """A network in which regions act together, so that no surrogate is exact."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(768, 60), nn.Tanh(), nn.Linear(60, 3))
    for layer, gain in (model[1], 4), (model[3], 6):
        layer.weight.data *= gain
    images = nn.functional.interpolate(torch.randn(count, 3, 4, 4), (16, 16), mode="bilinear").numpy()
    return image_case(ImageReader.of(model), images, images, RunConfig())


@pytest.fixture(params=["quick", "slow"])
def dear_calls(request, monkeypatch):
    """Too dear to ask about every coalition."""
    monkeypatch.setattr(image_model, "OVERHEAD_WEIGHTS", 10**7 if request.param == "quick" else 10**9)
    return request.param


def test_the_stated_error_is_near_the_true_one(dear_calls):
    case, every, stated, true = rugged_case(), every_coalition(12), [], []
    for row in range(len(case.rows)):
        surrogate, exact = Surrogate.of(case, row), RegionGame.of(case, row).explained(every)
        assert surrogate.is_adaptive == (dear_calls == "slow")
        misses, values = (
            (table @ value_weights(12)).reshape(2, 12) for table in (surrogate(every) - exact, exact)
        )
        true.append(np.linalg.norm(misses, axis=1) / np.linalg.norm(values, axis=1))
        stated.append([surrogate.error("lime"), surrogate.error("shap")])
    assert np.mean(true) < 0.15
    assert np.mean(stated, axis=0) == pytest.approx(np.mean(true, axis=0), rel=0.5)


def test_a_close_race_for_the_top_gets_more_calls(dear_calls, monkeypatch):
    from xaikit.models.image import surrogate

    def calls(most_regret):
        monkeypatch.setattr(surrogate, "MOST_REGRET", most_regret)
        return len(Surrogate.of(rugged_case(1), 0).asked)

    monkeypatch.setattr(surrogate, "LEAST_GAIN", 1)
    assert (calls(1), calls(-1)) == ((48, 176) if dear_calls == "slow" else (176, 352))


def test_a_cheap_model_is_asked_about_every_coalition_and_a_dear_one_states_its_error():
    case = rugged_case(1)
    assert xaikit.explain(case.model.source, case.rows).method == "every coalition of regions"
    assert "measured error of an output" in xaikit.explain(case.model.source, case.rows, regions=20).method


def test_a_checks_game_is_close_to_the_model(dear_calls):
    case, shown = rugged_case(1), np.random.default_rng(0).random((200, 12)) < 0.5
    misses = Fill().game(case)(np.array([0]), shown[None])[0] - RegionGame.of(case, 0).explained(shown)
    assert np.abs(misses).mean() < (0.04 if dear_calls == "slow" else 1e-6)


def test_inpainting_continues_what_is_shown_and_gives_away_nothing_hidden(device):
    """The model reads the mean red of the right half, which is the bright one."""

    class RightHalf(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("columns", (torch.arange(32) >= 16) / 16)

        def forward(self, images):
            return images[:, 0].mean(dim=1) @ self.columns

    image = np.full((1, 3, 32, 32), 0.4, np.float32)
    image[..., 16:] = 1
    case = image_case(ImageReader.of(RightHalf().to(device)), image, 0 * image, RunConfig(regions=2))
    shown = np.array([[[True, True], [True, False], [False, False]]])
    assert inpainting.game(case)(np.array([0]), shown)[0] == pytest.approx([1, 0.4, 0], abs=1e-5)
    assert Fill().game(case)(np.array([0]), shown)[0] == pytest.approx([1, 0, 0], abs=1e-5)


@pytest.mark.parametrize("inpaints", [False, True])
def test_hidden_images_are_made_on_the_models_device(inpaints):
    """torch's meta device stands for a GPU: it holds no values, and refuses tensors from the CPU."""
    game, batches = RegionGame.of(rugged_case(1), 0, inpaints=inpaints), []
    game.model.source.to("meta").register_forward_pre_hook(lambda _, inputs: batches.append(inputs[0]))
    with pytest.raises(xaikit.XaikitError, match="copy out of meta"):
        game(every_coalition(12)[:300])
    assert [(len(batch), batch.is_meta) for batch in batches] == [(256, True), (44, True)]


def test_the_paths_for_a_gpu_give_what_those_for_a_cpu_do(monkeypatch):
    from xaikit.explainers.neural.attributions import with_sums

    monkeypatch.setattr(image_model, "OVERHEAD_WEIGHTS", 10**7)
    case, maps = rugged_case(3), torch.rand(3, 2, 16, 16)
    expected = [one.answers for one in Surrogate.each(case)], with_sums(maps, case.regions)[1]
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    for surrogate, answers in zip(Surrogate.each(case), expected[0], strict=True):
        assert np.array_equal(surrogate.answers, answers)
    assert with_sums(maps, case.regions)[1] == pytest.approx(expected[1], rel=1e-5)
