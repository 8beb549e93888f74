"""Grad-CAM (Selvaraju et al., 2017), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from captum import attr
from torch.jit import ScriptModule

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.data.images.regions import region_sums
from xaikit.models.compiled.grids import as_grid, last_grid
from xaikit.models.gradients import differentiable
from xaikit.models.torch_module import as_maps, frozen


@dataclass(frozen=True)
class GradCam:
    """A layer's activations, weighted by their mean gradient, with the ReLU that Captum omits by default.

    xaikit.explain(model, images, explainer="gradcam:layer=layer3").maps
    """

    layer: str | None = None
    """A name from `model.named_modules()`. By default, the last grid of cells that the output depends on."""

    traits: ClassVar = Traits(("image",), shares_noise=False, model_agnostic=False, cacheable=True)
    finds_the_class: ClassVar = True

    def explain(self, case: Case) -> Explanation:
        assert case.regions is not None
        model, size, found = differentiable(case), case.rows.shape[2:], []
        module = model.module
        if isinstance(module.model, ScriptModule):
            raise XaikitError("gradcam cannot reach the layers of a TorchScript model; pass the plain module")
        name = last_grid(module, case.rows[:1]) if self.layer is None else str(self.layer)
        with frozen(module.model):
            for part in slices(len(case.rows), model.batch_size):
                images = module.tensor(case.rows[part])
                with as_grid(module, name, images.shape) as layer, model.blamed():
                    gradcam = attr.LayerGradCam(partial(model.total, outputs=case.outputs[part]), layer)
                    coarse = gradcam.attribute(images, relu_attributions=True)
                found.append(as_maps(attr.LayerAttribution.interpolate(coarse, size, "bilinear")))
                case.progress("images", part.stop / len(case.rows))
        maps = np.concatenate(found)
        values = region_sums(maps, case.regions)
        return Explanation(values, "importance", method=f"layer {name}", deterministic=True, maps=maps)
