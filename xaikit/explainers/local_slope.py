"""Local slopes: a linear fit to the model on rows near the row."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.explainers.neighbourhood import RADIUS, Neighbourhood

SAMPLES, SAMPLES_PER_FEATURE, MOST_SAMPLES = 1000, 10, 100_000


@dataclass(frozen=True)
class LocalSlope:
    """Each value is how far the output moves when that number rises by one standard deviation.

    For a category or a gap, it is what the output loses when a background value takes its place. It needs
    no gradients, so it takes forests too. It answers the question of sensitivity.

        xaikit.explain(model, rows, explainer="local-slope", background=X_train[:100])
    """

    samples: int | None = None
    """The number of nearby rows for each: by default 1,000, or ten for each feature."""
    radius: float = RADIUS
    """How far they lie, in the background's standard deviations."""

    traits: ClassVar = Traits(cacheable=True, strict=True)

    def __post_init__(self) -> None:
        if self.radius <= 0 or not 2 <= (SAMPLES if self.samples is None else self.samples) <= MOST_SAMPLES:
            raise XaikitError(f"local-slope needs a positive radius, and 2 to {MOST_SAMPLES:,} samples")

    def explain(self, case: Case) -> Explanation:
        samples = self.samples or max(SAMPLES, SAMPLES_PER_FEATURE * len(case.features))
        neighbourhood = Neighbourhood.of(case)
        slopes = neighbourhood.fit(samples, [case.seed], self.radius)
        converted = np.where(neighbourhood.swapped, slopes, slopes * neighbourhood.offsets)
        return Explanation(slopes, "slope", converted, method=f"a linear fit on {samples:,} nearby rows")
