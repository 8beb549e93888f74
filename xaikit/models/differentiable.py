"""A black box in a form that has gradients."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from xaikit.errors import XaikitError
from xaikit.interface import Case
from xaikit.models.image_model import ImageModel
from xaikit.models.network import Network
from xaikit.models.torch_module import LINKS, Outputs, blaming
from xaikit.tenet.hardware import images_at_once

LIKELIEST = -1
"""In `Case.outputs`, for an explainer that `finds_the_class` in its own pass, which spares one before it."""
IMAGE_VALUES_AT_ONCE = 4 * 3 * 224 * 224
"""Fewer than for predicting, because a gradient holds every layer's activations."""
TABLE_VALUES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Differentiable:
    """The inputs of `module` are the case's own, except that a stock model encodes a table first."""

    module: Outputs
    rows: np.ndarray
    background: np.ndarray
    per_unit: np.ndarray | float = 1.0
    """How far each input moves when its feature moves by one."""
    to_features: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Adds up the values of the inputs that come from one feature."""
    width: int | None = None
    """How many of the module's outputs are the black box's, if not all."""

    def total(self, inputs: torch.Tensor, outputs: np.ndarray) -> torch.Tensor:
        """The sum of each input's explained output, whose gradient holds every input's own."""
        found = self.module(inputs)[:, : self.width]
        if not found.isfinite().all():
            raise XaikitError(f"the model {type(self.module.model).__name__} predicted NaN or infinity")
        asked = torch.tensor(outputs, device=found.device)
        columns = torch.where(asked == LIKELIEST, found.argmax(dim=1), asked)
        return found.gather(1, columns[:, None]).sum().reshape(1)

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(self.module.model, "give gradients")

    @property
    def batch_size(self) -> int:
        values = self.rows[0].size
        if self.rows.ndim == 2:
            return max(TABLE_VALUES_AT_ONCE // values, 1)
        return min(images_at_once(self.module, values), max(IMAGE_VALUES_AT_ONCE // values, 1))


def differentiable(case: Case) -> Differentiable:
    model = case.model
    if isinstance(model, ImageModel):
        return Differentiable(model.module, case.rows, case.background, width=len(model.classes) or 1)
    if isinstance(model.source, nn.Module):
        return Differentiable(_linked(model.source, case), case.rows, case.background)
    if isinstance(model.structure, Network):
        return _rebuilt(model.structure, case)
    raise XaikitError(f"{model.name} has no gradients: they need a torch model, or --model mlp or linear")


def _linked(module: nn.Module, case: Case) -> Outputs:
    """The module with whichever link gives the outputs that the other explainers see."""
    expected = case.model(case.background)
    for link in LINKS:
        found = (outputs := Outputs(module, link)).predict(case.background)
        if found.shape == expected.shape and np.allclose(found, expected, atol=1e-5):
            return outputs
    raise XaikitError(f"{case.model.name} gives labels, which have no gradients")


def _rebuilt(network: Network, case: Case) -> Differentiable:
    """A scikit-learn network's weights as a torch module, on its encoded inputs."""
    layers: list[nn.Module] = [_linear(network.first.T, network.first_bias)]
    if len(network.last):
        layers += [nn.ReLU(), _linear(network.last, network.last_bias)]
    # Only the inputs that some row sets are given an owner; the others stay 0 and get no value.
    owners = np.zeros((len(network.first), len(case.features)))
    index, amount = network.cells(np.vstack([case.rows, case.background]))
    owners[index, np.arange(len(case.features))] = 1
    inputs = np.zeros((len(index), len(owners)))
    np.put_along_axis(inputs, index, amount, axis=1)
    rows, background = np.split(inputs, [len(case.rows)])

    # A category has no unit, so its step is the one from the background's mix to the row's own.
    origin = np.zeros((1, len(case.features)))
    slope = owners @ (network.cells(origin + 1)[1] - network.cells(origin)[1])[0]
    per_unit = np.where(slope != 0, slope, rows - background.mean(axis=0))
    module = Outputs(nn.Sequential(*layers), network.link)
    return Differentiable(module, rows, background, per_unit, lambda values: values @ owners)


def _linear(weight: np.ndarray, bias: np.ndarray) -> nn.Module:
    layer = nn.utils.skip_init(nn.Linear, *weight.shape[::-1], dtype=torch.float64)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer
