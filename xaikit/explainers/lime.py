"""LIME (Ribeiro, Singh and Guestrin, 2016) on tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.core.threads import in_threads, one_blas_thread, slices
from xaikit.explainers.bins import Bins, bin_columns, own_share
from xaikit.explainers.ridge import Fit, ridge_of_flags, weighted_ridge

MOST_SAMPLES = 1_000_000
COUNTED_FEATURES = 200  # from here on, counting bits saves more than loading its kernel costs
THREADED_FEATURES = 20  # below this, a fit is over before a thread has started


@dataclass(frozen=True)
class Lime:
    """Each value is the weight of "this feature stays in the row's bin" in a local linear fit.

    The values are those of the lime library, seeded anew for each row and asked for every feature.
    The base is the local fit's mean over the background's bins, so with the contributions it adds up to
    the fit's own prediction. Its random neighbourhood does not depend on the row, so here the model is
    called on it only once.

        xaikit.explain(model, rows, explainer="lime:samples=20000", background=X_train)
    """

    samples: int = 5000
    kernel_width: float | None = None
    """By default 0.75 × √features."""
    num_features: int | None = None
    """Let the library choose this many features; the others get 0."""
    discretize: bool = True
    """If false, numbers are drawn from a normal curve, and the values are slopes per standard deviation."""
    calls: int | None = None
    """On images, the model calls for each, which lime, shap and ge share."""

    traits: ClassVar = Traits(cacheable=True, strict=True)

    def __post_init__(self) -> None:
        if self.samples > MOST_SAMPLES:
            raise XaikitError(f"lime takes at most {MOST_SAMPLES:,} samples")
        if self.samples < 2 or any(x is not None and x <= 0 for x in (self.kernel_width, self.num_features)):
            raise XaikitError(
                "lime needs samples of at least 2, and a positive kernel_width and num_features"
            )

    def closeness(self, features: int) -> float:
        """The factor by which a sample's weight shrinks for each feature outside the row's bin."""
        return float(np.exp(-0.5 / self._width(features) ** 2))

    def _width(self, features: int) -> float:
        return self.kernel_width or 0.75 * np.sqrt(features)

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.lime import ImageLime

        if self.num_features is not None or not self.discretize:
            raise XaikitError("lime's num_features and discretize are for tables, not images")
        return ImageLime(self.samples, self.kernel_width, self.calls)

    def rungs(self, case: Case) -> list[np.ndarray | None] | None:
        """The ladder starts from LIME with its bins and all features."""
        from xaikit.explainers.lime_ladder import rungs

        is_plain = self.discretize and self.num_features is None
        return case.remember(rungs, case, self.closeness(len(case.features))) if is_plain else None

    def explain(self, case: Case) -> Explanation:
        return self.prepare(case)(case)

    def prepare(self, case: Case) -> Callable[[Case], Explanation]:
        """`explain`, for cases that differ from this one only in their rows."""
        features = len(case.features)
        fit: Fit = ridge_of_flags if self.discretize and features >= COUNTED_FEATURES else weighted_ridge
        if self.num_features is not None:
            fit = selecting_fit(self.num_features, case.seed)
        if not self.discretize:
            from xaikit.explainers.lime_slopes import Slopes

            return Slopes(case, self.samples, self._width(features), fit)
        columns = bin_columns(case.background, case.discrete)
        sample_bins, points = _neighbourhood(columns, self.samples, case.seed)
        answers = case.model(np.vstack([points[:1], points])).T.copy()
        return partial(self._local_fits, fit, columns, sample_bins, answers)

    def _local_fits(
        self, fit: Fit, columns: list[Bins], sample_bins: np.ndarray, answers: np.ndarray, case: Case
    ) -> Explanation:
        features, own_answers = len(case.features), case.model(case.rows)
        row_bins = np.column_stack([bins.locate(case.rows[:, j]) for j, bins in enumerate(columns)])
        weight_by_misses = self.closeness(features) ** np.arange(features + 1)
        values, fitted = np.empty(case.rows.shape), np.empty(len(case.rows))

        def fit_rows(piece: slice) -> int:
            for row in range(piece.start, piece.stop):
                own, output = row_bins[row].astype(np.int32), case.outputs[row]
                same, targets = sample_bins == own[:, None], answers[output].copy()
                # The first sample is the row itself.
                same[:, 0], targets[0] = True, own_answers[row, output]
                weights = weight_by_misses[features - same.sum(axis=0, dtype=np.int16)]
                values[row] = fit(same, targets, weights)
                # The local model's answer for the row, in which every feature is in its own bin.
                fitted[row] = (
                    values[row].sum()
                    + (targets @ weights - values[row] @ np.einsum("fs,s->f", same, weights)) / weights.sum()
                )
            return piece.stop

        is_large = features >= THREADED_FEATURES and len(values) > 10
        jobs = case.jobs if is_large and self.num_features is None else 1
        with one_blas_thread():
            for done in in_threads(fit_rows, slices(len(values), 10), jobs):
                case.progress("local fits", done / len(values))
        converted = values * (1 - own_share(columns, case.rows))
        method = f"{self.samples:,} samples, quartile bins"
        return Explanation(values, "bin weight", converted, fitted - converted.sum(axis=1), method)


def _neighbourhood(columns: list[Bins], samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Bins as (features, samples), and all points but the first, drawn in the library's own order."""
    random = np.random.RandomState(seed)
    drawn = np.array([random.choice(len(bins.share), samples, p=bins.share) for bins in columns], np.int32)
    points = np.empty((len(columns), samples - 1))
    for j, bins in enumerate(columns):
        wide, at = bins.has_width(drawn[j, 1:]), np.zeros(samples - 1)
        at[wide] = random.uniform(size=wide.sum())
        points[j] = bins.quantile(drawn[j, 1:], at)
    return drawn, points.T


def selecting_fit(count: int, seed: int) -> Fit:
    from lime.lime_base import LimeBase

    selector = LimeBase(kernel_fn=None, random_state=seed)

    def fit(same: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        chosen = selector.feature_selection(same.T.astype(float), targets, weights, count, "auto")
        values = np.zeros(len(same))
        values[chosen] = weighted_ridge(same[chosen], targets, weights)
        return values

    return fit
