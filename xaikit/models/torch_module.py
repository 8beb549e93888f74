"""A torch model whose outputs are probabilities, or one value, as every explainer expects."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError, describe

LINKS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "identity": lambda outputs: outputs,
    "softmax": lambda scores: scores.softmax(dim=1),
    "sigmoid": torch.sigmoid,
    "logistic": lambda score: torch.cat([-score, score], dim=1).sigmoid(),
    "complement": lambda chance: torch.cat([1 - chance, chance], dim=1),
}


class Outputs(nn.Module):
    """`link(model(inputs))`, in evaluation mode and on the model's device. The model is left as it was."""

    def __init__(self, model: nn.Module, link: str = "identity") -> None:
        super().__init__()
        self.model, self.link = model, link

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return LINKS[self.link](self.scores(inputs))

    def scores(self, inputs: torch.Tensor) -> torch.Tensor:
        """(inputs, outputs) before the link, in at least float32."""
        with evaluating(self.model):
            scores = main_output(self.model(inputs))
        return scores.reshape(len(inputs), -1).to(torch.promote_types(scores.dtype, torch.float32))

    @property
    def weight(self) -> torch.Tensor:
        """One of the model's tensors, which shows its precision and device."""
        tensors = chain(self.model.parameters(), self.model.buffers())
        return next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0))

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """A copy of the array, as the model takes it."""
        like = self.weight
        return torch.tensor(np.ascontiguousarray(array), dtype=like.dtype, device=like.device)

    @torch.no_grad()
    def predict(self, array: np.ndarray) -> np.ndarray:
        return as_array(self(self.tensor(array)))

    @torch.no_grad()  # or TorchScript's copied weights would depend on the old ones
    def copied(self) -> "Outputs":
        return copy.deepcopy(self)

    def in_full_precision(self) -> "Outputs":
        """A float32 copy of a half-precision model, whose own gradients would be largely rounding."""
        return self.copied().float() if self.weight.element_size() < 4 else self


def main_output(answer: Any) -> torch.Tensor:
    """The scores in a model's answer: its `logits`, or else the first tensor that is no single loss."""
    if isinstance(answer, Mapping):
        answer = answer["logits"] if "logits" in answer else list(answer.values())
    answer = getattr(answer, "logits", answer)
    if isinstance(answer, tuple | list):
        answer = next((part for part in answer if isinstance(part, torch.Tensor) and part.ndim), answer)
    if not isinstance(answer, torch.Tensor):
        raise XaikitError(f"the model must give a tensor of scores, not {type(answer).__name__}")
    return answer


def as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


@contextmanager
def blaming(model: nn.Module, task: str = "predict") -> Iterator[None]:
    """Turns any failure into one line that names the model."""
    try:
        yield
    except XaikitError:
        raise
    except Exception as error:
        raise XaikitError(f"the model {type(model).__name__} failed to {task}: {describe(error)}") from error


def evaluating(model: nn.Module) -> AbstractContextManager[None]:
    return _switched_off("training", model.modules())


def frozen(model: nn.Module) -> AbstractContextManager[None]:
    """Its weights ask for no gradients, so a pass keeps nothing for them."""
    return _switched_off("requires_grad", model.parameters())


@contextmanager
def _switched_off(flag: str, owners: Iterable[object]) -> Iterator[None]:
    # A frozen TorchScript module has no `training`.
    were_on = [owner for owner in owners if getattr(owner, flag, False)]
    try:
        for owner in were_on:
            setattr(owner, flag, False)
        yield
    finally:
        for owner in were_on:
            setattr(owner, flag, True)
