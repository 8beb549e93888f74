"""Saliency (Simonyan, Vedaldi and Zisserman, 2014), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.explainers.neural.maps import maps_and_sums, of_the_logit
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable
from xaikit.models.torch_module import as_array


@dataclass(frozen=True)
class Saliency:
    """The gradient of the explained output, or on an image of the class's logit.

    On a table it keeps its sign, which Captum drops by default, and converts to a contribution as
    gradient × (value − the background's mean). On an image a map holds its size, summed over channels.
    """

    traits: ClassVar = Traits(
        ("table", "image"), shares_noise=False, model_agnostic=False, cacheable=True, strict=True
    )
    finds_the_class: ClassVar = True

    def explain(self, case: Case) -> Explanation:
        if case.regions is not None:
            return of_the_logit(
                case, *maps_and_sums(case, _sizes), "importance", method="|gradient| of the logit"
            )
        model, batches = differentiable(case), []
        with model.taking_gradients():
            for part in slices(len(model.rows), model.batch_size):
                batches.append(as_array(_gradients(model, model.rows[part], case.outputs[part])))
                case.progress("gradients", part.stop / len(model.rows))
        gradients = np.concatenate(batches)
        values = model.to_features(gradients * model.per_unit)
        converted = model.to_features(gradients * (model.rows - model.background.mean(axis=0)))
        return Explanation(values, "gradient", converted, method="signed gradient", deterministic=True)


def _gradients(model: Differentiable, rows: np.ndarray, outputs: np.ndarray) -> torch.Tensor:
    captum = attr.Saliency(partial(model.total, outputs=outputs))
    return captum.attribute(model.module.tensor(rows).requires_grad_(), abs=False)


def _sizes(model: Differentiable, outputs: np.ndarray, _: int) -> torch.Tensor:
    return _gradients(model, model.rows, outputs).abs()
