"""Grad-CAM (Selvaraju et al., 2017)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch.nn.functional import interpolate

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.explainers.neural.attributions import in_batches, of_the_logit, with_sums
from xaikit.models.image.grids import has_layers, last_grid, recording
from xaikit.models.image.image_model import ImageModel


@dataclass(frozen=True)
class GradCam:
    """A layer's activations, weighted by the mean gradient of the class's logit, after a ReLU.

    The maps equal those of Captum's `LayerGradCam` with `relu_attributions=True`. They are computed
    here so that one pass both finds the layer and explains, also in a TorchScript or exported model.

        xaikit.explain(model, images, explainer="gradcam:layer=layer3").maps
    """

    layer: str | None = None
    """A name from `model.named_modules()`. By default, the last grid of cells that the output depends on."""

    traits: ClassVar = Traits(
        ("image",), shares_noise=False, model_agnostic=False, cacheable=True, strict=True
    )
    finds_the_class: ClassVar = True

    def explain(self, case: Case) -> Explanation:
        assert isinstance(case.model, ImageModel)
        model = case.model.differentiable(case.rows, case.background)
        network, fewest = model.module.model, case.model.module.batch_sizes[0]
        name = None if self.layer is None else str(self.layer)

        def of_batch(part: slice, _: int) -> tuple[np.ndarray, np.ndarray]:
            nonlocal name
            assert case.regions is not None
            layer = name if has_layers(network) else self.layer
            images = model.module.tensor(case.rows[part]).requires_grad_(layer is None)
            with recording(network, layer) as activations:
                output = model.total(images, case.outputs[part])
            grid = last_grid(activations, output, (max(len(images), fewest), *images.shape[1:]))
            if grid is None:
                raise XaikitError(
                    "gradcam found no layer with a grid of cells; name one, as in gradcam:layer=features.4"
                    if layer is None
                    else f"the layer {layer!r} gives no grid of cells that the output depends on"
                )
            name, cells, gradients = grid
            coarse = (cells * gradients.mean(dim=(2, 3), keepdim=True)).sum(dim=1, keepdim=True).relu()
            maps = interpolate(coarse[: len(images)], images.shape[2:], mode="bilinear")
            return with_sums(maps, case.regions[part])

        maps, values = in_batches(case, of_batch)
        return of_the_logit(case, maps, values, "importance", method=f"layer {name}")
