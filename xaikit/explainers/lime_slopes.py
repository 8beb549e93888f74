"""LIME without bins, run by the lime library."""

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from xaikit.core.interface import Case, Explanation
from xaikit.explainers.bins import bin_columns, own_share


def slopes(case: Case, samples: int, kernel_width: float | None, num_features: int | None) -> Explanation:
    known = np.ma.masked_invalid(case.background)
    mean = known.mean(axis=0).filled(0.0)
    # The library takes no gaps. A numeric one stands at the mean; a discrete one gets a code of its own.
    gap_code = np.nanmin(np.vstack([case.background, case.rows, mean]), axis=0) - 1
    stand_in = np.where(case.discrete, gap_code, mean)
    background, rows = (np.where(np.isnan(table), stand_in, table) for table in (case.background, case.rows))
    library = LimeTabularExplainer(
        background,
        mode="regression",
        categorical_features=np.flatnonzero(case.discrete),
        discretize_continuous=False,
        kernel_width=kernel_width,
    )
    values, fitted = np.zeros(rows.shape), np.zeros(len(rows))
    for row, output in enumerate(case.outputs):

        def predict(points: np.ndarray, output: int = output) -> np.ndarray:
            return case.model.evaluate(np.where(case.discrete & (points == gap_code), np.nan, points))[
                :, output
            ]

        library.random_state = np.random.RandomState(case.seed)
        found = library.explain_instance(
            rows[row], predict, num_features=num_features or rows.shape[1], num_samples=samples
        )
        # For a regression, entry 0 holds the weights negated.
        for feature, weight in found.local_exp[1]:
            values[row, feature] = weight
        fitted[row] = np.ravel(found.local_pred)[0]
        case.progress("local fits", (row + 1) / len(rows))
    outside_bin = 1 - own_share(bin_columns(case.background, case.discrete), case.rows)
    distance = np.where(case.discrete, outside_bin, (rows - library.scaler.mean_) / library.scaler.scale_)
    converted = values * distance
    return Explanation(
        values, "slope", converted, fitted - converted.sum(axis=1), f"{samples:,} samples, no bins"
    )
