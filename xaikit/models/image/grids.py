"""Finding a grid of cells over the image, in a convolutional network or a transformer, with its gradient."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.models.image.watching import Watching

MOST_PREFIX_TOKENS = 9


@dataclass(frozen=True)
class Activation:
    name: str
    tensor: torch.Tensor
    is_normalised: bool = False


def has_layers(model: nn.Module) -> bool:
    """TorchScript and exported models run as one graph, which calls no layer's hooks."""
    return not isinstance(model, torch.jit.ScriptModule | torch.fx.GraphModule)


@contextmanager
def recording(model: nn.Module, layer: str | None) -> Iterator[list[Activation]]:
    """The activations of a pass, in order: those of one layer, or else all that might be the last grid."""
    seen: list[Activation] = []

    def of_operation(name: str, _: Any, result: Any) -> None:
        result = result[0] if isinstance(result, tuple) else result
        if isinstance(result, torch.Tensor) and result.ndim > 2 and not name.startswith(("view", "detach")):
            seen.append(Activation(f"{name} (operation {len(seen) + 1})", result, "layer_norm" in name))

    def of_any_layer(name: str, module: nn.Module, _: Any, result: Any) -> None:
        if isinstance(result, torch.Tensor):
            seen.append(
                Activation(name, result, type(module).__name__.endswith(("LayerNorm", "RmsNorm", "RMSNorm")))
            )

    def of_the_layer(_: nn.Module, __: Any, result: Any) -> torch.Tensor:
        if not isinstance(result, torch.Tensor):
            raise XaikitError(f"the layer {layer!r} gives no grid of cells")
        # Gradients start here. The copy keeps a later in-place ReLU from changing what was recorded.
        seen.append(Activation(str(layer), result.detach().requires_grad_()))
        return seen[-1].tensor.clone()

    layers = {name: module for name, module in model.named_modules() if name}
    with ExitStack() as stack:
        if not has_layers(model):
            if layer is not None:
                raise XaikitError("a TorchScript or exported model has no named layers; leave out layer=")
            stack.enter_context(Watching(of_operation))
        elif layer is None:
            for name, module in layers.items():
                if not isinstance(module, nn.Dropout | nn.Identity | nn.Softmax):
                    stack.enter_context(module.register_forward_hook(partial(of_any_layer, name)))
        elif layer in layers:
            stack.enter_context(layers[layer].register_forward_hook(of_the_layer))
        else:
            raise unknown_name("layer", layer, layers)
        yield seen


def last_grid(
    seen: Sequence[Activation], output: torch.Tensor, shape: Sequence[int]
) -> tuple[str, torch.Tensor, torch.Tensor] | None:
    """The last grid whose cells the output depends on: its name, its activations and their gradient.

    A vision transformer's head reads only the class token, so there it is the norm before the last attention.
    `shape` is that of the batch that the model was given.
    """
    calls = Counter(one.name for one in seen)
    # Between a transformer's norms lie attention's scores, which are square but no grid over the image.
    norms = [place for place, one in enumerate(seen) if one.is_normalised and one.tensor.ndim == 3]
    for place, one in reversed(list(enumerate(seen))):
        is_wanted = not norms or one.is_normalised or (place > norms[-1] and one.tensor.ndim == 4)
        if calls[one.name] > 1 or not (is_wanted and one.tensor.requires_grad):
            continue
        if (cells := _as_grid(one.tensor, shape)) is None:
            continue
        (gradient,) = torch.autograd.grad(output, one.tensor, retain_graph=True, allow_unused=True)
        if gradient is None or (slopes := _as_grid(gradient, shape)) is None:
            continue
        # Passed over are tokens of which only the class token has a gradient.
        if len(seen) == 1 or one.tensor.ndim == 4 or slopes.any() or not gradient.any():
            return one.name, cells.detach(), slopes
    return None


def _as_grid(tensor: torch.Tensor, shape: Sequence[int]) -> torch.Tensor | None:
    """(images, channels, rows, columns); None if the tensor's shape does not follow the image's."""
    count, _, height, width = shape
    if tensor.shape[:1] != (count,):
        return None

    def fits(rows: int, columns: int) -> bool:
        return rows * columns > 1 and abs(rows * width - columns * height) <= max(height, width) * 1.5

    if tensor.ndim == 4 and fits(*tensor.shape[2:]):
        return tensor
    if tensor.ndim == 4 and tensor.shape[3] > 1 and fits(*tensor.shape[1:3]):
        return tensor.permute(0, 3, 1, 2)
    if tensor.ndim == 3:
        rows = max(math.isqrt(tensor.shape[1] * height // width), 1)
        columns = round(rows * width / height)
        prefix = tensor.shape[1] - rows * columns
        if 0 <= prefix <= MOST_PREFIX_TOKENS and rows * columns > 1:
            return tensor[:, prefix:].mT.unflatten(2, (rows, columns))
    return None
