"""A classifier's outputs as log-odds or as its own raw scores, in place of probabilities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Scale
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.links import LOGIT_EPS, softmax_log_odds
from xaikit.models.compiled.structure import PROBED_ROWS, reproduces

SAME_PROBABILITY = 1e-5


def on_scale(model: BlackBox, scale: Scale, sample: np.ndarray) -> BlackBox:
    """The model, which gives probabilities, on another scale. A regression has only its value."""
    if not model.classes and scale == "log-odds":
        raise XaikitError(f"the model {model.name} is a regression, so it has no log-odds")
    if not model.classes or scale == "probability":
        return model
    sample, scores = sample[:PROBED_ROWS], model.scores
    probabilities = model(sample)
    if scale == "value" and scores is None:
        note = f"{model.name} has no raw scores, so its value is its probability."
        return replace(model, notes=(*model.notes, note))
    if scores is not None and scale == "value":
        scaled = replace(model, function=lambda batch: _for_each_class(scores(batch)))
    elif scores is not None and _lead_to(scores, sample, probabilities):
        # The scores stay exact where a probability has been rounded to 0 or 1.
        scaled = replace(model, function=lambda batch: _log_odds_of_scores(scores(batch)))
    else:
        scaled = _from_probabilities(model, probabilities)
    structure = None if model.structure is None else model.structure.on_scale(scale)
    compiled = replace(scaled, structure=structure, scale=scale)
    plain = replace(compiled, structure=None)
    return compiled if structure is not None and reproduces(compiled, sample, plain(sample)) else plain


def log_odds(probabilities: np.ndarray, least: float = LOGIT_EPS, *, exclusive: bool = True) -> np.ndarray:
    """log(p / (1 - p)), with `least` in place of a probability of 0."""
    rest = 1 - probabilities
    if exclusive:
        # Near 1, the other classes' sum has the digits that 1 - p has lost.
        likeliest = probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])
        rest[likeliest] = np.where(likeliest, 0, probabilities).sum(axis=1)
    bound = np.log((1 - least) / least)
    with np.errstate(divide="ignore"):
        return np.nan_to_num(np.log(probabilities) - np.log(rest), nan=np.nan, posinf=bound, neginf=-bound)


def like_scores(probabilities: np.ndarray) -> np.ndarray:
    """The raw scores that a logistic or softmax link would turn into these probabilities."""
    if probabilities.shape[1] == 2:
        return log_odds(probabilities)
    logs = np.log(np.where(probabilities > 0, probabilities, LOGIT_EPS))
    return logs - logs.mean(axis=1, keepdims=True)


def probabilities_of(scores: np.ndarray) -> np.ndarray:
    """One score is the second class's logit. Several go through a softmax."""
    return softmax(scores, axis=1) if scores.shape[1] > 1 else expit(_for_each_class(scores))


def _from_probabilities(model: BlackBox, seen: np.ndarray) -> BlackBox:
    # A zero must not count for more than the smallest probability that the model does give.
    least = float(seen[seen > 0].min(initial=LOGIT_EPS).clip(min=np.finfo(float).tiny))
    exclusive = bool(np.allclose(seen.sum(axis=1), 1, atol=SAME_PROBABILITY))
    note = f"{model.name} gives probabilities of 0, which have no log-odds. They count as {least:.0e}."
    return replace(
        model,
        function=lambda batch: log_odds(np.asarray(model.function(batch), float), least, exclusive=exclusive),
        notes=(*model.notes, note) if (seen == 0).any() else model.notes,
    )


def _lead_to(scores: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, probabilities: np.ndarray) -> bool:
    try:
        return np.allclose(probabilities_of(scores(rows)), probabilities, rtol=0, atol=SAME_PROBABILITY)
    except Exception:  # a wrapper may refuse to ask its model for raw scores
        return False


def _for_each_class(scores: np.ndarray) -> np.ndarray:
    return scores if scores.shape[1] > 1 else np.hstack([-scores, scores])


def _log_odds_of_scores(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return _for_each_class(scores)
    # Every class but the likeliest is set against a sum that holds the largest term, so nothing cancels.
    top = scores.argmax(axis=1)
    shifted = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(shifted)
    with np.errstate(divide="ignore"):
        logits = shifted - np.log(odds.sum(axis=1, keepdims=True) - odds)
    logits[np.arange(len(top)), top] = softmax_log_odds(shifted, top)
    return logits
