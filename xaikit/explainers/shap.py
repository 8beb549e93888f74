"""SHAP (Lundberg and Lee, 2017): interventional Shapley values."""

from dataclasses import dataclass
from typing import ClassVar

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.explainers.shapley.interventional import shapley_values


@dataclass(frozen=True)
class Shap:
    """Each value is a feature's fair share of the gap between the row's output and the background's.

    The values are exact for forests, boosted regressions and up to ten features, and sampled otherwise.

        xaikit.explain(model, rows, explainer="shap", background=X_train[:100])
    """

    permutations: int | None = None
    """Where values are sampled, the orders of features for each row: 100, or 400 on a compiled model."""
    calls: int | None = None
    """On images, the model calls for each, which lime, shap and ge share."""

    traits: ClassVar = Traits(shares_noise=False, cacheable=True)

    def __post_init__(self) -> None:
        if self.permutations is not None and self.permutations < 1:
            raise XaikitError("shap needs at least one permutation")

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.shap import ImageShap

        return ImageShap(self.calls)

    def explain(self, case: Case) -> Explanation:
        found = shapley_values(
            case.model,
            case.rows,
            case.outputs,
            case.background,
            seed=case.seed,
            permutations=self.permutations,
            jobs=case.jobs,
            progress=case.progress,
        )
        base = case.model(case.background).mean(axis=0)[case.outputs]
        exact = found.method != "sampled permutations"
        return Explanation(found.values, base=base, method=found.method, deterministic=exact)
