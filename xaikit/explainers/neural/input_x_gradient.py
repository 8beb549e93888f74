"""Input × gradient (Shrikumar et al., 2016), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.interface import Case, Explanation
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, maps_and_sums, of_rows, of_the_logit
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable


@dataclass(frozen=True)
class InputXGradient:
    """Each value is a contribution: an input times the gradient there.

    It measures from zero in the network's own inputs, and not from the background. The base is what the
    tangent at the row gives for that zero.
    """

    traits: ClassVar = GRADIENT_TRAITS

    def explain(self, case: Case) -> Explanation:
        model, method = differentiable(case), "input × gradient"
        if case.regions is None:
            values = model.to_features(of_rows(case, model, _products))
            base = case.model(case.rows)[np.arange(len(values)), case.outputs] - values.sum(axis=1)
            return Explanation(values, base=base, method=method, deterministic=True)
        maps, values = maps_and_sums(case, _products)
        base = model.explained(case.rows, case.outputs) - values.sum(axis=1)
        return of_the_logit(case, maps, values, "contribution", base=base, method=method)


def _products(model: Differentiable, outputs: np.ndarray, _: int) -> torch.Tensor:
    captum = attr.InputXGradient(partial(model.total, outputs=outputs))
    return captum.attribute(model.module.tensor(model.rows).requires_grad_())
