"""Model-driven explanation: a white box that grammatical evolution finds in the data."""

from dataclasses import dataclass, replace
from pathlib import Path

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.core.progress import Progress
from xaikit.data.tables.table import Table
from xaikit.explainers.shap import Shap
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.whitebox import WhiteBox, discover
from xaikit.whitebox.search.choosing import FrontModel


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
    """On images, the model calls for each, which lime, shap and ge share."""

    @property
    def traits(self) -> Traits:
        return Traits(shares_noise=False, model_agnostic=False, cacheable=self.time is None, strict=True)

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.ge import ImageEvolution

        if self.knowledge is not None:
            raise XaikitError("a knowledge file describes a table's columns, so it is not for images")
        return ImageEvolution(self.grammar, self.time, self.calls)

    def explain(self, case: Case) -> Explanation:
        training = case.training
        if training is None:
            raise XaikitError("ge needs rows to learn from")
        # A piece of its own, because every black box on these rows shares it.
        white_box, front = case.remember(
            _search, self, training, case.seed, jobs=case.jobs, progress=case.progress
        )
        model = wrap_white_box(white_box, training.schema, case.model.classes, case.model.scale)
        shapley = Shap().explain(replace(case, model=model))
        method = f"Shapley values of the white box: {shapley.method}"
        return replace(shapley, white_box=white_box, front=front, deterministic=False, method=method)


def _search(
    options: Evolution, training: Table, seed: int, *, jobs: int | None, progress: Progress
) -> tuple[WhiteBox, tuple[FrontModel, ...]]:
    found = discover(
        training.X,
        training.y,
        task=training.task,
        target=training.target,
        seed=seed,
        grammar=options.grammar,
        knowledge=options.knowledge,
        time_limit=options.time,
        jobs=jobs,
        progress=progress,
    )
    if found.stopped == "interrupt":
        # Half a search must not pass for the seed's white box.
        raise KeyboardInterrupt
    return found.model, found.front
