"""A torch model whose outputs are probabilities, or one value, as every explainer expects."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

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

    def __init__(self, model: nn.Module, link: str = "identity", *, channels_last: bool = False) -> None:
        super().__init__()
        self.model, self.link, self.channels_last = model, link, channels_last

    @classmethod
    def of(cls, model: nn.Module, image: np.ndarray) -> tuple["Outputs", int]:
        """For a user's image model, from one call of it. Also gives the number of outputs."""
        inputs = cls(model).tensor(image[None]).requires_grad_()
        # A CPU convolves faster with the channels last, but a model that calls `view` may refuse them.
        module = cls(model, channels_last=inputs.is_cpu)
        with blaming(model), torch.enable_grad():
            try:
                found = module.raw(inputs)
            except Exception:
                module.channels_last = False
                found = module.raw(inputs)
            module.link = _link_for(found)
        return module, LINKS[module.link](found.reshape(1, -1)).shape[1]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return LINKS[self.link](self.raw(inputs).reshape(len(inputs), -1))

    def raw(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.channels_last:
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        with evaluating(self.model):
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
        return Outputs(model, self.link, channels_last=self.channels_last)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


def as_maps(images: torch.Tensor) -> np.ndarray:
    """(images, height, width), summed over the channels."""
    return sum(images.detach().float().unbind(dim=1), torch.zeros(())).cpu().numpy()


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
    were_on = [owner for owner in owners if getattr(owner, flag)]
    try:
        for owner in were_on:
            setattr(owner, flag, False)
        yield
    finally:
        for owner in were_on:
            setattr(owner, flag, True)


def _link_for(found: torch.Tensor) -> str:
    """Several outputs are logits, and get a softmax, unless they sum to 1 or come out of a sigmoid."""
    step = found.grad_fn
    while step is not None and step.name().startswith(("View", "Squeeze", "Unsqueeze", "Reshape")):
        step = step.next_functions[0][0]
    last = "" if step is None else step.name()
    if found.numel() == 1:
        return "complement" if last.startswith("Sigmoid") else "identity"
    sums_to_one = found.min() >= 0 and (found.float().sum() - 1).abs() < 1e-4
    return "identity" if sums_to_one or last.startswith(("Sigmoid", "Softmax")) else "softmax"
