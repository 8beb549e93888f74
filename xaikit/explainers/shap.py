"""SHAP (Lundberg and Lee, 2017): interventional Shapley values."""

from collections.abc import Callable
from dataclasses import dataclass

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.explainers.shapley.trees import TreeShap, pair_interactions
from xaikit.explainers.shapley.values import base_values, shapley_values
from xaikit.imputers.marginal import game_of
from xaikit.plugins.registry import Registry


@dataclass(frozen=True)
class Shap:
    """Each value is a feature's fair share of the gap between the row's output and the background's.

    The values are exact for forests, boosted regressions and up to ten features, and sampled otherwise.
    Sampled values come with their standard errors, in `Explanation.error`.

        xaikit.explain(model, rows, explainer="shap", background=X_train[:100])
    """

    permutations: int | None = None
    """Where values are sampled, each row gets the model calls of this many orders of the features.

    By default that is 100, or 400 on a compiled model, and a row stops early once it is settled.
    """
    calls: int | None = None
    """On images, the model calls for each, which lime, shap and ge share."""
    imputer: str | None = None
    """The name of another way to remove features, from `xaikit list`."""
    interactions: bool = False
    """For a sum over trees, also give the exact effect of each pair of features."""
    surrogate: bool = True
    """For several rows of a model that is not compiled, fit a small copy of it that cuts the error."""

    @property
    def traits(self) -> Traits:
        # A key for the cache would hold another imputer's name, but not its code.
        usual = self.imputer is None
        return Traits(None, shares_noise=False, cacheable=usual, strict=True, shapley=usual)

    def __post_init__(self) -> None:
        if self.permutations is not None and self.permutations < 1:
            raise XaikitError("shap needs at least one permutation")
        if self.interactions and self.imputer is not None:
            raise XaikitError("shap's interactions are against background rows, so they take no imputer")

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.shap import ImageShap

        return ImageShap(self.calls) if self.imputer is None and not self.interactions else self

    def prepare(self, case: Case) -> Callable[[Case], Explanation]:
        """`explain`, for cases that differ from this one only in their rows."""
        is_plain = self.imputer is None and not self.interactions
        if not is_plain or (trees := TreeShap.of(case.model, case.background)) is None:
            return self.explain
        bases = case.model(case.background).mean(axis=0)

        def explain(case: Case) -> Explanation:
            values = trees.values_again(case.rows, case.outputs, case.jobs)
            return Explanation(
                values, base=bases[case.outputs], method="exact, from the trees", deterministic=True
            )

        return explain

    def explain(self, case: Case) -> Explanation:
        if self.imputer is None:
            game = game_of(case)
        else:
            game = Registry.installed().instance("imputer", self.imputer, case.modality).game(case)
        pairs = pair_interactions(case) if self.interactions else None
        shapley = shapley_values(game, case, self.permutations, surrogate=self.surrogate)
        return Explanation(
            shapley.values,
            base=base_values(game, case),
            method=shapley.method,
            deterministic=shapley.error is None,
            error=shapley.error,
            interactions=pairs,
        )
