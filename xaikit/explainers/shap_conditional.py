"""Conditional SHAP (Aas, Jullum and Løland, 2021), for tables with categories and gaps."""

from dataclasses import dataclass
from typing import ClassVar

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.explainers.shapley.values import shapley_values
from xaikit.imputers.conditional import Conditional

PERMUTATIONS = 200
MOST_ENUMERATED = 5


@dataclass(frozen=True)
class ConditionalShap:
    """Each value is a feature's fair share of what the row's values reveal about the output.

    Removed features are drawn given the kept ones. So a column gets credit for what it tells of others,
    even if the model never reads it. It answers the question of evidence.

        xaikit.explain(model, rows, explainer="shap-conditional", background=X_train[:500])
    """

    permutations: int = PERMUTATIONS
    """Past five features, the orders of features for each row; at least one for each background row."""

    traits: ClassVar = Traits(shares_noise=False, cacheable=True, strict=True)

    def __post_init__(self) -> None:
        if self.permutations < 1:
            raise XaikitError("shap-conditional needs at least one permutation")

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.shap import InpaintedShap

        return InpaintedShap()

    def explain(self, case: Case) -> Explanation:
        shapley = shapley_values(Conditional().game(case), case, self.permutations, MOST_ENUMERATED)
        how = shapley.method.removeprefix("exact, from ")
        return Explanation(shapley.values, method=f"{how}, with a Gaussian copula", error=shapley.error)
