"""DeepLIFT with the rescale rule (Shrikumar, Greenside and Kundaje, 2017), by Captum."""

import copy
import warnings
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle
from typing import ClassVar

import numpy as np
import torch
from captum import attr
from captum.attr._core.deep_lift import SUPPORTED_NON_LINEAR
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation
from xaikit.core.threads import slices
from xaikit.explainers.neural.attributions import GRADIENT_TRAITS, as_contributions, from_each_baseline
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable
from xaikit.models.image.grids import has_layers

LINK_STEPS = 32


@dataclass(frozen=True)
class DeepLift:
    """Each value is a contribution, passed back layer by layer as a difference from the background.

    Captum has a rule for ReLU, sigmoid, tanh, max pooling and a few more layers. Others, such as GELU and
    attention, pass their gradient, and the values then do not add up. The method says by how much.
    """

    traits: ClassVar = GRADIENT_TRAITS

    def explain(self, case: Case) -> Explanation:
        model = differentiable(case)
        if not has_layers(model.module.model):
            raise XaikitError("deeplift needs the layers of a plain module, which TorchScript and .pt2 hide")
        explanation = as_contributions(case, _rescaled, from_each_baseline, method="rescale rule")
        gaps = model.explained(model.rows, case.outputs) - explanation.base
        missed = np.abs(gaps - explanation.values.sum(axis=1)).sum() / (np.abs(gaps).sum() or 1)
        return replace(explanation, method=f"{explanation.method}; the sums are off by {missed:.0%}")


def _rescaled(model: Differentiable, outputs: np.ndarray, size: int) -> torch.Tensor:
    """Captum leaves tensors on the layers that it hooks, so it gets a copy that shares the weights."""
    shared = {id(tensor): tensor for tensor in (*model.module.parameters(), *model.module.buffers())}
    model = replace(model, module=copy.deepcopy(model.module, shared))
    rows, baselines = model.module.tensor(model.rows), model.module.tensor(model.background)
    _separate_activations(model.module, rows[:1])
    batches = []
    for part in slices(len(rows), size // 2):  # each row goes with its baseline
        captum = attr.DeepLift(_Explained(model, outputs[part]))
        with warnings.catch_warnings(action="ignore"):  # that it sets hooks
            batches.append(captum.attribute(rows[part], baselines.expand_as(rows)[part]).detach())
    return torch.cat(batches)


class _Explained(nn.Module):
    """The explained number of some rows, and then of their baselines, as Captum stacks them."""

    def __init__(self, model: Differentiable, outputs: np.ndarray) -> None:
        super().__init__()
        self.module, self.differentiable, self.outputs = model.module, model, outputs

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.differentiable.on_images:
            return self.differentiable.each(inputs, self.outputs)
        scores = self.module.scores(inputs)
        # One sum for each half, since Captum takes a gradient for every number that it is given.
        return (scores * self._link_slopes(*scores.detach().chunk(2)).repeat(2, 1)).reshape(2, -1).sum(dim=1)

    def _link_slopes(self, own: torch.Tensor, baseline: torch.Tensor) -> torch.Tensor:
        """The link's mean gradient between the two. That is the rescale rule, and holds for a softmax too."""
        link = copy.deepcopy(self.module, {id(self.module.model): nn.Identity()})
        targets = torch.tensor(self.outputs, device=own.device).repeat(LINK_STEPS)[:, None]
        captum = attr.IntegratedGradients(
            lambda scores: link(scores).gather(1, targets).sum().reshape(1), multiply_by_inputs=False
        )
        return captum.attribute(own, baseline, n_steps=LINK_STEPS).to(own.dtype)


class _InTurn(nn.Module):
    """Copies of a layer, of which each call takes the next."""

    def __init__(self, layer: nn.Module, count: int) -> None:
        super().__init__()
        self.copies = nn.ModuleList(copy.deepcopy(layer) for _ in range(count))
        self.turns = cycle(range(count))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.copies[next(self.turns)](inputs)


@torch.no_grad()
def _separate_activations(module: nn.Module, example: torch.Tensor) -> None:
    """Captum refuses an activation that is called twice, as torchvision's ResNets do."""
    calls: Counter[nn.Module] = Counter()
    with ExitStack() as hooks:
        for layer in module.modules():
            if type(layer) in SUPPORTED_NON_LINEAR:
                hooks.enter_context(layer.register_forward_hook(lambda called, *_: calls.update([called])))
        module(example)
    for layer in calls:
        if hasattr(layer, "inplace"):
            layer.inplace = False  # type: ignore[assignment]
    separate = {layer: _InTurn(layer, count) for layer, count in calls.items() if count > 1}
    for name, layer in list(module.named_modules(remove_duplicate=False)):
        if layer in separate:
            module.set_submodule(name, separate[layer])
