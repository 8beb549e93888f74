"""Rows near a row of a table, and the slopes that fit the model's output on them."""

from dataclasses import dataclass

import numpy as np

from xaikit.core.interface import Case, Explanation
from xaikit.core.threads import one_blas_thread
from xaikit.imputers.marginal import game_of
from xaikit.imputers.walks import in_pieces
from xaikit.models.groups import feature_of_columns, grouping_of, ungrouped
from xaikit.models.walks import explained_outputs

RADIUS = 0.25
"""How far a number moves, in standard deviations."""
SWAP_CHANCE = 0.1
"""A category or a gap cannot move a little, so it takes a background row's value this often."""
WIDENINGS = (1, 3, 9)
"""A forest is flat around many rows. The radius then grows until the output moves."""
LEAST_MOVED = 0.05
NEAR_THE_MEAN = 0.05
"""A contribution says nothing of the slope within about this many standard deviations of the mean."""


@dataclass(frozen=True)
class Neighbourhood:
    """A number's slope is per standard deviation. A category's is what the output loses if it is swapped."""

    case: Case
    steps: np.ndarray
    """For each column, how far it moves when its feature moves by one standard deviation."""
    offsets: np.ndarray
    """(rows, features): how far each number lies from the background's mean, in standard deviations."""
    swapped: np.ndarray
    """(rows, features): whether the feature is swapped, and not moved."""

    @classmethod
    def of(cls, case: Case) -> "Neighbourhood":
        columns, grouping = ungrouped(case), grouping_of(case)
        member = np.eye(len(case.features))[feature_of_columns(case)]
        known, met = (np.ma.masked_invalid(part) for part in (columns.background, _met(columns)))
        # A background of one row has no spread of its own.
        spread = np.where(known.std(axis=0).filled(0) > 0, known.std(axis=0), met.std(axis=0).filled(0))
        steps = spread * (1 if grouping is None else grouping.signs)
        offsets = np.nan_to_num(
            (columns.rows - known.mean(axis=0).filled(0)) / np.where(steps, steps, np.inf)
        )
        swapped = (np.isnan(columns.rows) | columns.discrete) @ member > 0
        return cls(case, steps, offsets @ member / member.sum(axis=0), swapped)

    @property
    def spreads(self) -> np.ndarray:
        """(rows, features): the standard deviation of each feature's move."""
        return np.where(self.swapped, np.sqrt(SWAP_CHANCE * (1 - SWAP_CHANCE)), RADIUS)

    def fit(self, samples: int, seed: list[int], radius: float = RADIUS) -> np.ndarray:
        """(rows, features): least-squares slopes on `samples` nearby rows for each."""
        columns, feature_of = ungrouped(self.case), feature_of_columns(self.case)
        limits = np.fmin.reduce(met := _met(columns)), np.fmax.reduce(met)
        rng, features = np.random.default_rng(seed), len(self.case.features)
        moves, chances = rng.normal(size=(samples, features)), rng.random((samples, features))
        donors = columns.background[
            rng.integers(len(columns.background), size=(samples, features))[:, feature_of],
            np.arange(len(feature_of)),
        ]
        member = np.eye(features)[feature_of] / np.bincount(feature_of)
        per_step = 1 / np.where(self.steps, self.steps, np.inf)

        def nearby(row: int, widening: int) -> tuple[np.ndarray, np.ndarray]:
            own, swaps = columns.rows[row], self.swapped[row] & (chances < min(SWAP_CHANCE * widening, 0.5))
            # A model may be undefined past the values that it has met, such as below zero.
            moved = (own + (radius * widening * moves * ~self.swapped[row])[:, feature_of] * self.steps).clip(
                *limits
            )
            change = np.nan_to_num((moved - own) * per_step)
            change = change if features == len(feature_of) else change @ member
            return np.where(swaps[:, feature_of], donors, moved), change - swaps

        def of_rows(rows: np.ndarray) -> np.ndarray:
            slopes, waiting = np.zeros((len(rows), features)), np.arange(len(rows))
            for widening in WIDENINGS:
                points, changes = zip(*(nearby(row, widening) for row in rows[waiting]), strict=True)
                wanted = columns.outputs[rows[waiting]].repeat(samples)
                outputs = explained_outputs(columns.model, np.vstack(points), wanted).reshape(-1, samples)
                slopes[waiting] = list(map(_least_squares, changes, outputs))
                moved = (outputs != np.median(outputs, axis=1, keepdims=True)).mean(axis=1)
                if not len(waiting := waiting[moved < LEAST_MOVED]):
                    break
            return slopes

        with one_blas_thread():
            return in_pieces(
                of_rows, game_of(columns), self.case, samples * (1 + features // 16), "nearby rows"
            )

    def as_contributions(self, explanation: Explanation) -> np.ndarray:
        """Slopes that come without contributions count as slope × the distance from the mean."""
        values, rows = explanation.comparable, len(explanation.values)
        if explanation.contributions is not None or explanation.unit not in ("slope", "gradient"):
            return values
        is_category = self.swapped[:rows] & np.array([len(np.unique(own)) > 2 for own in _met(self.case).T])
        return np.where(is_category, values, self._per_step(explanation) * self.offsets[:rows])

    def as_slopes(self, explanation: Explanation) -> np.ndarray:
        """A contribution counts as the slope of the line from the background's mean to the row."""
        rows, contributions = len(explanation.values), self.as_contributions(explanation)
        if explanation.unit in ("slope", "gradient"):
            slopes = self._per_step(explanation)
        else:
            slopes = contributions * self.offsets[:rows] / (self.offsets[:rows] ** 2 + NEAR_THE_MEAN**2)
        return np.where(self.swapped[:rows], contributions, slopes)

    def _per_step(self, explanation: Explanation) -> np.ndarray:
        return explanation.values * self.steps if explanation.unit == "gradient" else explanation.values


def _met(case: Case) -> np.ndarray:
    return np.vstack([case.background, case.rows])


def _least_squares(changes: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    centred = changes - changes.mean(axis=0)
    gram = centred.T @ centred
    return np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), centred.T @ (outputs - outputs[0]))
