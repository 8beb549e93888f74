"""The white box as a reference: how good it is, and how far it stands for the black box."""

from collections.abc import Mapping

import numpy as np

from xaikit.core import records
from xaikit.core.interface import Case
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.data.tables.table import Table
from xaikit.evaluation.verdict import why_no_reference
from xaikit.metrics import performance
from xaikit.metrics.intervals import Scores
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.whitebox import summarise


def find_reference(case: Case, runs: Mapping[str, Run], held_out: Table) -> Reference | None:
    """The first white box among the explanations, judged on held-out rows."""
    for name, run in runs.items():
        if (white_box := run.explanation.white_box) is None:
            continue
        task, truth = held_out.task, held_out.y
        white, black = white_box.predict(held_out.X), case.model.predict(held_out.schema.encode(held_out.X))
        lead = performance.row_errors(truth, black, task) - performance.row_errors(truth, white, task)
        why_not = why_no_reference(
            performance.skill(truth, white, task), performance.skill(black, white, task)
        )
        record = records.WhiteBox(
            explainer=name,
            text=str(white_box),
            complexity=white_box.complexity,
            inputs=list(white_box.inputs),
            **performance.score(truth, white, task).named("test_score"),
            **performance.score(black, white, task).named("fidelity"),
            is_reference=why_not is None,
            why_not=why_not,
            model=white_box.to_dict(),
            summary=summarise(white_box, held_out.X, truth, run.explanation.front),
        )
        return Reference(
            record,
            run.explanation.values,
            unread=np.array([feature not in white_box.inputs for feature in case.features]),
            model=wrap_white_box(white_box, held_out.schema, case.model.classes, case.model.scale),
            beats_black_box=Scores(lead).estimate().low > 0,
        )
    return None
