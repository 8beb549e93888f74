"""Finds the differentiable form of a case's black box."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.models.compiled.network import Network
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.models.torch_module import LINKS, Outputs


def _softmax_log_odds(scores: torch.Tensor) -> torch.Tensor:
    own = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
    return scores - scores[:, None].masked_fill(own, -torch.inf).logsumexp(dim=2)


_LINKS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = LINKS | {
    "signed": lambda score: torch.cat([-score, score], dim=1),
    "logit": torch.logit,
    "signed logit": lambda chance: torch.cat([-chance.logit(), chance.logit()], dim=1),
    "softmax log-odds": _softmax_log_odds,
}


class _Linked(Outputs):
    """Also knows the links that lead to log-odds."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _LINKS[self.link](self.scores(inputs))


def differentiable(case: Case) -> Differentiable:
    model = case.model
    if isinstance(model, ImageModel):
        return model.differentiable(case.rows, case.background)
    if isinstance(model.source, nn.Module):
        return Differentiable(_linked(model.source, case), case.rows, case.background)
    if isinstance(model.structure, Network):
        return _rebuilt(model.structure, case)
    raise XaikitError(f"{model.name} has no gradients: they need a torch model, or --model mlp or linear")


def _linked(module: nn.Module, case: Case) -> Outputs:
    """The module with whichever link gives the outputs that the other explainers see."""
    expected = case.model(case.background)
    for link in _LINKS:
        found = (outputs := _Linked(module, link)).predict(case.background)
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
    module = _Linked(nn.Sequential(*layers), network.link)
    return Differentiable(module, rows, background, per_unit, lambda values: values @ owners)


def _linear(weight: np.ndarray, bias: np.ndarray) -> nn.Module:
    layer = nn.utils.skip_init(nn.Linear, *weight.shape[::-1], dtype=torch.float64)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer
