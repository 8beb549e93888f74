"""Groups of columns, for explainers that must see the columns themselves."""

from dataclasses import dataclass, replace

import numpy as np

from xaikit.core.interface import Case, Explainer, Explanation, Traits, traits_of
from xaikit.core.runs import for_repeats, run_explainer
from xaikit.explainers.neighbourhood import Neighbourhood
from xaikit.models.groups import grouping_of, ungrouped


def for_groups(explainer: Explainer, case: Case) -> Explainer:
    """One that needs only the model's outputs keeps or removes a group whole, without knowing of it."""
    is_needed = grouping_of(case) is not None and not traits_of(explainer).model_agnostic
    return Summed(explainer) if is_needed and not getattr(explainer, "takes_groups", False) else explainer


@dataclass(frozen=True)
class Summed:
    """Explains the columns, and adds up each group's values."""

    explainer: Explainer

    @property
    def traits(self) -> Traits:
        return replace(traits_of(self.explainer), cacheable=False)

    def for_repeats(self, first: Explanation) -> Explainer:
        return Summed(for_repeats(self.explainer, first))

    def explain(self, case: Case) -> Explanation:
        return summed(run_explainer(self.explainer, ungrouped(case)), case)


def summed(explanation: Explanation, case: Case) -> Explanation:
    """A group's slope is per standard deviation, with all its columns moving along its main direction."""
    if (grouping := grouping_of(case)) is None:
        return explanation
    member, values, unit = (
        np.eye(len(case.features))[grouping.feature_of],
        explanation.values,
        explanation.unit,
    )
    if unit in ("slope", "gradient"):
        values, unit = (
            values * (Neighbourhood.of(case).steps if unit == "gradient" else grouping.signs),
            "slope",
        )
    converted = None if explanation.converted is None else explanation.converted @ member
    return replace(explanation, values=values @ member, unit=unit, converted=converted)
