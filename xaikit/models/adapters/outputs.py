"""Reads a user's model's outputs as a probability for each of the table's classes, or as one value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.data.tables.limits import MAX_CLASSES
from xaikit.data.tables.table import Task, guess_task, plain_labels
from xaikit.models.adapters.predictor import Gives, Predictor, respelled
from xaikit.models.black_box import BlackBox
from xaikit.models.request import PREDICTED, OutputRequest
from xaikit.models.scales import probabilities_of

CLEARLY_BETTER = 0.1
"""In mean rank, from 0 to 1, of a class's rows under the output that it is paired with."""
SLACK = 0.01
"""How far rounding in half precision may take probabilities from their sum or range."""


@dataclass(frozen=True)
class Reading:
    convert: Callable[[np.ndarray], np.ndarray]
    classes: tuple[Any, ...] = ()
    """Under the table's labels."""
    own_classes: tuple[Any, ...] = ()
    notes: tuple[str, ...] = ()
    are_scores: bool = False


@dataclass(frozen=True)
class Evidence:
    """What there is to tell the meaning of a model's outputs by."""

    raw: np.ndarray
    """Its answer for some rows, as (rows, outputs)."""
    labels: pd.Series | None
    """Those of the whole table, starting with the rows of `raw`."""
    task: Task | None
    request: OutputRequest
    last_step: str | None
    """See `Predictor.last_step`."""


def read_outputs(predictor: Predictor, evidence: Evidence) -> Reading:
    raw, labels, task = evidence.raw, evidence.labels, evidence.task
    name, width = predictor.name, raw.shape[1]
    gives, guess = _guess(predictor, evidence) if predictor.gives == "unknown" else (predictor.gives, "")
    if task is not None and (task == "regression") != (gives == "values"):
        raise XaikitError(
            f"the model {name} predicts {'values' if gives == 'values' else 'classes'}, not a {task}"
        )
    if gives == "values":
        if width > 1:
            evidence.request.target_among(range(width), f"the model {name} predicts")
        return Reading(lambda values: values, notes=(guess,) * bool(guess))
    if width > MAX_CLASSES:
        raise XaikitError(f"the model {name} has {width:,} classes; the limit is {MAX_CLASSES}")
    known = [] if labels is None else np.unique(plain_labels(labels.dropna())).tolist()
    own = list(predictor.classes)
    if gives == "labels":
        flags = [False, True] * (raw.dtype == bool and not known)
        own = own or _sorted([*known, *flags, *raw[:, 0].tolist()])
    # A network is trained on its labels' numbers, so the table may hold those.
    elif len(own) != max(width, 2) or (predictor.inputs.takes == "tensor" and known == list(range(len(own)))):
        own = list(range(max(width, 2)))

    def convert(outputs: np.ndarray) -> np.ndarray:
        if gives == "labels":
            return np.eye(len(own))[positions_among(outputs[:, 0], own)]
        outputs = outputs.astype(float, copy=False)
        if gives == "scores" or (gives == "separate logits" and width == 1):
            return probabilities_of(outputs)
        if gives == "separate logits":
            return expit(outputs)
        if (outside := outputs[(outputs < -SLACK) | (outputs > 1 + SLACK)]).size:
            raise XaikitError(
                f"its outputs were taken for probabilities, but one is {outside[0]:.3g}; "
                "pass a function that gives probabilities"
            )
        return outputs if width > 1 else np.hstack([1 - outputs, outputs])

    notes = [guess] * bool(guess)
    if gives == "scores" and evidence.request.scale != "value":
        link = "softmax" if width > 1 else "sigmoid"
        notes.append(f"{name} gives scores, read as probabilities by a {link}.")
    if gives == "labels":
        notes.append(f"{name} gives only labels, so each probability is 0 or 1.")
    classes = plain_labels(pd.Series(own)).tolist()
    if labels is not None:
        unnamed = not predictor.classes and gives != "labels"
        classes, pairing = _as_in_table(classes, known, convert(raw), labels, unnamed=unnamed)
        notes += pairing
    return Reading(convert, tuple(classes), tuple(own), tuple(notes), gives in ("scores", "separate logits"))


def outputs_to_explain(model: BlackBox, rows: np.ndarray, label: Any = None) -> np.ndarray:
    """For each row, the output of the class `label`, or of its own class if `label` is "predicted".

    By default that is the second class of two, so that a sign means the same in every row, and the
    predicted class of more.
    """
    if label is None and not model.classes and model.structure is not None:
        return np.zeros(len(rows), dtype=np.intp)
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


def positions_among(predicted: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    codes, distinct = pd.factorize(predicted, use_na_sentinel=False)
    labels = respelled(distinct.tolist(), classes)
    if strange := [label for label in labels if label not in classes]:
        raise XaikitError(f"it predicted {strange[0]}, which is not among {listed(classes)}")
    return np.array([classes.index(label) for label in labels])[codes]


def _sorted(labels: list[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(labels))
    return sorted(distinct, key=str if any(isinstance(label, str) for label in distinct) else None)


def _guess(predictor: Predictor, evidence: Evidence) -> tuple[Gives, str]:
    """What a function or a torch module returns, and a note where that is not plain to see."""
    raw, labels, task, last_step = evidence.raw, evidence.labels, evidence.task, evidence.last_step
    if raw.dtype.kind not in "iuf":
        return "labels", ""
    is_asked = task == "classification" or evidence.request.needs_classes
    if not is_asked:
        task = task or (None if labels is None else guess_task(labels))
    if task == "regression" and not is_asked:
        return "values", ""
    in_range = bool(((raw >= 0) & (raw <= 1)).all())
    if raw.shape[1] > 1:
        if in_range and np.allclose(raw.sum(axis=1), 1, atol=SLACK):
            return "probabilities", ""
        if in_range and last_step != "linear":
            return "probabilities", f"Each output of {predictor.name} is read as a probability of its own."
        return "scores", ""
    is_network = predictor.inputs.takes == "tensor" or last_step == "linear"
    as_it_is = (
        f"{predictor.name} gives one number, which is explained as a value. "
        "If it is a classifier's logit, name the class with explained_class."
    )
    if not is_asked and task is None:
        is_in_doubt = is_network and last_step != "bounded" and evidence.request.scale != "value"
        return "values", as_it_is * is_in_doubt
    is_fractional = bool((raw % 1).any())
    if labels is not None and labels.nunique() > 2:
        return "values" if is_fractional else "labels", ""
    if in_range and last_step != "linear":
        return "probabilities", ""
    if not is_fractional and not is_network:
        return "labels", ""
    # Only a network is known to end in a logit; a function may be a regression on 0 and 1.
    is_logit = is_network or is_asked or (labels is not None and labels.dtype.kind not in "iufb")
    return ("scores", "") if is_logit else ("values", as_it_is)


def _as_in_table(
    classes: list[Any], known: list[Any], chances: np.ndarray, labels: pd.Series, *, unnamed: bool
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
    truth = labels.iloc[: len(chances)]
    codes = pd.Index(known).get_indexer(plain_labels(truth.dropna()))
    known = [known[j] for j in _best_pairing(chances[truth.notna().to_numpy()], codes)]
    return known, [
        f"The model's classes are read as {listed(f'{j} = {label}' for j, label in enumerate(known))}."
    ]


def _best_pairing(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The class of each output: its own position, unless other classes' rows clearly rank higher under it.

    Ranks weigh a rare class as much as a common one, even if the model never predicts it.
    """
    usual = np.arange(chances.shape[1])
    ranks = (
        pd.DataFrame(chances).rank(pct=True).groupby(truth).mean().reindex(usual, fill_value=0.5).to_numpy().T
    )
    _, best = linear_sum_assignment(ranks, maximize=True)
    moved = best != usual
    gain = ranks[usual, best].sum() - np.trace(ranks)
    # A rank's variance is 1/12, and each moved class enters the gain with two ranks that may be opposed.
    noise = np.sqrt((1 / (3 * np.bincount(truth, minlength=len(usual)).clip(min=1)))[moved].sum())
    return best if gain > max(CLEARLY_BETTER * moved.sum(), 2 * noise) else usual
