"""Saliency (Simonyan, Vedaldi and Zisserman, 2014), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.interface import Case, Explanation
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, as_slopes, maps_and_sums, of_the_logit
from xaikit.models.differentiable import Differentiable


@dataclass(frozen=True)
class Saliency:
    """The gradient of the explained output, or on an image of the class's logit.

    On a table it keeps its sign, which Captum drops by default, and converts to a contribution as
    gradient × (value − the background's mean). On an image a map holds its size, summed over channels.
    """

    traits: ClassVar = GRADIENT_TRAITS
    finds_the_class: ClassVar = True

    def explain(self, case: Case) -> Explanation:
        if case.regions is None:
            return as_slopes(case, _gradients, method="signed gradient", deterministic=True)
        return of_the_logit(case, *maps_and_sums(case, _gradients), "importance", method="|gradient|")


def _gradients(model: Differentiable, outputs: np.ndarray, _: int) -> torch.Tensor:
    captum = attr.Saliency(partial(model.total, outputs=outputs))
    return captum.attribute(model.module.tensor(model.rows).requires_grad_(), abs=model.on_images)
