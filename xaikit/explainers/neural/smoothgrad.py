"""SmoothGrad (Smilkov et al., 2017), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation
from xaikit.explainers.neural.attributions import (
    GRADIENT_TRAITS,
    as_slopes,
    maps_and_sums,
    of_the_logit,
    seeded,
)
from xaikit.models.differentiable import Differentiable


@dataclass(frozen=True)
class SmoothGrad:
    """The mean of `saliency` over noisy copies of each row, in the same units."""

    samples: int = 25
    noise: float = 0.15
    """Its standard deviation, as a share of the range: an image's own, or a column's in the background."""

    traits: ClassVar = GRADIENT_TRAITS

    def __post_init__(self) -> None:
        if self.samples < 1 or not 0 <= self.noise < np.inf:
            raise XaikitError("smoothgrad needs at least 1 sample, and noise of 0 or more")

    def explain(self, case: Case) -> Explanation:
        attribute, method = partial(self._mean_gradient, case.seed), f"{self.samples} noisy copies"
        if case.regions is None:
            return as_slopes(case, attribute, method=method)
        maps, values = maps_and_sums(case, attribute)
        return of_the_logit(case, maps, values, "importance", method=method, deterministic=False)

    def _mean_gradient(
        self, seed: int, model: Differentiable, outputs: np.ndarray, size: int
    ) -> torch.Tensor:
        rows = model.module.tensor(model.rows)
        ranges = (
            np.ptp(model.rows, axis=(1, 2, 3), keepdims=True)
            if model.on_images
            else np.ptp(model.background, axis=0)
        )
        spreads = model.module.tensor(self.noise * ranges).expand_as(rows)

        def total(noise: torch.Tensor) -> torch.Tensor:
            # Captum has one spread for all inputs. So it moves zeros, which are scaled here, gradient aside.
            copies, fixed = len(noise) // len(rows), noise.detach()
            noisy = rows.repeat_interleave(copies, 0) + spreads.repeat_interleave(copies, 0) * fixed
            return model.total(noisy + (noise - fixed), outputs.repeat(copies))

        with seeded(seed, model.rows, rows.device):
            return attr.NoiseTunnel(attr.Saliency(total)).attribute(
                torch.zeros_like(rows),
                nt_samples=self.samples,
                nt_samples_batch_size=max(size // len(rows), 1),
                abs=model.on_images,
            )
