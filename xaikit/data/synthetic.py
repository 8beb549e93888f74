"""Tables from a known law, on which the true answer to each question has a closed form."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.data.tables.table import MIN_ROWS, Table

MOST_FEATURES = 14
"""The truth about evidence takes every subset of the features."""
MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Law:
    """y = weights · x + interaction × x1 × x2, on standard normal features with one common correlation.

    Call it on rows to use it as a model.
    """

    weights: tuple[float, ...]
    interaction: float
    correlation: float

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"x{place + 1}" for place in range(len(self.weights)))

    def __call__(self, rows: Any) -> np.ndarray:
        x = np.asarray(rows, dtype=float)
        return x @ self.weights + self.interaction * x[..., 0] * x[..., 1]

    def slopes(self, rows: np.ndarray) -> np.ndarray:
        slopes = np.tile(self.weights, (len(rows), 1))
        slopes[:, :2] += self.interaction * rows[:, [1, 0]]
        return slopes

    def shapley_values(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        """With removed features taken from the background rows."""
        mean, product = background.mean(axis=0), (background[:, 0] * background[:, 1]).mean()
        values, alone = (rows - mean) * self.weights, rows[:, :2] * mean[[1, 0]]
        values[:, :2] += (
            self.interaction / 2 * (alone - alone[:, ::-1] + rows[:, :1] * rows[:, 1:2] - product)
        )
        return values

    def expected(self, rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """(rows, coalitions): the mean of y given the kept features, for `kept` as a game takes it."""
        count = kept.sum(axis=2, keepdims=True)
        pull = self.correlation / (1 + (count - 1) * self.correlation)
        means = np.where(kept, rows[:, None], pull * (kept * rows[:, None]).sum(axis=2, keepdims=True))
        covariance = self.correlation * (1 - count * pull)[..., 0] * ~kept[..., :2].any(axis=2)
        return self(means) + self.interaction * covariance


def synthetic_table(
    data_dir: Path | None = None,
    *,
    correlation: float = 0.5,
    interaction: float = 1.0,
    noise: float = 0.1,
    features: int = 6,
    rows: int = 2000,
    seed: int = 0,
) -> Table:
    """Generate a table on which a comparison also scores each answer against the truth.

    The weights alternate in sign and fall from 1. The last third of the features have none, so they matter
    only through their correlation with the others.

    Parameters
    ----------
    data_dir
        Unused; every data set's function takes it.
    correlation
        Between every two features, from 0 to 0.99.
    interaction
        The weight of x1 × x2.
    noise
        The standard deviation of the noise in y, as a share of the law's own.
    features, rows
        The table's size, with 2 to 14 features.
    seed
        One seed gives one table.

    Returns
    -------
    Table
        A regression, with its `law`.

    Examples
    --------
    >>> xaikit.compare("mlp", dataset=xaikit.synthetic_table(correlation=0.8)).checks
    """
    options: dict[str, tuple[Any, Any, float, float]] = {
        "correlation": (correlation, Real, 0, 0.99),
        "interaction": (interaction, Real, -100, 100),
        "noise": (noise, Real, 0, 100),
        "features": (features, Integral, 2, MOST_FEATURES),
        "rows": (rows, Integral, MIN_ROWS, MOST_ROWS),
        "seed": (seed, Integral, 0, 2**32 - 1),
    }
    for option, (value, kind, low, high) in options.items():
        if not (isinstance(value, kind) and low <= value <= high):
            number = "a whole number" if kind is Integral else "a number"
            raise XaikitError(f"{option} must be {number} from {low:,} to {high:,}, not {value!r}")
    places, used = np.arange(features), features - features // 3
    weights = np.where(places < used, (-1.0) ** places * (1 - places / used), 0.0)
    law, rng = (
        Law(tuple(weights.tolist()), float(interaction), float(correlation)),
        np.random.default_rng(seed),
    )
    x = np.sqrt(correlation) * rng.normal(size=(rows, 1)) + np.sqrt(1 - correlation) * rng.normal(
        size=(rows, features)
    )
    y = law(x) + noise * law(x).std() * rng.normal(size=rows)
    usual = synthetic_table.__kwdefaults__ or {}
    changed = [f":{option}={value}" for option, (value, *_) in options.items() if value != usual[option]]
    frame = pd.DataFrame(x, columns=law.names).assign(y=y)
    return replace(Table.of(frame, "y", name="synthetic" + "".join(changed), task="regression"), law=law)
