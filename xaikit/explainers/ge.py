"""Model-driven explanation: a white box that grammatical evolution finds in the data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from xaikit.errors import XaikitError
from xaikit.explainers.shap import Shap
from xaikit.interface import Case, Explainer, Explanation, Traits
from xaikit.models.adapter import wrap_white_box
from xaikit.whitebox import discover


@dataclass(frozen=True)
class Evolution:
    """Each value is a Shapley value of the white box, for the output that the other explainers explain.

    The white box models the data, not the black box; `Explanation.white_box` holds it.
    """

    grammar: str | Path | None = None
    knowledge: str | Path | None = None
    time: float | None = None
    """A cap on the search in seconds. Without it the budget is fixed, and the result repeatable."""
    calls: int | None = None
    """On images, the model calls for each, which lime, shap and ge share; by default 256."""

    traits: ClassVar = Traits(shares_noise=False, model_agnostic=False)

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.ge import ImageEvolution

        if self.knowledge is not None:
            raise XaikitError("a knowledge file describes a table's columns, so it is not for images")
        return ImageEvolution(self.grammar, self.time, self.calls)

    def explain(self, case: Case) -> Explanation:
        training = case.training
        if training is None:
            raise XaikitError("ge needs rows to learn from")
        found = discover(
            training.X,
            training.y,
            task=training.task,
            target=training.target,
            seed=case.seed,
            grammar=self.grammar,
            knowledge=self.knowledge,
            time_limit=self.time,
            jobs=case.jobs,
            progress=case.progress,
        )
        model = wrap_white_box(found.model, training.schema, case.model.classes)
        shapley = Shap().explain(replace(case, model=model))
        method = f"Shapley values of the white box: {shapley.method}"
        return replace(shapley, white_box=found.model, front=found.front, deterministic=False, method=method)
