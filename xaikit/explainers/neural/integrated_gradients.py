"""Integrated gradients (Sundararajan, Taly and Yan, 2017), by Captum."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.data.images.regions import region_sums
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.models.torch_module import as_array, as_maps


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
        model, maps = differentiable(case), None
        if case.regions is None:
            values = model.to_features(self._of_rows(model, case))
        else:
            maps = self._of_images(model, case)
            values = region_sums(maps, case.regions)
        base = case.model(case.background).mean(axis=0)[case.outputs]
        method = f"{self.steps} Gauss-Legendre steps"
        return Explanation(values, base=base, method=method, deterministic=True, maps=maps)

    def _of_rows(self, model: Differentiable, case: Case) -> np.ndarray:
        totals = np.zeros(model.rows.shape)
        for row, values in enumerate(model.rows):
            for part in slices(len(model.background), model.batch_size):
                baselines = model.background[part]
                paths = replace(model, rows=np.broadcast_to(values, baselines.shape), background=baselines)
                totals[row] += as_array(self._integrated(paths, case.outputs[[row]])).sum(axis=0)
            case.progress("paths", (row + 1) / len(totals))
        return totals / len(model.background)

    def _of_images(self, model: Differentiable, case: Case) -> np.ndarray:
        """A photograph takes seconds, so each batch is a piece of its own."""
        maps = []
        for part in slices(len(case.rows), model.batch_size):
            maps.append(
                case.remember(self._maps, case.model, case.rows[part], case.background, case.outputs[part])
            )
            case.progress("paths", part.stop / len(case.rows))
        return np.concatenate(maps)

    def _maps(
        self, model: ImageModel, images: np.ndarray, fill: np.ndarray, outputs: np.ndarray
    ) -> np.ndarray:
        return as_maps(self._integrated(Differentiable(model.module, images, fill), outputs))

    def _integrated(self, model: Differentiable, outputs: np.ndarray) -> torch.Tensor:
        # Captum stacks the rows again for each step in a batch.
        captum = attr.IntegratedGradients(lambda points: model.total(points, np.resize(outputs, len(points))))
        inputs, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
        with model.blamed():
            return captum.attribute(
                inputs, baselines, n_steps=self.steps, internal_batch_size=model.batch_size
            )
