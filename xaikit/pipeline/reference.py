"""The white box as a reference: how good it is, and how far it stands for the black box."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaikit.core.interface import Case
from xaikit.data.tables.table import Table
from xaikit.evaluation.verdict import why_no_reference
from xaikit.metrics import performance
from xaikit.metrics.intervals import Estimate, Scores
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.models.black_box import BlackBox
from xaikit.pipeline.trials import Trial
from xaikit.whitebox import WhiteBox, summarise


@dataclass(frozen=True)
class Reference:
    name: str
    white_box: WhiteBox
    model: BlackBox
    values: np.ndarray
    unread: np.ndarray
    """For each feature, whether the white box never reads it."""
    score: Estimate
    fidelity: Estimate
    beats_black_box: bool
    why_not: str | None
    """Why it is no reference, if it is none."""
    summary: dict[str, Any] | None = None
    """What the report draws of it."""

    def record(self) -> dict[str, Any]:
        return {
            "explainer": self.name,
            "text": str(self.white_box),
            "complexity": self.white_box.complexity,
            "inputs": list(self.white_box.inputs),
            **self.score.named("test_score"),
            **self.fidelity.named("fidelity"),
            "is_reference": self.why_not is None,
            "why_not": self.why_not,
            "model": self.white_box.to_dict(),
            "summary": self.summary,
        }


def find_reference(case: Case, trials: Mapping[str, Trial], held_out: Table) -> Reference | None:
    """The first white box among the explanations, judged on held-out rows."""
    for name, trial in trials.items():
        if (white_box := trial.explanation.white_box) is None:
            continue
        task, truth = held_out.task, held_out.y
        white, black = white_box.predict(held_out.X), case.model.predict(held_out.schema.encode(held_out.X))
        lead = performance.row_errors(truth, black, task) - performance.row_errors(truth, white, task)
        return Reference(
            name,
            white_box,
            wrap_white_box(white_box, held_out.schema, case.model.classes, case.model.scale),
            trial.explanation.values,
            unread=np.array([feature not in white_box.inputs for feature in case.features]),
            score=performance.score(truth, white, task),
            fidelity=performance.score(black, white, task),
            summary=summarise(white_box, held_out.X, truth, trial.explanation.front),
            beats_black_box=Scores(lead).estimate().low > 0,
            why_not=why_no_reference(
                performance.skill(truth, white, task), performance.skill(black, white, task)
            ),
        )
    return None
