"""How to call an image model, and how to read its answer."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Scale
from xaikit.models.image.watching import Watching
from xaikit.models.torch_module import LINKS, Outputs, blaming
from xaikit.tenet.hardware import images_at_once

ACTIVATIONS = {"softmax", "_softmax", "log_softmax", "_log_softmax", "sigmoid"}


class ImageOutputs(Outputs):
    """Its scores are logits, even where the model ends in a softmax or sigmoid of its own."""

    def __init__(self, model: nn.Module, link: str = "identity") -> None:
        super().__init__(model, link)
        self.channels_last = False
        self.ends_in_activation = False
        self.batch_sizes = _batch_sizes(model)
        self.shift, self.gain = 0.0, 1.0
        """They keep the scores of shuffled weights in a usual range."""

    def scores(self, inputs: torch.Tensor) -> torch.Tensor:
        fewest, most = self.batch_sizes
        if most and len(inputs) > most:
            return torch.cat([self.scores(part) for part in inputs.split(most)])
        if len(inputs) < fewest:
            padding = inputs[:1].detach().expand(fewest - len(inputs), -1, -1, -1)
            return self.scores(torch.cat([inputs, padding]))[: len(inputs)]
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        inputs = inputs.contiguous(memory_format=layout)
        # TorchScript's optimiser changes a model's rounding after a few calls, and hides its operations.
        with torch.jit.optimized_execution(False):
            scores = self._with_logits(inputs)[1] if self.ends_in_activation else super().scores(inputs)
        assert scores is not None
        return scores if self.gain == 1 else (scores - self.shift) * self.gain

    @torch.no_grad()
    def predict(self, array: np.ndarray, scale: Scale = "probability") -> np.ndarray:
        """The link is taken in float64, where a confident model's probabilities still differ."""
        return self.on_scale(self.scores(self.tensor(array)).cpu().double(), scale).numpy()

    def on_scale(self, scores: torch.Tensor, scale: Scale) -> torch.Tensor:
        """From scores to probabilities, log-odds, or with "value" the logits."""
        if scale == "probability":
            return LINKS[self.link](scores)
        if self.link == "logistic":
            return torch.cat([-scores, scores], dim=1)
        if scale == "value" or self.link == "sigmoid":
            return scores
        logs = scores.log_softmax(dim=1) if self.link == "softmax" else scores.log()
        # Only the top class's probability can be too near 1 to subtract.
        top = logs.argmax(dim=1, keepdim=True)
        others = logs.scatter(1, top, -torch.inf)
        return logs - (-others.exp()).log1p().scatter(1, top, others.logsumexp(dim=1, keepdim=True))

    def batch_size(self, values: int, *, gradients: bool = False) -> int:
        """For images of so many values: what suits the device, as far as the model allows."""
        fewest, most = self.batch_sizes
        size = max(images_at_once(self.model, values, gradients=gradients), fewest)
        return min(size, most or size)

    def _with_logits(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """The model's answer, and what its last softmax or sigmoid was given, if that is of the same size."""
        given: list[torch.Tensor] = []

        def keep(name: str, argument: Any, _: Any) -> None:
            if name in ACTIVATIONS:
                given[:] = [argument]

        with Watching(keep):
            answer = super().scores(inputs)
        fits = given and given[0].numel() == answer.numel()
        return answer, given[0].reshape_as(answer).to(answer.dtype) if fits else None

    @classmethod
    @torch.no_grad()
    def of(
        cls, model: nn.Module, image: np.ndarray, *, classifies: bool = False
    ) -> tuple["ImageOutputs", int]:
        """For a user's model, from a few calls of it. Also gives the number of classes, or 0 for a value.

        A single output is a value, unless it comes out of a sigmoid or the model `classifies`.
        """
        module = cls(model)
        first = module.tensor(image[None])
        pair = torch.cat([first, (first.flip(2) + first.min()) / 2])
        with blaming(model):
            # Convolutions are faster with the channels last, but a model that calls `view` may refuse them.
            module.channels_last = True
            try:
                answers = module.scores(pair)
            except Exception:
                module.channels_last = False
                answers = module.scores(pair)
            _check_steady(module, answers[:1], module.scores(first))
            module.link = module._own_link(pair, answers) or _link_of_scores(model, answers, classifies)
        width = answers.shape[1]
        if width == 1:
            module.link = "logistic" if module.link == "sigmoid" else module.link
            return module, 0 if module.link == "identity" else 2
        return module, width

    def _own_link(self, images: torch.Tensor, answers: torch.Tensor) -> str | None:
        """The link, if the model's answers are probabilities already, or their logarithms."""
        tolerance = max(4 * torch.finfo(self.weight.dtype).eps, 1e-4)
        are_logs = answers.shape[1] > 1 and answers.logsumexp(dim=1).abs().max() < tolerance
        if not (are_logs or 0 <= answers.min() <= answers.max() <= 1):
            return None
        # Padded to a size that the model takes.
        answers, logits = self._with_logits(images[torch.arange(max(self.batch_sizes[0], 1)) % 2])
        chances = answers.exp() if are_logs else answers
        if logits is not None:
            for link, expected in ("sigmoid", logits.sigmoid()), ("softmax", logits.softmax(dim=1)):
                if torch.allclose(chances, expected, rtol=tolerance, atol=1e-7):
                    self.ends_in_activation = True
                    return link
        sums_to_one = answers.shape[1] > 1 and (answers.sum(dim=1) - 1).abs().max() < tolerance
        return "identity" if sums_to_one else None


def example_input(model: nn.Module) -> Any:
    """For an exported model, the stand-in for its input, which has that input's shape."""
    if not isinstance(model, torch.fx.GraphModule):
        return None
    return next((node.meta.get("val") for node in model.graph.nodes if node.op == "placeholder"), None)


def _batch_sizes(model: nn.Module) -> tuple[int, int | None]:
    """The fewest and the most images that the model takes at a time."""
    if (example := example_input(model)) is None:
        return 1, None
    if isinstance(size := example.shape[0], int):
        return size, size
    bounds = getattr(model, "range_constraints", {}).get(size.node.expr)
    if bounds is None:
        return 1, None
    return max(int(bounds.lower), 1), int(bounds.upper) if math.isfinite(bounds.upper) else None


def _link_of_scores(model: nn.Module, answers: torch.Tensor, classifies: bool) -> str:
    problem = getattr(getattr(model, "config", None), "problem_type", None)
    if problem == "regression" and answers.shape[1] > 1:
        raise XaikitError(f"the model {type(model).__name__} predicts several values; wrap it to give one")
    if problem == "multi_label_classification":
        return "sigmoid"
    if answers.shape[1] > 1:
        return "softmax"
    return "sigmoid" if classifies and problem != "regression" else "identity"


def _check_steady(module: Outputs, in_a_pair: torch.Tensor, alone: torch.Tensor) -> None:
    name, weight = type(module.model).__name__, module.weight
    if not alone.isfinite().all():
        raise XaikitError(f"the model {name} predicted NaN or infinity")
    # A GPU, and half precision, round differently in batches of another size.
    is_coarse = weight.element_size() < 4 or torch.is_autocast_enabled(weight.device.type)
    rounding = 0.1 if is_coarse else 1e-3 if weight.is_cpu else 2e-2
    if (in_a_pair - alone).abs().max() > rounding * alone.abs().max().clamp(min=0.01):
        raise XaikitError(
            f"the model {name} gave two answers for one image; if it has dropout or batch norm,"
            " call eval() before you trace or export it"
        )
