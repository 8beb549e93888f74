"""Gradient SHAP, or expected gradients (Lundberg and Lee, 2017; Erion et al., 2021), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation
from xaikit.core.threads import slices
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, as_contributions, of_rows, seeded
from xaikit.models.differentiable import Differentiable

TABLE_SAMPLES, IMAGE_SAMPLES = 200, 25


@dataclass(frozen=True)
class GradientShap:
    """Each value is a contribution: integrated gradients, from random background rows and random points."""

    samples: int | None = None
    """By default 200 for a row of a table, and 25 for an image."""

    traits: ClassVar = GRADIENT_TRAITS

    def __post_init__(self) -> None:
        if self.samples is not None and self.samples < 1:
            raise XaikitError("gradient-shap needs at least 1 sample")

    def explain(self, case: Case) -> Explanation:
        samples = self.samples or (TABLE_SAMPLES if case.regions is None else IMAGE_SAMPLES)
        attribute = partial(_expected_gradients, samples, case.seed)
        return as_contributions(case, attribute, of_rows, method=f"{samples} samples", deterministic=False)


def _expected_gradients(
    samples: int, seed: int, model: Differentiable, outputs: np.ndarray, size: int
) -> torch.Tensor:
    rows, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
    captum = attr.GradientShap(lambda points: model.total(points, outputs.repeat(len(points) // len(rows))))
    total = torch.zeros_like(rows)
    with seeded(seed, model.rows, rows.device):
        for some in slices(samples, size // len(rows)):  # Captum would take them all in one batch
            count = some.stop - some.start
            total += count * captum.attribute(rows, baselines, n_samples=count).detach()
    return total / samples
