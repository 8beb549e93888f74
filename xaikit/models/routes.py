"""The order in which a walk switches features, and the points at which it asks for the output."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Route:
    toggles: np.ndarray
    """(rows or 1, pairs or 1, steps): the feature that each step switches to its kept value, or back."""
    stops: np.ndarray
    """For each point, the number of steps that lead to it. No feature is switched twice between two."""

    @classmethod
    def of(cls, toggles: np.ndarray) -> "Route":
        """With a point at the start, and after every step."""
        return cls(np.ascontiguousarray(toggles, dtype=np.int32), np.arange(toggles.shape[2] + 1))

    @classmethod
    def through(cls, coalitions: np.ndarray) -> "Route":
        """One route for all walks, with a point for each line of flags that say which features are kept."""
        changes = np.diff(coalitions.astype(bool), axis=0, prepend=False)
        return cls(changes.nonzero()[1].astype(np.int32)[None, None], changes.sum(axis=1).cumsum())

    def features(self, origins: np.ndarray) -> int:
        """How many features there are at least, given those that a model's inputs come from."""
        return int(max(origins.max(), self.toggles.max(initial=0))) + 1
