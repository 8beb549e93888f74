"""Integrated gradients (Sundararajan, Taly and Yan, 2017), by Captum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from captum import attr

from xaikit.data.regions import region_sums
from xaikit.errors import XaikitError
from xaikit.interface import Case, Explanation, Traits
from xaikit.models.differentiable import Differentiable, differentiable
from xaikit.models.image_model import ImageModel
from xaikit.models.torch_module import as_array
from xaikit.threads import slices


@dataclass(frozen=True)
class IntegratedGradients:
    """Each value is a contribution: the gradient, integrated along a line from the background to the row.

    Every background row is a baseline in turn, so the values start from the same output as SHAP's.
    """

    steps: int = 50

    traits: ClassVar = Traits(("table", "image"), shares_noise=False, model_agnostic=False, cacheable=True)

    def __post_init__(self) -> None:
        if self.steps < 2:
            raise XaikitError("integrated-gradients needs at least 2 steps")

    def explain(self, case: Case) -> Explanation:
        model, found = differentiable(case), []
        for row, output in zip(model.rows, case.outputs.tolist(), strict=True):
            if case.regions is None:
                found.append(self._of_row(model, row, output))
            else:
                # An image takes seconds, so each is a piece of its own.
                found.append(case.remember(self._of_image, case.model, row, case.background, output))
            case.progress("paths", len(found) / len(model.rows))
        maps = np.array(found)
        return Explanation(
            model.to_features(maps) if case.regions is None else region_sums(maps, case.regions),
            base=case.model(case.background).mean(axis=0)[case.outputs],
            method=f"{self.steps} Gauss-Legendre steps",
            deterministic=True,
            maps=None if case.regions is None else maps,
        )

    def _of_image(self, model: ImageModel, image: np.ndarray, fill: np.ndarray, output: int) -> np.ndarray:
        alone = Differentiable(model.module, image[None], fill)
        return self._of_row(alone, image, output).sum(axis=0, dtype=np.float32)

    def _of_row(self, model: Differentiable, row: np.ndarray, output: int) -> np.ndarray:
        total = np.zeros(row.shape)
        for part in slices(len(model.background), model.batch_size):
            baselines = model.module.tensor(model.background[part])
            inputs = model.module.tensor(np.broadcast_to(row, baselines.shape))
            captum = attr.IntegratedGradients(lambda points: model.total(points, np.array([output])))
            found = captum.attribute(
                inputs, baselines, n_steps=self.steps, internal_batch_size=model.batch_size
            )
            total += as_array(found).sum(axis=0)
        return total / len(model.background)
