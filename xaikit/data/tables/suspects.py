"""Columns that would mislead a model: identifiers, and those that give the target away."""

import re

import numpy as np
import pandas as pd

SAMPLED_ROWS = 5000
FEWEST_IDENTITIES = 20

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|number|row|rownames|#)\.?$|^id[\W_]|^unnamed: )"
    r"|[a-z](Id|ID|Number)$"
)
_AXIS_NAME = re.compile(
    r"[a-z]\d*$|time|step|epoch|second|minute|hour|day|week|month|year|age", re.IGNORECASE
)


def is_identifier(values: pd.Series) -> bool:
    """Whether the column names rows instead of describing them."""
    name, kind = str(values.name), values.dtype.kind
    if kind in "iuf":
        if _ID_NAME.search(name):
            return _mostly_distinct(values) and bool((values.dropna() % 1 == 0).all())
        counts_rows = kind != "f" and not values.hasnans and values.iloc[0] in (0, 1)
        return counts_rows and not _AXIS_NAME.match(name) and bool((values.diff().iloc[1:] == 1).all())
    return kind not in "bMm" and _mostly_distinct(values)


def _mostly_distinct(values: pd.Series) -> bool:
    return values.nunique() >= max(FEWEST_IDENTITIES, values.count() / 2)


def give_aways(matrix: np.ndarray, is_code: list[bool], y: np.ndarray, *, classes: bool) -> list[int]:
    """The columns that fix the target on their own: sorted by one, a row's neighbour has its target.

    The rows must come shuffled, or a table that is sorted by its target would make every tie look telling.
    """
    target = pd.factorize(y)[0] if classes else pd.Series(y).rank(pct=True).to_numpy()

    def gaps(ordered: np.ndarray) -> np.ndarray:
        return np.diff(ordered) != 0 if classes else np.diff(ordered) ** 2

    tolerated = gaps(target).mean() * (0.02 if classes else 0.002)
    found = []
    for j, column in enumerate(matrix.T):
        order = np.argsort(column, kind="stable")
        errors = gaps(target[order])
        if is_code[j]:
            # Codes have no order, so only rows of one category are neighbours.
            errors = errors[np.diff(np.nan_to_num(column[order], nan=-1)) == 0]
        # Even a perfect column passes once from each class to the next.
        passes = target.max() if classes and not is_code[j] else 0
        if len(errors) >= len(y) / 2 and errors.sum() - passes < tolerated * len(errors):
            found.append(j)
    return found
