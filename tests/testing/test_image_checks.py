from dataclasses import dataclass, replace

import numpy as np
import pytest

import xaikit
from xaikit.explainers.shap import Shap
from xaikit.testing import check_plugin, run_checks

pytest.importorskip("captum")


@pytest.mark.parametrize("name", ["lime", "shap", "saliency", "integrated-gradients", "gradcam"])
def test_the_built_in_explainers_pass_on_images(name):
    outcomes = list(run_checks(name))
    assert [outcome for outcome in outcomes if outcome.problem] == []
    assert "finds the square" in outcomes[-1].check


def test_an_explainer_that_refuses_the_model_is_skipped_with_its_reason():
    assert str(list(run_checks("tenet"))[-1]).startswith(
        "skipped explainer tenet: images (tenet needs a TENet"
    )


@dataclass
class Spoiled:
    spoil: object
    traits = xaikit.Traits(("image",), model_agnostic=False)

    def explain(self, case):
        found = Shap().for_images().explain(case)
        return replace(found, **self.spoil(case, found.values))


def of_first_class(case):
    return Shap().for_images().explain(replace(case, outputs=0 * case.outputs)).values


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda case, values: {"values": values + np.random.default_rng().random() / 1e3}, "one seed"),
        (lambda case, values: {"maps": case.rows[:, 0].mT}, "its maps must be"),
        (lambda case, values: case.regions.sort() or {}, "changed case.regions"),
        (lambda case, values: {"values": values[::-1]}, "not on the square"),
        (lambda case, values: {"values": -values}, "not on the square"),
        (lambda case, values: {"values": of_first_class(case)}, "not on the square"),
        (lambda case, values: {"values": case.model(case.rows[:, :1])}, "failed to predict"),
    ],
)
def test_each_kind_of_fault_is_caught(spoil, check):
    with pytest.raises(AssertionError, match=check):
        check_plugin(Spoiled(spoil))
