"""Integrated gradients (Sundararajan, Taly and Yan, 2017), by Captum."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from captum import attr

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation
from xaikit.core.threads import slices
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, as_contributions, from_each_baseline
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.tenet.network import TENet

STEPS = 50
LOGARITHMIC_STEPS = 16
"""For a slow transformer. They are as exact there as 50 of Gauss-Legendre's."""
FAINTEST = 0.003
"""Below this share of an image's contrast, logarithmic steps become even."""


@dataclass(frozen=True)
class IntegratedGradients:
    """Each value is a contribution: the gradient, integrated along a line from the background to the row.

    On a table every background row is a baseline in turn, so the values start from the same output as
    SHAP's. On an image they are shares of the class's logit.
    """

    steps: int | None = None
    """Gauss-Legendre steps, by default 50 as in Captum.

    A TENet's transformer sees most of an image at 3% of its contrast, where few of those steps fall. So by
    default its steps are even in the logarithm.
    """

    traits: ClassVar = GRADIENT_TRAITS

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 2:
            raise XaikitError("integrated-gradients needs at least 2 steps")

    def explain(self, case: Case) -> Explanation:
        model, steps, rule, name = case.model, self.steps or STEPS, _gauss_legendre, "Gauss-Legendre"
        if self.steps is None and isinstance(model, ImageModel) and _is_tenets_transformer(model.source):
            steps, rule, name = LOGARITHMIC_STEPS if model.is_slow else STEPS, _logarithmic, "logarithmic"
        return as_contributions(
            case, partial(rule, steps), from_each_baseline, method=f"{steps} {name} steps"
        )


def _is_tenets_transformer(network: object) -> bool:
    return isinstance(network, TENet) and getattr(network.backbone, "gives_tokens", False)


def _gauss_legendre(steps: int, model: Differentiable, outputs: np.ndarray, size: int) -> torch.Tensor:
    captum = attr.IntegratedGradients(partial(model.total, outputs=outputs))
    inputs, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
    return captum.attribute(inputs, baselines, n_steps=steps, internal_batch_size=size)


def _logarithmic(steps: int, model: Differentiable, outputs: np.ndarray, size: int) -> torch.Tensor:
    """The same integral, by the midpoint rule in log(FAINTEST + the share of the way)."""
    span = np.log1p(1 / FAINTEST)
    shares = FAINTEST * np.expm1(span * (np.arange(steps) + 0.5) / steps)
    weights = (shares + FAINTEST) / (shares + FAINTEST).sum()
    captum, baselines = (
        attr.Saliency(partial(model.total, outputs=outputs)),
        model.module.tensor(model.background),
    )
    gaps = model.module.tensor(model.rows) - baselines
    total = torch.zeros_like(gaps)
    for some in slices(steps, size // len(gaps)):
        points = torch.cat([baselines + share * gaps for share in shares[some].tolist()]).requires_grad_()
        for weight, gradient in zip(
            weights[some].tolist(), captum.attribute(points, abs=False).split(len(gaps)), strict=True
        ):
            total += weight * gradient
    return total * gaps
