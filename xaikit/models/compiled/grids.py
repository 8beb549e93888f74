"""Finding a layer whose output is a grid over the image, in a convolutional network or a transformer."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.models.torch_module import Outputs

MOST_PREFIX_TOKENS = 9

Restore = Callable[[torch.Tensor], torch.Tensor]


def last_grid(module: Outputs, image: np.ndarray) -> str:
    """The name of the last layer to give a grid whose cells the output depends on.

    A vision transformer's head reads only the class token, so there it is the norm before the last attention.
    """
    seen: dict[str, list[Any]] = defaultdict(list)
    with ExitStack() as hooks, torch.enable_grad():
        for name, layer in module.model.named_modules():
            if name and not isinstance(layer, nn.Dropout | nn.Identity | nn.Softmax):
                hooks.enter_context(
                    layer.register_forward_hook(lambda _, __, out, n=name: seen[n].append(out))
                )
        output = module(module.tensor(image).requires_grad_()).max()
    for name, (found, *again) in reversed(seen.items()):
        if again or not isinstance(found, torch.Tensor) or not found.requires_grad:
            continue
        is_tokens = found.ndim == 3 and not isinstance(module.model.get_submodule(name), nn.LayerNorm)
        if is_tokens or _to_grid(found, image.shape) is None:
            continue
        # A saturated output has no gradient at all, which says nothing against the layer.
        (gradient,) = torch.autograd.grad(output, found, retain_graph=True, allow_unused=True)
        if gradient is not None and (gradient[:, -1].any() or found.ndim == 4 or not gradient.any()):
            return name
    raise XaikitError("gradcam found no layer with a grid of cells; name one, as in gradcam:layer=features.4")


@contextmanager
def as_grid(module: Outputs, name: str, shape: Sequence[int]) -> Iterator[nn.Module]:
    """A layer through which the named layer's output passes as (images, channels, rows, columns).

    Gradients start there. `shape` is that of the batch of images.
    """
    layers, tap = dict(module.model.named_modules()), nn.Identity()
    if name not in layers:
        raise unknown_name("layer", name, filter(None, layers))

    def reroute(_: nn.Module, __: Any, found: Any) -> torch.Tensor:
        view = _to_grid(found, shape) if isinstance(found, torch.Tensor) else None
        if view is None:
            raise XaikitError(f"the layer {name!r} gives no grid of cells")
        grid, restore = view
        # The copy keeps a later in-place ReLU from changing what Captum has recorded.
        return restore(tap(grid.detach().requires_grad_())).clone()

    with layers[name].register_forward_hook(reroute):
        yield tap


def _to_grid(found: torch.Tensor, shape: Sequence[int]) -> tuple[torch.Tensor, Restore] | None:
    """The tensor with channels first, and the way back; None if its shape does not follow the image's."""
    count, _, height, width = shape
    if found.shape[:1] != (count,):
        return None

    def fits(rows: int, columns: int) -> bool:
        return rows * columns > 1 and abs(rows * width - columns * height) <= max(height, width) * 1.5

    if found.ndim == 4 and fits(*found.shape[2:]):
        return found, lambda grid: grid
    if found.ndim == 4 and found.shape[3] > 1 and fits(*found.shape[1:3]):
        return found.permute(0, 3, 1, 2), lambda grid: grid.permute(0, 2, 3, 1)
    if found.ndim == 3:
        rows = max(math.isqrt(found.shape[1] * height // width), 1)
        columns = round(rows * width / height)
        prefix = found.shape[1] - rows * columns
        if 0 <= prefix <= MOST_PREFIX_TOKENS and rows * columns > 1:
            grid = found[:, prefix:].mT.unflatten(2, (rows, columns))
            return grid, lambda grid: torch.cat([found[:, :prefix], grid.flatten(2).mT], dim=1)
    return None
