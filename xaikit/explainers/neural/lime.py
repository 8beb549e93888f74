"""LIME on an image's regions."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.runs import run_explainer
from xaikit.explainers.ridge import weighted_ridge
from xaikit.models.image.coalitions import KERNEL_WIDTH, lime_weights
from xaikit.models.image.surrogate import Surrogate, describe_calls

UNLIMITED_SAMPLES = 100_000


@dataclass(frozen=True)
class ImageLime:
    """Each value is the weight of "this region is shown" in a linear fit, which is its contribution.

    The samples, kernel and fit are those of the lime library. Where `calls` covers every coalition
    of regions, so are the values.
    """

    samples: int = 5000
    kernel_width: float | None = None
    calls: int | None = None

    traits: ClassVar = Traits(("image",), shares_noise=False, check_rows=2, cacheable=True, strict=True)

    def rungs(self, case: Case) -> list[np.ndarray | None]:
        """A region is either shown or hidden behind one colour, so units, bins and background add nothing."""
        unlimited = run_explainer(replace(self, samples=UNLIMITED_SAMPLES), case).values
        return [unlimited, unlimited, None, None]

    def explain(self, case: Case) -> Explanation:
        count = len(case.features)
        shown = np.random.RandomState(case.seed).randint(0, 2, self.samples * count).reshape(-1, count)
        shown[0] = 1
        weights = lime_weights(shown, self.kernel_width or KERNEL_WIDTH)
        values, calls = np.empty((len(case.rows), count)), []
        for row, surrogate in enumerate(Surrogate.each(case, self.calls)):
            values[row] = weighted_ridge(shown.T, surrogate(shown), weights)
            calls.append((len(surrogate.asked), surrogate.error("lime")))
            case.progress("images", (row + 1) / len(values))
        return Explanation(values, method=f"{self.samples:,} samples; {describe_calls(calls, count)}")
