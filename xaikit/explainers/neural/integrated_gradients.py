"""Integrated gradients (Sundararajan, Taly and Yan, 2017), by Captum."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.explainers.neural.maps import maps_and_sums, of_the_logit
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable
from xaikit.models.torch_module import as_array


@dataclass(frozen=True)
class IntegratedGradients:
    """Each value is a contribution: the gradient, integrated along a line from the background to the row.

    On a table every background row is a baseline in turn, so the values start from the same output as
    SHAP's. On an image they are shares of the class's logit.
    """

    steps: int = 50

    traits: ClassVar = Traits(
        ("table", "image"), shares_noise=False, model_agnostic=False, cacheable=True, strict=True
    )

    def __post_init__(self) -> None:
        if self.steps < 2:
            raise XaikitError("integrated-gradients needs at least 2 steps")

    def explain(self, case: Case) -> Explanation:
        model, method = differentiable(case), f"{self.steps} Gauss-Legendre steps"
        if case.regions is not None:
            maps, values = maps_and_sums(case, self._integrated)
            base = model.at_the_background(case.outputs)
            return of_the_logit(
                case, maps, values, "contribution", base=base, method=f"{method}, on the logit"
            )
        with model.taking_gradients():
            values = model.to_features(self._of_rows(model, case))
        base = case.model(case.background).mean(axis=0)[case.outputs]
        return Explanation(values, base=base, method=method, deterministic=True)

    def _of_rows(self, model: Differentiable, case: Case) -> np.ndarray:
        totals, size = np.zeros(model.rows.shape), model.batch_size
        for row, values in enumerate(model.rows):
            for part in slices(len(model.background), size):
                baselines = model.background[part]
                paths = replace(model, rows=np.broadcast_to(values, baselines.shape), background=baselines)
                totals[row] += as_array(self._integrated(paths, case.outputs[[row]], size)).sum(axis=0)
            case.progress("paths", (row + 1) / len(totals))
        return totals / len(model.background)

    def _integrated(self, model: Differentiable, outputs: np.ndarray, size: int) -> torch.Tensor:
        captum = attr.IntegratedGradients(partial(model.total, outputs=outputs))
        inputs, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
        return captum.attribute(inputs, baselines, n_steps=self.steps, internal_batch_size=size)
