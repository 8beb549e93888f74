"""The one route to a model, shared by every explainer and metric."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from xaikit.core.errors import XaikitError, describe
from xaikit.core.threads import slices
from xaikit.models.routes import Route

BATCH_CELLS = 1 << 20
CACHED_BATCHES = 16
CACHED_CELLS = 1 << 22
ROUNDING = 1e-10
"""How far a compiled form may be from the model, as a share of its largest output."""


class Structure(Protocol):
    """A model's insides, in a form that a compiled kernel can run far faster than its library."""

    def walk(self, kept: np.ndarray, removed: np.ndarray, route: Route, outputs: np.ndarray) -> np.ndarray:
        """See `xaikit.models.walks.walk`."""
        ...


@dataclass(frozen=True)
class BlackBox:
    name: str
    function: Callable[[np.ndarray], Any]
    """From a batch to (batch, outputs): a probability for each class, or the one predicted value."""
    classes: tuple[Any, ...] = ()
    """The label of each output; empty for a regression."""
    source: Any = None
    """The model itself, for explainers that look inside it."""
    structure: Structure | None = None
    reads: tuple[int, ...] | None = None
    """If set, `function` is given only these features, so the others cannot change the output."""
    notes: tuple[str, ...] = ()
    """What was assumed about a user's model, for the summary."""
    batch_cells: int = BATCH_CELLS
    _cache: OrderedDict[bytes, np.ndarray] = field(default_factory=OrderedDict, init=False, repr=False)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """The outputs for a batch, remembered in case another explainer asks for the same one."""
        if batch.size > CACHED_CELLS:
            return self.evaluate(batch)
        key = hashlib.sha256(batch.tobytes()).digest() + f"{batch.shape}{batch.dtype}".encode()
        if key not in self._cache:
            self._cache[key] = self.evaluate(batch)
            if len(self._cache) > CACHED_BATCHES:
                self._cache.popitem(last=False)
        self._cache.move_to_end(key)
        return self._cache[key].copy()

    def evaluate(self, batch: np.ndarray) -> np.ndarray:
        """The outputs for a batch that will not come again, computed in pieces of bounded size."""
        if self.reads is not None:
            batch = batch[:, self.reads]
        pieces = slices(len(batch), self.batch_cells * len(batch) // max(batch.size, 1))
        try:
            answers = [np.asarray(self.function(batch[piece]), dtype=float) for piece in pieces]
            outputs = np.concatenate(answers).reshape(len(batch), max(len(self.classes), 1))
        except Exception as error:
            raise XaikitError(f"the model {self.name} failed to predict: {describe(error)}") from error
        if not np.isfinite(outputs).all():
            raise XaikitError(f"the model {self.name} predicted NaN or infinity")
        return outputs

    def predict(self, batch: np.ndarray) -> np.ndarray:
        """The most probable label, or the value, for each row."""
        outputs = self(batch)
        return np.asarray(self.classes)[outputs.argmax(axis=1)] if self.classes else outputs[:, 0]
