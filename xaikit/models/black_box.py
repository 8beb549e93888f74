"""The one route to a model, shared by every explainer and metric."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Scale
from xaikit.core.threads import slices
from xaikit.models.routes import Route

if TYPE_CHECKING:
    from xaikit.models.adapters.invariant import Adapter

BATCH_CELLS = 1 << 20
CACHED_BATCHES = 16
CACHED_CELLS = 1 << 22
ROUNDING = 1e-10
"""How far a compiled form may be from the model, as a share of its largest output."""
SINGLE_ROUNDING = 1e-5
"""The same for a model that adds up in single precision."""


class Structure(Protocol):
    """A model's insides, in a form that a compiled kernel can run far faster than its library."""

    @property
    def tolerance(self) -> float:
        """How far it may be from the model, as a share of the largest output."""
        ...

    def on_scale(self, scale: Scale) -> "Structure":
        """This classifier, giving log-odds or raw scores in place of probabilities."""
        ...

    def walk(self, kept: np.ndarray, removed: np.ndarray, route: Route, outputs: np.ndarray) -> np.ndarray:
        """See `xaikit.models.walks.walk`."""
        ...


@dataclass(frozen=True)
class BlackBox:
    name: str
    function: Callable[[np.ndarray], Any]
    """From a batch to (batch, outputs): one for each class, on `scale`, or the one predicted value."""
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
    scale: Scale = "probability"
    """What the outputs are. A regression's is always its value."""
    scores: Callable[[np.ndarray], np.ndarray] | None = None
    """A classifier's raw scores, if it has any: one for each class, or one for the second of two."""
    decide: Callable[[np.ndarray], np.ndarray] | None = None
    """The position of each row's predicted class, if the model's own rule may not pick the likeliest."""
    adapter: "Adapter | None" = None
    """For a user's model on a table, the way to its own input and answers."""
    is_thread_safe: bool = False
    """Several threads may call `evaluate` at once. A user's own model may not allow that."""
    _cache: OrderedDict[bytes, np.ndarray] = field(default_factory=OrderedDict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.classes:
            object.__setattr__(self, "scale", "value")

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """The outputs for a batch, remembered in case another explainer asks for the same one."""
        if batch.size > CACHED_CELLS:
            return self.evaluate(batch)
        key = (
            hashlib.sha256(np.ascontiguousarray(batch).data).digest() + f"{batch.shape}{batch.dtype}".encode()
        )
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
        """The predicted label, or the value, for each row."""
        return np.asarray(self.classes)[self.predicted_outputs(batch)] if self.classes else self(batch)[:, 0]

    def predicted_outputs(self, batch: np.ndarray) -> np.ndarray:
        """For each row, the position of the class that the model's own rule picks."""
        if self.decide is None:
            return self(batch).argmax(axis=1)
        return replace(self, function=self.decide, classes=()).evaluate(batch)[:, 0].astype(np.intp)

    @property
    def walks_in_threads(self) -> bool:
        return self.is_thread_safe or self.structure is not None

    def uncompiled(self) -> "BlackBox":
        return replace(self, structure=None)
