"""Model-driven explanation: a white box that grammatical evolution finds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import log_expit

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.interface import Case, Explainer, Explanation, Traits, WhiteBoxKind
from xaikit.core.progress import Progress
from xaikit.data.tables.table import Table
from xaikit.explainers.shapley.values import MOST_ENUMERATED, base_values, shapley_values
from xaikit.imputers.marginal import game_of
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.whitebox import WhiteBox, discover
from xaikit.whitebox.curves.copying import copy_model
from xaikit.whitebox.search.choosing import FrontModel
from xaikit.whitebox.search.problem import mixed_rows

Source = Literal["auto", "data", "model"]

MIXED_ROWS = 2000
MOST_ENUMERATED_POINTS = 1 << 17
SAME_LAW = 0.98
"""Two searches have found one law if their R², or the share of equal classes, is this high on mixed rows."""


@dataclass(frozen=True)
class Evolution:
    """Each value is a Shapley value of the white box, for the output that the other explainers explain.

    The white box is the data's law where there is one, and otherwise a readable copy of the black box.
    `Explanation.white_box` holds it, and `Explanation.white_box_kind` says which it is.

        xaikit.explain(model, rows, explainer="ge", background=X_train[:500]).white_box
    """

    grammar: str | Path | None = None
    knowledge: str | Path | None = None
    time: float | None = None
    """A cap on the search in seconds. Without it the budget is fixed, and the result repeatable."""
    calls: int | None = None
    """On images, the model calls for each, which lime, shap and ge share."""
    source: Source = "auto"
    """With "data" it is always a model of the labels, and with "model" always a copy of the black box."""

    confirms_laws: ClassVar = True

    def __post_init__(self) -> None:
        if self.source not in get_args(Source):
            raise unknown_name("source", str(self.source), get_args(Source))

    @property
    def traits(self) -> Traits:
        return Traits(shares_noise=False, model_agnostic=False, cacheable=self.time is None, strict=True)

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.ge import ImageEvolution

        if self.knowledge is not None:
            raise XaikitError("a knowledge file describes a table's columns, so it is not for images")
        return ImageEvolution(self.grammar, self.time, self.calls)

    def for_repeats(self, first: Explanation) -> Explainer:
        """Whether the data has a law is settled, so another seed only makes the same kind of white box."""
        source: Source = "model" if first.white_box_kind == "copy" else "data"
        return _Repeat(self.grammar, self.knowledge, self._time_of_a_search, self.calls, source)

    @property
    def _time_of_a_search(self) -> float | None:
        """By default the search for a law and the copy share the time."""
        return self.time and self.time / (2 if self.source == "auto" else 1)

    def explain(self, case: Case) -> Explanation:
        training = case.training
        if training is None:
            raise XaikitError("ge needs rows to learn from")
        kind: WhiteBoxKind = "copy"
        of_data, is_law = None, False
        options = replace(self, time=self._time_of_a_search)
        if self.source == "data" or (self.source == "auto" and training.labelled):
            # A piece of its own, because every black box on these rows shares it.
            of_data, front, is_law = case.remember(
                _search, options, training, case.seed, jobs=case.jobs, progress=case.progress
            )
        if of_data is not None and (is_law or self.source == "data"):
            white_box, of_data, kind = of_data, None, "law" if is_law else "fit"
        else:
            white_box, front = _copy(options, case, training)
        model = wrap_white_box(white_box, training.schema, case.model.classes, case.model.scale)
        own = replace(case, model=model)
        game = game_of(own)
        # Against a long background, one walk for each of its rows is close enough, and far cheaper.
        affordable = np.log2(MOST_ENUMERATED_POINTS / len(case.background))
        shapley = shapley_values(game, own, most_enumerated=int(np.clip(affordable, 5, MOST_ENUMERATED)))
        return Explanation(
            shapley.values,
            base=base_values(game, own),
            error=shapley.error,
            white_box=white_box,
            white_box_kind=kind,
            data_model=of_data,
            front=front,
            method=f"Shapley values of the white box: {shapley.method}",
        )


class _Repeat(Evolution):
    confirms_laws: ClassVar = False


def _search(
    options: Evolution, training: Table, seed: int, *, jobs: int | None, progress: Progress
) -> tuple[WhiteBox, tuple[FrontModel, ...], bool]:
    """The best model of the labels, its front, and whether it is a law that a second search confirms."""

    def search(seed: int) -> Any:
        shared = _arguments(options, training, seed, jobs, progress)
        return _finished(discover(training.X, training.y, task=training.task, **shared))

    first = search(seed)
    is_law = first.is_law
    # No formula fits numbers exactly by chance, but rules can part a few rows in many ways.
    if is_law and options.confirms_laws and not (first.is_exact and training.task == "regression"):
        rows = mixed_rows(training.X, MIXED_ROWS, np.random.default_rng(0))
        one, other = first.model.predict(rows), search(seed + 1).model.predict(rows)
        same = np.mean(one == other) if first.model.classes else 1 - np.mean((one - other) ** 2) / one.var()
        is_law = bool(same >= SAME_LAW)
    return first.model, first.front if is_law or options.source == "data" else (), is_law


def _copy(options: Evolution, case: Case, training: Table) -> tuple[WhiteBox, tuple[FrontModel, ...]]:
    model, shared = case.model, _arguments(options, training, case.seed, case.jobs, case.progress)
    if not training.labelled:  # nothing has looked for a law yet, and the model may itself be a formula
        rows = mixed_rows(training.X, MIXED_ROWS, np.random.default_rng(case.seed))
        if not model.classes or np.isin(model(training.schema.encode(rows)), (0, 1)).all():
            formula = _finished(
                discover(rows, model.predict(training.schema.encode(rows)), task=training.task, **shared)
            )
            if formula.is_exact:
                return formula.model, formula.front

    def answer(rows: pd.DataFrame) -> np.ndarray:
        outputs = model.evaluate(training.schema.encode(rows))
        if model.scale == "log-odds":  # the logarithms of probabilities are scores
            return log_expit(outputs)
        # Two classes' raw scores are -s and s, and a white box's are 0 and s.
        return outputs / 2 if model.scale == "value" and len(model.classes) == 2 else outputs

    are_scores = bool(model.classes) and model.scale != "probability"
    copy = _finished(copy_model(answer, training.X, classes=model.classes, are_scores=are_scores, **shared))
    return copy.model, copy.front


def _arguments(
    options: Evolution, training: Table, seed: int, jobs: int | None, progress: Progress
) -> dict[str, Any]:
    """Those that every kind of search takes."""
    files = {"grammar": options.grammar, "knowledge": options.knowledge}
    return {
        **files,
        "target": training.target,
        "seed": seed,
        "time_limit": options.time,
        "jobs": jobs,
        "progress": progress,
    }


def _finished(outcome: Any) -> Any:
    """Half a search must not pass for the seed's white box."""
    if outcome.stopped == "interrupt":
        raise KeyboardInterrupt
    return outcome
