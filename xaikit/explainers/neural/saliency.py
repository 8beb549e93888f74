"""Saliency (Simonyan, Vedaldi and Zisserman, 2014), by Captum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from captum import attr

from xaikit.data.regions import region_sums
from xaikit.interface import Case, Explanation, Traits
from xaikit.models.differentiable import differentiable
from xaikit.models.torch_module import as_array
from xaikit.threads import slices


@dataclass(frozen=True)
class Saliency:
    """The gradient of the explained output.

    On a table it keeps its sign, which Captum drops by default, and converts to a contribution as
    gradient × (value − the background's mean). On an image a map holds its size, summed over channels.
    """

    traits: ClassVar = Traits(("table", "image"), shares_noise=False, model_agnostic=False)

    def explain(self, case: Case) -> Explanation:
        model, found = differentiable(case), []
        for part in slices(len(model.rows), model.batch_size):
            inputs, targets = (
                model.module.tensor(model.rows[part]).requires_grad_(),
                case.outputs[part].tolist(),
            )
            gradient = as_array(attr.Saliency(model.module).attribute(inputs, targets, abs=False))
            found.append(gradient if case.regions is None else np.abs(gradient).sum(axis=1, dtype=np.float32))
            case.progress("gradients", part.stop / len(model.rows))
        gradients = np.concatenate(found)
        if case.regions is not None:
            values = region_sums(gradients, case.regions)
            return Explanation(values, "importance", method="|gradient|", deterministic=True, maps=gradients)
        values = model.to_features(gradients * model.per_unit)
        converted = model.to_features(gradients * (model.rows - model.background.mean(axis=0)))
        return Explanation(values, "gradient", converted, method="signed gradient", deterministic=True)
