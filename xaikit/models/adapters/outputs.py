"""Reads a user's model's outputs as a probability for each of the table's classes, or as one value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, softmax

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.data.tables.limits import MAX_CLASSES
from xaikit.data.tables.table import Task, guess_task, plain_labels
from xaikit.models.adapters.predictor import Gives, Predictor, respelled
from xaikit.models.black_box import BlackBox
from xaikit.models.request import PREDICTED, OutputRequest

CLEARLY_BETTER = 0.15


@dataclass(frozen=True)
class Reading:
    convert: Callable[[np.ndarray], np.ndarray]
    classes: tuple[Any, ...] = ()
    notes: tuple[str, ...] = ()
    are_scores: bool = False


def read_outputs(
    predictor: Predictor, raw: np.ndarray, labels: pd.Series | None, task: Task | None, request: OutputRequest
) -> Reading:
    """`raw` is the model's answer, as (rows, outputs), for the rows that `labels` starts with."""
    name, width = predictor.name, raw.shape[1]
    if predictor.gives == "unknown" and task is None and request.target is not None:
        task = "regression"
    elif predictor.gives == "unknown" and task is None and request.needs_classes:
        task = "classification"
    gives = _guess(predictor, raw, labels, task) if predictor.gives == "unknown" else predictor.gives
    if task is not None and (task == "regression") != (gives == "values"):
        raise XaikitError(
            f"the model {name} predicts {'values' if gives == 'values' else 'classes'}, not a {task}"
        )
    if gives == "values":
        target = request.target_among(range(width), f"the model {name} predicts") if width > 1 else 0
        return Reading(lambda values: values[:, [target]])
    if width > MAX_CLASSES:
        raise XaikitError(f"the model {name} has {width:,} classes; the limit is {MAX_CLASSES}")
    known = [] if labels is None else np.unique(plain_labels(labels.dropna())).tolist()
    own = list(predictor.classes)
    if gives == "labels":
        own = own or sorted(dict.fromkeys([*known, *raw[:, 0].tolist()]), key=str)
    own = own or list(range(max(width, 2)))

    def convert(outputs: np.ndarray) -> np.ndarray:
        if gives == "labels":
            return _one_hot(outputs[:, 0], own)
        outputs = outputs.astype(float, copy=False)
        if gives == "scores":
            outputs = softmax(outputs, axis=1) if width > 1 else expit(outputs)
        return outputs if width > 1 else np.hstack([1 - outputs, outputs])

    notes = {
        "scores": [
            f"{name} gives scores, read as probabilities by a {'softmax' if width > 1 else 'sigmoid'}."
        ],
        "labels": [f"{name} gives only labels, so each probability is 0 or 1."],
    }.get(gives, [])
    classes = plain_labels(pd.Series(own)).tolist()
    if labels is not None:
        unnamed = not predictor.classes and gives != "labels"
        classes, pairing = _as_in_table(classes, known, convert(raw).argmax(axis=1), labels, unnamed=unnamed)
        notes += pairing
    return Reading(convert, tuple(classes), tuple(notes), gives == "scores")


def outputs_to_explain(model: BlackBox, rows: np.ndarray, label: Any = None) -> np.ndarray:
    """For each row, the output of the class `label`, or of its own class if `label` is "predicted".

    By default that is the second class of two, so that a sign means the same in every row, and the
    predicted class of more.
    """
    if label is None and len(model.classes) == 2:
        return np.ones(len(rows), dtype=np.intp)
    if label is None or (label == PREDICTED and label not in model.classes):
        return model.predicted_outputs(rows)
    if not model.classes:
        raise XaikitError(
            f"the class {label} cannot be explained, because the model {model.name} is a regression"
        )
    (spelled,) = respelled([label], model.classes)
    if spelled not in model.classes:
        raise unknown_name("class", str(label), map(str, model.classes))
    return np.full(len(rows), model.classes.index(spelled))


def _guess(predictor: Predictor, raw: np.ndarray, labels: pd.Series | None, task: Task | None) -> Gives:
    """What a function or a torch module returns, from its answers and the table's target."""
    if raw.dtype.kind not in "iuf":
        return "labels"
    if task == "regression":
        return "values"
    in_range = bool(((raw >= 0) & (raw <= 1)).all())
    if raw.shape[1] > 1:
        return "probabilities" if in_range and np.allclose(raw.sum(axis=1), 1, atol=1e-3) else "scores"
    if (task or (labels is not None and guess_task(labels))) != "classification":
        return "values"
    if labels is None or labels.nunique() <= 2:
        if in_range:
            return "probabilities"
        # Only a network is known to end in a logit; a function may be a regression on 0 and 1.
        if predictor.takes == "tensor" or (task and (raw % 1).any()):
            return "scores"
    return "values" if (raw % 1).any() else "labels"


def _one_hot(predicted: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    codes = pd.Index(classes).get_indexer(predicted)
    if (codes < 0).any():
        raise XaikitError(f"it predicted {predicted[codes.argmin()]}, which is not among {listed(classes)}")
    return np.eye(len(classes))[codes]


def _as_in_table(
    classes: list[Any], known: list[Any], predicted: np.ndarray, labels: pd.Series, *, unnamed: bool
) -> tuple[list[Any], list[str]]:
    """The model's classes under the table's labels, and a note if they had to be paired up."""
    spelled = respelled(classes, known)
    shared = set(spelled) & set(known)
    numbered = classes == list(range(len(classes)))
    if len(shared) == len(known) or not (numbered and len(classes) == len(known)):
        if len(shared) < (len(known) if unnamed else 1):
            raise XaikitError(
                f"the model predicts the classes {listed(classes)}, but the table has {listed(known)}"
            )
        return spelled, []
    # The model knows its classes only by number. Sorted order is the custom, but not everyone's.
    truth = labels.iloc[: len(predicted)]
    counts = np.zeros((len(known), len(known)))
    np.add.at(
        counts, (predicted[truth.notna()], pd.Index(known).get_indexer(plain_labels(truth.dropna()))), 1
    )
    outputs, best = linear_sum_assignment(counts, maximize=True)
    if counts[outputs, best].sum() - np.trace(counts) > max(
        CLEARLY_BETTER * counts.sum(), 3 * counts.sum() ** 0.5
    ):
        known = [known[j] for j in best]
    return known, [
        f"The model's classes are read as {listed(f'{j} = {label}' for j, label in enumerate(known))}."
    ]
