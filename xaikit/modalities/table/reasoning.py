"""The white box's own account of each explained row: its trace, what forces its class, what changes it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.progress import Progress, counted
from xaikit.evaluation.verdict import CONFLICTS_NAMED
from xaikit.whitebox import WhiteBox
from xaikit.whitebox.reasoning.changes import Contrast, Counterfactual, contrast, single_change
from xaikit.whitebox.reasoning.forward import traces
from xaikit.whitebox.reasoning.goals import other_than
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import Points, System

# Budgets count z3's steps and not seconds, so that one seed gives one result.
WORK_PER_INPUT = 80_000
"""For proofs, on the rows where the explainers conflict most."""
WORK_IN_ALL = 1_600_000
"""Up to this, the solver also takes the later rows that no change of one input would move."""
WORK_PER_ROW = 300_000
WORK_PER_CALL = 20_000
SEARCHED_ROWS = 200
_BACKSTOP_SECONDS = 30
"""In case z3 works without counting its steps."""

_STAGE = "reasoning with the white box"
_REGRESSION = "a regression has no other class to change to"
_NOT_SEARCHED = "not worked out for this row; xaikit abduce does that"
_NOT_PROVED = "found by trying one input at a time; a smaller change may exist"
_UNKNOWN = "unknown: the solver ran out of its budget"


def reasoning_record(
    box: WhiteBox, rows: pd.DataFrame, training: pd.DataFrame, conflict: np.ndarray, progress: Progress
) -> dict[str, Any]:
    progress(_STAGE, 0.0)
    read = list(box.inputs)
    system = System.of(box).within(pd.concat([training[read], rows[read]]))
    inputs = {name: domain.encode_column(name, rows[name]) for name, domain in system.inputs.items()}
    points = system.run(inputs, len(rows))
    entries = [
        {
            "trace": [asdict(step) for step in trace.steps],
            "rule": trace.rule,
            "outcome": trace.outputs[box.target],
            "sufficient": None,
            "counterfactual": None,
            "note": _NOT_SEARCHED if box.classes else _REGRESSION,
        }
        for trace in traces(system, points)
    ]
    if box.classes:
        order = np.argsort(-conflict, kind="stable")[:SEARCHED_ROWS]
        searched = counted(_searched(system, points, order), len(order), progress, _STAGE)
        for index, found in zip(order, searched, strict=True):
            entries[index] |= found
    return {"rows": entries}


def _searched(system: System, points: Points, order: np.ndarray) -> Iterator[dict[str, Any]]:
    """The first rows get the solver's proofs. The others get what trying one input at a time finds."""
    budget, (target,) = Budget(_BACKSTOP_SECONDS, step=WORK_PER_CALL), system.outputs
    for rank, index in enumerate(order):
        row = {name: points.encoded[name][index] for name in system.inputs}
        goal = other_than(system, target, points.encoded[target][index])
        is_first = rank < CONFLICTS_NAMED or budget.used <= min(WORK_PER_INPUT * len(row), WORK_IN_ALL / 2)
        if not is_first and (quick := single_change(system, row, goal, budget)):
            yield {"counterfactual": _record(quick), "note": _NOT_PROVED}
        elif is_first or budget.used < WORK_IN_ALL:
            budget.limit = budget.used + WORK_PER_ROW
            found = contrast(system, row, goal, budget)
            changed = _record(found.counterfactual)
            yield {"sufficient": list(found.sufficient), "counterfactual": changed, "note": _doubt(found)}
        else:
            yield {}


def _record(found: Counterfactual | None) -> dict[str, Any] | None:
    if found is None:
        return None
    (outcome,) = found.outputs.values()
    changes = [{"feature": one.feature, "from": one.before, "to": one.after} for one in found.changes]
    return {"changes": changes, "outcome": outcome}


def _doubt(found: Contrast) -> str | None:
    if found.counterfactual is None:
        return "no values within the data's ranges give another class" if found.is_smallest else _UNKNOWN
    if not found.is_smallest:
        return "the solver could not rule out a smaller change"
    return None if found.is_minimal else "the solver could not rule out that fewer inputs force the class"
