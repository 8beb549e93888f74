"""A black box in a form that has gradients."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from xaikit.core.errors import XaikitError
from xaikit.core.threads import slices
from xaikit.models.image.outputs import ImageOutputs
from xaikit.models.torch_module import Outputs, as_array, blaming, frozen
from xaikit.tenet.hardware import repeatable_convolutions

LIKELIEST = -1
"""In `Case.outputs`, for an explainer that `finds_the_class` in its own pass, which spares one before it."""
TABLE_VALUES_AT_ONCE = 1 << 17
GPU_TABLE_VALUES_AT_ONCE = 1 << 21
RECURRENT_LAYERS = {"RNN", "GRU", "LSTM"}


@dataclass(frozen=True)
class Differentiable:
    """The inputs of `module` are the case's own, except that a stock model encodes a table first.

    On a table, gradients are those of the explained output. On images they are those of the class's
    logit, as is usual there: a confident network's probability is 1 to the last digit, and has none.
    """

    module: Outputs
    rows: np.ndarray
    background: np.ndarray
    per_unit: np.ndarray | float = 1.0
    """How far each input moves when its feature moves by one."""
    to_features: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Adds up the values of the inputs that come from one feature."""
    width: int | None = None
    """How many of the module's outputs are the black box's, if not all."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "module", self.module.in_full_precision())

    @property
    def on_images(self) -> bool:
        return isinstance(self.module, ImageOutputs)

    def each(self, inputs: torch.Tensor, outputs: np.ndarray) -> torch.Tensor:
        """Each input's explained number.

        `outputs` repeats if there are more inputs, as Captum stacks the rows again for each step. Where it
        holds `LIKELIEST`, the classes that the pass finds are written into it.
        """
        numbers = self._numbers(inputs)
        if outputs[0] == LIKELIEST:
            outputs[:] = numbers[: len(outputs)].argmax(dim=1).cpu().numpy()
        return self._chosen(numbers, np.resize(outputs, len(inputs)))

    def total(self, inputs: torch.Tensor, outputs: np.ndarray) -> torch.Tensor:
        """The sum of `each`, whose gradient holds every input's own."""
        return self.each(inputs, outputs).sum().reshape(1)

    def explained(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """`each` without gradients, but in their precision. One row may serve all the outputs."""
        with self.taking_gradients():
            parts = slices(len(rows), self.batch_size)
            numbers = torch.cat([self._numbers(self.module.tensor(rows[part])).detach() for part in parts])
        return as_array(self._chosen(numbers.expand(len(outputs), -1), outputs))

    def _numbers(self, inputs: torch.Tensor) -> torch.Tensor:
        module = self.module
        numbers = module.scores(inputs) if self.on_images else module(inputs)
        if self.on_images and module.link == "logistic":
            numbers = torch.cat([-numbers, numbers], dim=1)
        if not numbers.isfinite().all():
            raise XaikitError(f"the model {type(module.model).__name__} predicted NaN or infinity")
        return numbers[:, : self.width]

    def _chosen(self, numbers: torch.Tensor, outputs: np.ndarray) -> torch.Tensor:
        columns = torch.tensor(outputs, device=numbers.device)[:, None]
        chosen = numbers.gather(1, columns)[:, 0]
        if self.on_images and self.module.link == "identity" and numbers.shape[1] > 1:
            # Probabilities with no one logit behind them, such as an ensemble's, give their log-odds.
            least, others = torch.finfo(numbers.dtype).tiny, numbers.scatter(1, columns, 0).sum(dim=1)
            return chosen.clamp(min=least).log() - others.clamp(min=least).log()
        return chosen

    @contextmanager
    def taking_gradients(self) -> Iterator[None]:
        """Gradients come in full precision and the same on each run, and a failure names the model."""
        model, device = self.module.model, self.module.weight.device
        with ExitStack() as stack:
            stack.enter_context(blaming(model, "give gradients"))
            stack.enter_context(torch.enable_grad())
            stack.enter_context(frozen(model))
            stack.enter_context(torch.autocast(device.type, enabled=False))
            if device.type == "cuda":
                # cuDNN gives a recurrent layer's gradients only in training mode.
                stack.enter_context(repeatable_convolutions(cudnn=not _is_recurrent(model)))
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # the fused kernels add in no fixed order
            yield

    @property
    def batch_size(self) -> int:
        values = self.rows[0].size
        if isinstance(self.module, ImageOutputs):
            return self.module.batch_size(values, gradients=True)
        return max(
            (GPU_TABLE_VALUES_AT_ONCE if self.module.weight.is_cuda else TABLE_VALUES_AT_ONCE) // values, 1
        )


def _is_recurrent(model: nn.Module) -> bool:
    if isinstance(model, torch.fx.GraphModule):
        return any(
            name.lower() in str(node.target) for node in model.graph.nodes for name in RECURRENT_LAYERS
        )
    if isinstance(model, torch.jit.ScriptModule):
        return any(layer.original_name in RECURRENT_LAYERS for layer in model.modules())
    return any(isinstance(layer, nn.RNNBase) for layer in model.modules())
