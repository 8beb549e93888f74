"""A black box in a form that has gradients."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import torch

from xaikit.core.errors import XaikitError
from xaikit.models.torch_module import Outputs, blaming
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
