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
        """A point for each line of flags that say which features are kept.

        `coalitions` is (points, features) for all rows alike, or (rows, points, features).
        """
        changes = np.diff(coalitions.astype(bool).reshape(-1, *coalitions.shape[-2:]), axis=1, prepend=False)
        row, point, feature = changes.nonzero()
        counts = changes.sum(axis=2)
        stops = counts.max(axis=0).cumsum()
        # A row that needs fewer steps than another spends the rest on a feature that does not exist.
        toggles = np.full((len(changes), 1, stops[-1]), changes.shape[2], np.int32)
        steps_left = counts.cumsum().reshape(counts.shape)[row, point] - np.arange(len(row))
        toggles[row, 0, stops[point] - steps_left] = feature
        return cls(toggles, stops)

    def features(self, origins: np.ndarray) -> int:
        """How many features there are at least, given those that a model's inputs come from."""
        return int(max(origins.max(), self.toggles.max(initial=0))) + 1
