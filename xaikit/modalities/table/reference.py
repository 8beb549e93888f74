"""The white box as a reference: how good it is, and how far it stands for the black box."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xaikit.core import records
from xaikit.core.interface import Case, Explanation, WhiteBoxKind
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.data.tables.table import Table, Task
from xaikit.evaluation.checks.stability import distance
from xaikit.evaluation.verdict import why_no_reference
from xaikit.explainers.shap import Shap
from xaikit.metrics import performance
from xaikit.metrics.intervals import Scores
from xaikit.models.adapters.wrap import wrap_white_box
from xaikit.models.black_box import BlackBox
from xaikit.whitebox import summarise
from xaikit.whitebox.evidence import score_without_exceptions, usual_rows

MOST_SEARCH_DISTANCE = 0.15
LEAST_MIXED_FIDELITY = 0.5
MIXED_ROWS = 2000


def find_reference(case: Case, runs: Mapping[str, Run], held_out: Table) -> Reference | None:
    """The first white box among the explanations, judged on held-out rows and on mixed ones."""
    for name, run in runs.items():
        if (white_box := run.explanation.white_box) is None:
            continue
        task, truth, kind = held_out.task, held_out.y, run.explanation.white_box_kind
        rows = held_out.schema.encode(held_out.X)
        white, black = white_box.predict(held_out.X), case.model.predict(rows)
        model = wrap_white_box(white_box, held_out.schema, case.model.classes, case.model.scale)
        mixed_fidelity = _mixed_fidelity(model, case, rows)
        apart = [distance(run.explanation.values, again.values).mean() for again in run.repeats]
        search_distance = float(np.mean(apart)) if apart else None
        why_not = None
        if kind != "copy":  # a copy need not be right about the labels
            usual = usual_rows(white_box, held_out.X, truth)
            why_not = why_no_reference(
                *(performance.skill(one[usual], white[usual], task) for one in (truth, black))
            )
        why_not = why_not or _why_unsound(kind, task, mixed_fidelity, search_distance)
        record = records.WhiteBox(
            explainer=name,
            kind=kind,
            text=str(white_box),
            complexity=white_box.complexity,
            inputs=list(white_box.inputs),
            **performance.score(truth, white, task).named("test_score"),
            **performance.score(black, white, task).named("fidelity"),
            mixed_fidelity=mixed_fidelity,
            search_distance=search_distance,
            without_exceptions=None
            if kind == "copy"
            else score_without_exceptions(white_box, held_out.X, truth),
            is_reference=why_not is None,
            why_not=why_not,
            model=white_box.to_dict(),
            summary=summarise(
                white_box, held_out.X, black if kind == "copy" else truth, run.explanation.front
            ),
        )
        return Reference(
            record,
            run.explanation.values,
            unread=np.array([feature not in white_box.inputs for feature in case.features]),
            model=model,
            better_values=_better_values(case, run.explanation, held_out, black),
        )
    return None


def _mixed_fidelity(white_box: BlackBox, case: Case, held_out: np.ndarray) -> float:
    """R² against the black box's outputs, on rows like those that explainers ask about."""
    random = np.random.default_rng([case.seed, 1])
    own, others = (rows[random.integers(len(rows), size=MIXED_ROWS)] for rows in (held_out, case.background))
    mixed = np.where(random.random(own.shape) < random.random((MIXED_ROWS, 1)), own, others)
    black, white = case.model.evaluate(mixed), white_box.evaluate(mixed).clip(-1e100, 1e100)
    spread = black.var(axis=0).sum()
    return float(1 - ((white - black) ** 2).mean(axis=0).sum() / spread) if spread else 0.0


def _why_unsound(
    kind: WhiteBoxKind, task: Task, mixed_fidelity: float, search_distance: float | None
) -> str | None:
    """A law may differ from the black box, which is its use, but its numbers must not run wild."""
    least = LEAST_MIXED_FIDELITY if kind != "law" else 0.0 if task == "regression" else -np.inf
    if mixed_fidelity < least:
        return "it strays too far from the black box on the mixed rows that explainers ask about"
    if search_distance is not None and search_distance > MOST_SEARCH_DISTANCE:
        return "a second search finds a model that explains the rows differently"
    return None


def _better_values(
    case: Case, explanation: Explanation, held_out: Table, black: np.ndarray
) -> np.ndarray | None:
    """The Shapley values of the readable model of the data, if it clearly beats the black box."""
    of_data = explanation.data_model if explanation.white_box_kind == "copy" else explanation.white_box
    if of_data is None or not of_data.inputs:
        return None
    own, other = (
        performance.row_errors(held_out.y, fit, held_out.task) for fit in (of_data.predict(held_out.X), black)
    )
    if not Scores(other - own).estimate().low > 0:
        return None
    if of_data is explanation.white_box:
        return explanation.values
    model = wrap_white_box(of_data, held_out.schema, case.model.classes, case.model.scale)
    return Shap().explain(replace(case, model=model)).values
