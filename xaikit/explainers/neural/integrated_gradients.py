"""Integrated gradients (Sundararajan, Taly and Yan, 2017), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, as_contributions, from_each_baseline
from xaikit.models.differentiable import Differentiable


@dataclass(frozen=True)
class IntegratedGradients:
    """Each value is a contribution: the gradient, integrated along a line from the background to the row.

    On a table every background row is a baseline in turn, so the values start from the same output as
    SHAP's. On an image they are shares of the class's logit.
    """

    steps: int = 50

    traits: ClassVar = GRADIENT_TRAITS

    def __post_init__(self) -> None:
        if self.steps < 2:
            raise XaikitError("integrated-gradients needs at least 2 steps")

    def explain(self, case: Case) -> Explanation:
        method = f"{self.steps} Gauss-Legendre steps"
        return as_contributions(case, self._integrated, from_each_baseline, method=method)

    def _integrated(self, model: Differentiable, outputs: np.ndarray, size: int) -> torch.Tensor:
        captum = attr.IntegratedGradients(partial(model.total, outputs=outputs))
        inputs, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
        return captum.attribute(inputs, baselines, n_steps=self.steps, internal_batch_size=size)
