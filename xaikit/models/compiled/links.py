"""From a model's raw scores to the output that is explained."""

from typing import Literal

import numpy as np
from scipy.special import logit, logsumexp

Link = Literal["identity", "logistic", "softmax", "logit", "softmax log-odds"]

LOGIT_EPS = 1e-6
"""What a probability of 0 counts as, since its log-odds would be infinite."""
_ROUNDED_ZERO = 1e-12  # a forest's votes add up to 1 only to within rounding


def link_for(classes: int) -> Link:
    return "identity" if classes == 0 else "logistic" if classes == 2 else "softmax"


def explained_output(scores: np.ndarray, link: Link, outputs: np.ndarray) -> np.ndarray:
    """From (rows, scores, pairs, steps), which is overwritten, to each row's own output."""
    each_row = np.arange(len(scores))
    if link == "identity":
        return scores[each_row, outputs]
    if link == "logit":
        own = scores[each_row, outputs]
        is_certain = np.minimum(own, 1 - own) < _ROUNDED_ZERO
        return logit(np.where(is_certain, own.clip(LOGIT_EPS, 1 - LOGIT_EPS), own))
    if link == "softmax log-odds":
        return softmax_log_odds(scores, outputs)
    if link == "logistic":
        scores *= np.where(outputs == 1, -1.0, 1.0)[:, None, None, None]
    else:
        scores -= scores[each_row, outputs][:, None]
    with np.errstate(over="ignore"):
        odds = np.exp(scores, out=scores).sum(axis=1)
    return 1 / (odds + 1) if link == "logistic" else 1 / odds


def softmax_log_odds(scores: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The log-odds of each row's class. `scores` is (rows, classes, ...), and is overwritten."""
    own = scores[np.arange(len(scores)), outputs]
    scores[np.arange(len(scores)), outputs] = -np.inf
    return own - logsumexp(scores, axis=1)
