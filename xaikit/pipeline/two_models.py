"""`xaikit.compare_models`: where two models' explanations of the same rows differ."""

from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.core.interface import Explanation
from xaikit.core.runs import other_seeds
from xaikit.pipeline.explain import explain

SEEDS = 4
BEYOND_NOISE = 2.0
"""A difference counts if it is this many times what another seed makes."""
NEGLIGIBLE = 0.02
"""And if it is over this share of the largest importance."""


@dataclass(frozen=True, repr=False, eq=False)
class ModelDifference:
    """Both tables give the mean `difference`, the `noise` between seeds, and whether it `differs`."""

    features: pd.DataFrame
    """A line for each feature, the most different first, with its importance to each model."""
    rows: pd.DataFrame
    """A line for each row, by your own index."""

    def __repr__(self) -> str:
        if not (names := self.features.feature[self.features.differs].tolist()):
            return "The two models' explanations differ on no feature by more than the explainer's own noise."
        return (
            f"The two models' explanations differ, beyond the explainer's own noise, on {listed(names)}; "
            f"and on {self.rows.differs.sum():,} of {len(self.rows):,} rows."
        )


def compare_models(first: Any, second: Any, rows: Any, *, seed: int = 0, **options: Any) -> ModelDifference:
    """Find where two models' explanations differ by more than the explainer differs from itself.

    Parameters
    ----------
    first, second
        Two fitted models, functions or model files that take the same columns.
    rows
        The rows of a table to explain. Both models are asked about the class that `first` is.
    seed
        An explainer that samples is run under four seeds that follow from this one.
    **options
        Any others of `xaikit.explain`, such as `background`, `explainer`, `groups` and `output`.

    Returns
    -------
    ModelDifference
        With the DataFrames `features` and `rows`.

    Examples
    --------
    >>> xaikit.compare_models(old, new, X_test[:100], background=X_train[:100]).features
    """
    seeds = other_seeds(seed, SEEDS)
    shown = explain(first, rows, seed=seeds[0], **options)
    a = [shown.comparable] * SEEDS
    if not shown.deterministic:
        a[1:] = [explain(first, rows, seed=other, **options).comparable for other in seeds[1:]]
    again = _like(shown, second, rows, seeds[0], options)
    b = (
        [again[0]] * SEEDS
        if again[1]
        else [again[0], *(_like(shown, second, rows, s, options)[0] for s in seeds[1:])]
    )
    # Never under the same seed, whose noise would cancel here but not in the yardstick below.
    difference = np.mean([np.abs(a[i] - b[j]) for i, j in permutations(range(SEEDS), 2)], axis=0)
    noise = np.mean([np.abs(x - y) for runs in (a, b) for x, y in combinations(runs, 2)], axis=0)
    sizes = [np.abs(np.mean(runs, axis=0)) for runs in (a, b)]

    def table(axis: int) -> pd.DataFrame:
        own, chance = difference.mean(axis=axis), noise.mean(axis=axis)
        least = NEGLIGIBLE * max(size.mean(axis=axis).max() for size in sizes)
        return pd.DataFrame(
            {"difference": own, "noise": chance, "differs": own > np.maximum(BEYOND_NOISE * chance, least)}
        )

    importances = {"first": sizes[0].mean(axis=0), "second": sizes[1].mean(axis=0)}
    features = pd.concat([pd.DataFrame({"feature": shown.features, **importances}), table(0)], axis=1)
    by_row = table(1)
    by_row.insert(0, "row", shown.to_frame()["row"].to_numpy()[:: len(shown.features)])
    return ModelDifference(features.sort_values("difference", ascending=False, ignore_index=True), by_row)


def _like(
    shown: Explanation, model: Any, rows: Any, seed: int, options: dict[str, Any]
) -> tuple[np.ndarray, bool]:
    """The model's values for the classes that `shown` explains, and whether they are deterministic."""
    labels = np.full(len(shown.values), None) if shown.explained_class is None else shown.explained_class
    values = np.empty(shown.values.shape)
    for label in pd.unique(labels):
        explanation = explain(model, rows, seed=seed, **options | {"explained_class": label})
        if (explanation.features, explanation.scale) != (shown.features, shown.scale):
            raise XaikitError("the two models must take the same columns, and give the same kind of output")
        values[labels == label] = explanation.comparable[labels == label]
    return values, explanation.deterministic
