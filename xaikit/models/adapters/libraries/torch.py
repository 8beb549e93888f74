"""A torch module that takes a table as one tensor."""

from itertools import chain
from typing import Any, Literal

import numpy as np
import torch

from xaikit.models.adapters.predictor import Gives, Inputs, Predictor
from xaikit.models.black_box import SINGLE_ROUNDING
from xaikit.models.torch_module import evaluating, main_output

# The names of autograd's steps.
_RESHAPING = ("View", "Squeeze", "Unsqueeze", "Reshape", "UnsafeView", "ToCopy", "Clone", "Select", "Slice")
_BOUNDED = ("Sigmoid", "Softmax")
_LINEAR = ("Addmm", "Mm", "Mv", "LogSoftmax")


def describe(module: torch.nn.Module) -> Predictor:
    tensors = chain(module.parameters(), module.buffers())
    like = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.zeros(0))

    def forward(rows: np.ndarray) -> Any:
        # Training mode would drop inputs at random, and let batch norm learn from the explainer's rows.
        with evaluating(module):
            try:
                inputs = torch.tensor(rows, dtype=like.dtype, device=like.device)
                return module(inputs.requires_grad_(torch.is_grad_enabled()).clone())
            except (RuntimeError, IndexError):
                if rows.dtype.kind not in "iu":
                    raise
            # An embedding takes only integers.
            return module(torch.tensor(rows, dtype=torch.long, device=like.device))

    def call(rows: np.ndarray) -> Any:
        with torch.no_grad():
            return forward(rows)

    def last_step(rows: np.ndarray) -> Literal["linear", "bounded"] | None:
        try:
            with torch.enable_grad():
                step = main_output(forward(rows)).grad_fn
        except Exception:  # a module that only predicts need not support gradients
            return None
        while step is not None and step.name().startswith(_RESHAPING):
            step = step.next_functions[0][0]
        name = "" if step is None else step.name()
        return "bounded" if name.startswith(_BOUNDED) else "linear" if name.startswith(_LINEAR) else None

    gives, classes = _from_config(getattr(module, "config", None))
    return Predictor(
        module,
        getattr(module, "original_name", type(module).__name__),
        call,
        gives,
        classes,
        Inputs("tensor"),
        last_step=last_step,
        tolerance=max(SINGLE_ROUNDING, 4 * torch.finfo(like.dtype).eps),
    )


def _from_config(config: Any) -> tuple[Gives, list[Any]]:
    """A Hugging Face config may name the model's task and its labels."""
    kinds: dict[Any, Gives] = {"regression": "values", "multi_label_classification": "separate logits"}
    names = {int(place): name for place, name in (getattr(config, "id2label", None) or {}).items()}
    labels = [names[place] for place in sorted(names)]
    are_placeholders = labels == [f"LABEL_{place}" for place in range(len(labels))]
    gives = kinds.get(getattr(config, "problem_type", None), "unknown")
    return gives, [] if are_placeholders or len(labels) < 2 else labels
