import numpy as np
import pytest

import xaikit
from xaikit.explainers.simple.occlusion import Occlusion
from xaikit.testing import check_plugin

torch = pytest.importorskip("torch")
attr = pytest.importorskip("captum.attr")


@pytest.mark.parametrize("name", ["occlusion", "random"])
def test_it_keeps_the_contract(name):
    check_plugin(name)


def test_occlusion_is_captums_ablation_averaged_over_the_background():
    def model(rows):
        return rows[:, 0] * rows[:, 1] ** 2 + rows[:, 2]

    rows, background = np.random.default_rng(0).normal(size=(2, 5, 4))
    values = xaikit.explain(model, rows, explainer="occlusion", background=background).values
    inputs, baselines = torch.tensor(rows), torch.tensor(background)[:, None]
    ablated = [attr.FeatureAblation(model).attribute(inputs, baselines=one) for one in baselines]
    occluded = [attr.Occlusion(model).attribute(inputs, (1,), baselines=one) for one in baselines]
    for answers in (ablated, occluded):
        np.testing.assert_allclose(values, torch.stack(answers).mean(dim=0), atol=1e-6)


def test_occlusion_of_an_image_is_captums_ablation_of_its_regions():
    from xaikit.testing.images import usual_case

    case = usual_case()
    values = xaikit.run_explainer(Occlusion(), case).values
    captum = attr.FeatureAblation(lambda batch: torch.tensor(case.model(batch.numpy())))
    regions = torch.tensor(case.regions[:1, None].astype(int))
    expected = captum.attribute(
        torch.tensor(case.rows[:1]), torch.tensor(case.background), int(case.outputs[0]), feature_mask=regions
    )[0, 0].numpy()
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(values[0][case.regions[0]], expected, atol=1e-5)


def test_random_is_at_chance_on_every_question_and_is_not_stable():
    result = xaikit.compare("linear", dataset="iris", explainers="random")
    means = result.checks.set_index("check")["mean"]
    assert (
        means[["reliance", "evidence", "sensitivity", "seed_stability", "nearby_stability"]].abs().max() < 0.3
    )
