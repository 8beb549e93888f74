"""Grad-CAM (Selvaraju et al., 2017), by Captum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from captum import attr
from torch.jit import ScriptModule

from xaikit.data.regions import region_sums
from xaikit.errors import XaikitError
from xaikit.interface import Case, Explanation, Traits
from xaikit.models.differentiable import differentiable
from xaikit.models.grids import as_grid, last_grid
from xaikit.models.torch_module import as_array


@dataclass(frozen=True)
class GradCam:
    """A layer's activations, weighted by their mean gradient, with the ReLU that Captum omits by default.

    xaikit.explain(model, images, explainer="gradcam:layer=layer3").maps
    """

    layer: str | None = None
    """A name from `model.named_modules()`. By default, the last grid of cells that the output depends on."""

    traits: ClassVar = Traits(("image",), shares_noise=False, model_agnostic=False)

    def explain(self, case: Case) -> Explanation:
        assert case.regions is not None
        module, maps = differentiable(case).module, []
        if isinstance(module.model, ScriptModule):
            raise XaikitError("gradcam cannot reach the layers of a TorchScript model; pass the plain module")
        name = last_grid(module, case.rows[:1]) if self.layer is None else str(self.layer)
        with as_grid(module, name, case.rows.shape[2:]) as layer:
            for image, output in zip(case.rows, case.outputs.tolist(), strict=True):
                inputs = module.tensor(image[None]).requires_grad_()
                coarse = attr.LayerGradCam(module, layer).attribute(inputs, output, relu_attributions=True)
                fine = attr.LayerAttribution.interpolate(coarse, image.shape[1:], "bilinear")
                maps.append(as_array(fine)[0, 0].astype(np.float32))
                case.progress("images", len(maps) / len(case.rows))
        values = region_sums(np.array(maps), case.regions)
        return Explanation(
            values, "importance", method=f"layer {name}", deterministic=True, maps=np.array(maps)
        )
