"""LIME without bins. As with bins, its neighbourhood does not depend on the row."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from xaikit.core.interface import Case, Explanation
from xaikit.core.threads import one_blas_thread
from xaikit.explainers.bins import bin_columns, own_share
from xaikit.explainers.ridge import Fit


class Slopes:
    """Draws what the lime library draws, in its order, and asks the model about that once.

    The library takes no gaps. Here a numeric one stands at the mean, and a discrete one is a value.
    """

    def __init__(self, case: Case, samples: int, width: float, fit: Fit) -> None:
        self.width, self.fit, self.discrete = width, fit, np.flatnonzero(case.discrete)
        self.fill = np.where(
            case.discrete, -np.inf, np.ma.masked_invalid(case.background).mean(axis=0).filled(0)
        )
        background = self._filled(case.background)
        scaler = StandardScaler().fit(np.where(case.discrete, 0, background))
        self.mean, self.scale = scaler.mean_, scaler.scale_
        random = np.random.RandomState(case.seed)
        points = random.normal(size=(samples, len(self.mean))) * self.scale + self.mean
        for j in self.discrete:
            levels, counts = np.unique(background[:, j], return_counts=True)
            points[:, j] = random.choice(levels, samples, p=counts / counts.sum())
        self.scaled = np.ascontiguousarray(((points - self.mean) / self.scale).T)
        self.levels = self.scaled[self.discrete]
        self.answers = case.model(_with_gaps(points)).T.copy()
        self.columns = bin_columns(case.background, case.discrete)

    def __call__(self, case: Case) -> Explanation:
        rows, inputs = self._filled(case.rows), self.scaled.copy()
        own_answers, offsets = case.model(_with_gaps(rows)), (rows - self.mean) / self.scale
        offsets[:, self.discrete] = 1
        values, fitted = np.empty(rows.shape), np.empty(len(rows))
        with one_blas_thread():
            for row, output in enumerate(case.outputs):
                inputs[self.discrete] = self.levels == rows[row, self.discrete, None]
                targets, own = self.answers[output].copy(), offsets[row]
                # The first sample is the row itself.
                inputs[:, 0], targets[0] = own, own_answers[row, output]
                distances = np.einsum("fs,fs->s", inputs, inputs) - 2 * own @ inputs + own @ own
                distances[0] = 0
                weights = np.exp(-0.5 * distances.clip(0) / self.width**2)
                values[row] = self.fit(inputs, targets, weights)
                fitted[row] = values[row] @ own + (targets - values[row] @ inputs) @ weights / weights.sum()
                case.progress("local fits", (row + 1) / len(rows))
        converted = values * np.where(case.discrete, 1 - own_share(self.columns, case.rows), offsets)
        method = f"{inputs.shape[1]:,} samples, no bins"
        return Explanation(values, "slope", converted, fitted - converted.sum(axis=1), method)

    def _filled(self, table: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(table), self.fill, table)


def _with_gaps(table: np.ndarray) -> np.ndarray:
    return np.where(table == -np.inf, np.nan, table)
