"""Saliency (Simonyan, Vedaldi and Zisserman, 2014), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from captum import attr

from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.data.images.regions import region_sums
from xaikit.models.gradients import differentiable
from xaikit.models.torch_module import as_array, as_maps


@dataclass(frozen=True)
class Saliency:
    """The gradient of the explained output.

    On a table it keeps its sign, which Captum drops by default, and converts to a contribution as
    gradient × (value − the background's mean). On an image a map holds its size, summed over channels.
    """

    traits: ClassVar = Traits(("table", "image"), shares_noise=False, model_agnostic=False, cacheable=True)
    finds_the_class: ClassVar = True

    def explain(self, case: Case) -> Explanation:
        model, found = differentiable(case), []
        for part in slices(len(model.rows), model.batch_size):
            inputs = model.module.tensor(model.rows[part]).requires_grad_()
            captum = attr.Saliency(partial(model.total, outputs=case.outputs[part]))
            with model.blamed():
                gradient = captum.attribute(inputs, abs=False)
            found.append(as_array(gradient) if case.regions is None else as_maps(gradient.abs()))
            case.progress("gradients", part.stop / len(model.rows))
        gradients = np.concatenate(found)
        if case.regions is not None:
            values = region_sums(gradients, case.regions)
            return Explanation(values, "importance", method="|gradient|", deterministic=True, maps=gradients)
        values = model.to_features(gradients * model.per_unit)
        converted = model.to_features(gradients * (model.rows - model.background.mean(axis=0)))
        return Explanation(values, "gradient", converted, method="signed gradient", deterministic=True)
