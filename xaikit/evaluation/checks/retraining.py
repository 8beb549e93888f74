"""Remove and retrain (ROAR).

Hooker, Erhan, Kindermans and Kim (2019), "A Benchmark for Interpretability Methods in Deep Neural Networks".
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from xaikit.core.check import Check
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run, run_explainer
from xaikit.data.tables.table import Table
from xaikit.evaluation.checks.perturbations import places_by_size
from xaikit.models.adapters.outputs import outputs_to_explain

TRAINING_ROWS = 500
SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class RemoveAndRetrain(Check):
    """What a stock model loses on each held-out row if it is trained again without each row's top features.

    A removed number becomes its column's mean, and a category its commonest value. The loss is in accuracy
    or R², averaged over the shares that are removed. Which features are gone can itself give the label
    away, so read the score beside that of `random`.
    """

    title = "ROAR"
    bounds = None
    unit_free = True
    inputs = ("table",)
    default = False
    scores_repeats = False
    question = "evidence"

    def score(self, run: Run) -> np.ndarray | None:
        case, subject, count = run.case, run.subject, len(run.case.features)
        if subject is None or not subject.black_box.trained_here or not run.traits.check_rows:
            return None
        if case.training is None or case.training.schema.names != case.features or count < 2:
            return None
        training = case.training.take(np.arange(min(len(case.training.y), TRAINING_ROWS)))
        rows = training.schema.encode(training.X)
        # One class for all rows is kept; otherwise each row's predicted class is explained.
        outputs = outputs_to_explain(case.model, rows)
        if (case.outputs != outputs_to_explain(case.model, case.rows)).any() and np.ptp(case.outputs) == 0:
            outputs[:] = case.outputs[0]
        taught = run_explainer(run.explainer, replace(case, rows=rows, outputs=outputs))
        places = places_by_size(np.vstack([taught.comparable, run.explanation.comparable]), case.seed)
        sizes, repeats = np.unique((SHARES * count).round().clip(1, count - 1), return_counts=True)
        if "roar" not in run.memory:
            run.memory["roar"] = _errors(subject, training, places < 0)
        errors = [_errors(subject, training, places < size) for size in sizes]
        return np.average(errors, axis=0, weights=repeats) - run.memory["roar"]


def _errors(subject: ModelAndData, training: Table, removed: np.ndarray) -> np.ndarray:
    """Each explained row's error. `removed` covers the training rows and then the explained ones."""
    case, schema, count = subject.case, training.schema, len(training.y)
    known = schema.encode(training.X)
    columns = pd.DataFrame(known)
    fill = np.where(case.discrete, columns.mode().reindex([0]).iloc[0], columns.mean())
    rows = np.where(removed, fill, np.vstack([known, case.rows]))
    predicted = subject.retrained(replace(training, X=schema.decode(rows[:count]))).predict(rows[count:])
    actual = pd.Series(subject.rows.actual)
    if case.model.classes:
        return np.where(actual.isna(), np.nan, predicted != actual.to_numpy())
    return (predicted - actual.to_numpy(float)) ** 2 / (training.y.var() or 1)
