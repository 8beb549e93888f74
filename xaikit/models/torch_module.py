"""A torch model whose outputs are probabilities, or one value, as every explainer expects."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from xaikit.errors import XaikitError, describe

Link = Callable[[torch.Tensor], torch.Tensor]

LINKS: dict[str, Link] = {
    "identity": lambda outputs: outputs,
    "softmax": lambda scores: scores.softmax(dim=1),
    "logistic": lambda score: torch.cat([-score, score], dim=1).sigmoid(),
    "complement": lambda chance: torch.cat([1 - chance, chance], dim=1),
}


class Outputs(nn.Module):
    """`link(model(inputs))`, in evaluation mode and on the model's device. The model is left as it was."""

    def __init__(self, model: nn.Module, link: Link = LINKS["identity"]) -> None:
        super().__init__()
        self.model, self.link = model, link

    @classmethod
    def of(cls, model: nn.Module, sample: np.ndarray) -> "Outputs":
        """Several outputs are logits, and get a softmax, unless they sum to 1 or come out of a sigmoid."""
        plain = cls(model)
        try:
            with torch.enable_grad():
                found = plain.raw(plain.tensor(sample[:2]).requires_grad_())
            rows = found.detach().float().reshape(len(sample[:2]), -1)
        except Exception as error:
            raise XaikitError(
                f"the model {type(model).__name__} failed to predict: {describe(error)}"
            ) from error
        is_sigmoid = _last_operation(found).startswith("Sigmoid")
        if rows.shape[1] == 1:
            return cls(model, LINKS["complement"]) if is_sigmoid else plain
        sums_to_one = rows.min() >= 0 and (rows.sum(dim=1) - 1).abs().max() < 1e-4
        is_probability = is_sigmoid or sums_to_one or _last_operation(found).startswith("Softmax")
        return plain if is_probability else cls(model, LINKS["softmax"])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.link(self.raw(inputs).reshape(len(inputs), -1))

    def raw(self, inputs: torch.Tensor) -> torch.Tensor:
        with _evaluating(self.model):
            found = self.model(inputs)
        return getattr(found, "logits", found)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """A copy of the array, as the model takes it."""
        like = next((p for p in self.model.parameters() if p.is_floating_point()), torch.empty(0))
        return torch.tensor(np.ascontiguousarray(array), dtype=like.dtype, device=like.device)

    @torch.no_grad()
    def predict(self, array: np.ndarray) -> np.ndarray:
        return as_array(self(self.tensor(array)))

    @torch.no_grad()
    def scrambled(self, seed: int) -> "Outputs":
        """A copy with each layer's weights shuffled: the same sizes, and nothing of what was learned."""
        model, generator = copy.deepcopy(self.model), torch.Generator().manual_seed(seed)
        for weight in model.parameters():
            if weight.ndim > 1:
                weight.copy_(
                    weight.flatten()[torch.randperm(weight.numel(), generator=generator)].view(weight.shape)
                )
        return Outputs(model, self.link)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


def _last_operation(tensor: torch.Tensor) -> str:
    step = tensor.grad_fn
    while step is not None and step.name().startswith(("View", "Squeeze", "Unsqueeze", "Reshape")):
        step = step.next_functions[0][0]
    return "" if step is None else step.name()


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    in_training = [module for module in model.modules() if module.training]
    for module in in_training:
        module.training = False
    try:
        yield
    finally:
        for module in in_training:
            module.training = True
