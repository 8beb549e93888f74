"""Finds the differentiable form of a case's black box."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError, listed
from xaikit.core.interface import Case
from xaikit.models.adapters.codes import NUDGE, PROBED_ROWS, has_jump
from xaikit.models.adapters.invariant import agree
from xaikit.models.black_box import SINGLE_ROUNDING
from xaikit.models.compiled.network import Network
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.models.torch_module import LINKS, Outputs, as_array, blaming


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
    """Also knows the links that lead to log-odds, and can pick one of several targets."""

    def __init__(self, model: nn.Module, link: str, columns: slice = slice(None)) -> None:
        super().__init__(model, link)
        self.columns = columns

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _LINKS[self.link](self.scores(inputs)[:, self.columns])


def differentiable(case: Case) -> Differentiable:
    model = case.model
    if isinstance(model, ImageModel):
        return model.differentiable(case.rows, case.background)
    if isinstance(model.source, nn.Module):
        return _of_module(model.source, case)
    if isinstance(model.structure, Network):
        return _rebuilt(model.structure, case)
    raise XaikitError(f"{model.name} has no gradients: they need a torch model, or --model mlp or linear")


def _of_module(module: nn.Module, case: Case) -> Differentiable:
    """A user's module, on the values that it is fed. For a category that is not its code."""
    adapter, matrix = case.model.adapter, np.vstack([case.rows, case.background])
    cells = matrix if adapter is None else np.asarray(adapter.feed(matrix), dtype=float)
    rows, background = np.split(cells, [len(case.rows)])
    tolerance = SINGLE_ROUNDING if adapter is None else adapter.feed.predictor.tolerance
    with blaming(module, "give gradients"):
        linked = _linked(
            module, background[:PROBED_ROWS], case.model(case.background[:PROBED_ROWS]), tolerance
        )
        if linked is None:
            raise XaikitError(f"{case.model.name} has no gradients for the output that is explained")
        model = Differentiable(linked, rows, background)
        hidden = _hidden_from_gradients(model, np.vstack([rows[:PROBED_ROWS], background[:PROBED_ROWS]]))
    if hidden:
        raise XaikitError(
            f"{case.model.name} reads {listed(case.features[j] for j in hidden)} in a way that "
            "gradients do not show, as an embedding does; explain it with shap or lime"
        )
    return model


def _linked(module: nn.Module, rows: np.ndarray, expected: np.ndarray, tolerance: float) -> Outputs | None:
    """The module with whichever link gives the outputs that the other explainers see."""
    with torch.no_grad():
        scores = (plain := Outputs(module)).scores(plain.tensor(rows))
    for columns in [slice(None), *(slice(j, j + 1) for j in range(scores.shape[1]))]:
        for name, link in _LINKS.items():
            if agree(expected, as_array(link(scores[:, columns])), 10 * tolerance):
                return _Linked(module, name, columns)
    return None


def _hidden_from_gradients(model: Differentiable, rows: np.ndarray) -> list[int]:
    """The features that move the output where its gradient does not: in jumps, or with none anywhere."""
    module, blends = model.module, (rows + np.roll(rows, 1, axis=0)) / 2
    with model.taking_gradients():
        inputs = module.tensor(np.vstack([rows, blends])).requires_grad_()
        scores = module.scores(inputs)
        # Weighted unevenly, because probabilities add up to a constant.
        total = (scores * torch.linspace(1, 2, scores.shape[1], device=scores.device).square()).sum()
        gradient = torch.autograd.grad(total, inputs, allow_unused=True)[0] if total.requires_grad else None
    is_flat = np.ones(rows.shape[1], dtype=bool) if gradient is None else ~as_array(gradient).any(axis=0)

    @torch.no_grad()
    def scores_with(features: Any, values: np.ndarray) -> np.ndarray:
        changed = rows.copy()
        changed[:, features] = values[:, features]
        return as_array(module.scores(module.tensor(changed)))

    unmoved, low, nudge = scores_with([], rows), rows.min(axis=0), NUDGE * np.fmax(np.abs(rows), 1)

    def jumps(features: Any) -> bool:
        once, twice = (scores_with(features, np.maximum(rows - steps * nudge, low)) for steps in (1, 2))
        return has_jump(unmoved, once, twice, SINGLE_ROUNDING)

    swapped, whole = np.roll(rows, 1, axis=0), np.flatnonzero(~(rows % 1).any(axis=0)).tolist()
    hidden = {
        j
        for j in np.flatnonzero(is_flat).tolist()
        if not agree(unmoved, scores_with(j, swapped), SINGLE_ROUNDING)
    }
    return sorted(hidden | ({j for j in whole if jumps(j)} if whole and jumps(whole) else set()))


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
