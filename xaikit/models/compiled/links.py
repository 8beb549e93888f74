"""From a model's raw scores to the output that is explained."""

from typing import Literal

import numpy as np

Link = Literal["identity", "logistic", "softmax"]


def link_for(classes: int) -> Link:
    return "identity" if classes == 0 else "logistic" if classes == 2 else "softmax"


def explained_output(scores: np.ndarray, link: Link, outputs: np.ndarray) -> np.ndarray:
    """From (rows, scores, pairs, steps), which is overwritten, to each row's own output."""
    each_row = np.arange(len(scores))
    if link == "identity":
        return scores[each_row, outputs]
    if link == "logistic":
        scores *= np.where(outputs == 1, -1.0, 1.0)[:, None, None, None]
    else:
        scores -= scores[each_row, outputs][:, None]
    with np.errstate(over="ignore"):
        odds = np.exp(scores, out=scores).sum(axis=1)
    return 1 / (odds + 1) if link == "logistic" else 1 / odds
