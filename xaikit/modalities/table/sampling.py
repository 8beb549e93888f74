"""How much of a large table a comparison uses, and which held-out rows come first to be explained."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xaikit.core.errors import listed
from xaikit.data.tables.table import Table

# More rows would only deepen the stock forest, and every explainer's time grows with it.
MOST_ROWS = 20_000
MOST_HELD_OUT_ROWS = 100_000
ROWS_OF_A_RARE_CLASS = 50
EXPLAINED_OF_A_RARE_CLASS = 10
RARE_SHARE = 0.1


def sampled_split(table: Table, seed: int) -> tuple[Table, Table, Table]:
    """The table, with notes on what was done, and its training and held-out rows.

    The first training rows are a fair sample of them, so they serve as the background. The first held-out
    rows include every rare class, so they are the ones to explain; a score must use all held-out rows.
    """
    training, held_out = table.split(seed)
    rare, notes = _rare_classes(held_out), []
    if len(training.y) > MOST_ROWS:
        training, held_out = _training_sample(training), _held_out_sample(held_out, rare)
        notes.append(
            f"Of {len(table.y):,} rows, {len(training.y):,} were sampled for training "
            f"and {len(held_out.y):,} held out for scoring."
        )
    if len(rare):
        held_out = held_out.take(_rare_classes_early(held_out.y, rare.index))
        notes.append(
            f"Rare classes have more than their share of the explained rows: {listed(rare.index)}. "
            "Scores use all held-out rows."
        )
    return replace(table, notes=(*table.notes, *notes)), training, held_out


def _rare_classes(held_out: Table) -> pd.Series:
    """The shares of the classes that have under a tenth of the rows and under half of an even share."""
    if held_out.task != "classification":
        return pd.Series(dtype=float)
    shares = pd.Series(held_out.y).value_counts(normalize=True).sort_index()
    return shares[shares < min(RARE_SHARE, 0.5 / len(shares))]


def _rank_in_class(y: np.ndarray) -> np.ndarray:
    return pd.Series(y).groupby(y).cumcount().to_numpy()


def _training_sample(training: Table) -> Table:
    wanted = np.arange(len(training.y)) < MOST_ROWS
    if training.task == "classification":
        wanted |= _rank_in_class(training.y) < ROWS_OF_A_RARE_CLASS
    return training.take(np.flatnonzero(wanted))


def _held_out_sample(held_out: Table, rare: pd.Series) -> Table:
    """To hold a rare class, the sample grows for all classes alike, which keeps the score unbiased."""
    size = max(MOST_ROWS, EXPLAINED_OF_A_RARE_CLASS / rare.min() if len(rare) else 0)
    wanted = np.arange(len(held_out.y)) < min(size, MOST_HELD_OUT_ROWS)
    if size > MOST_HELD_OUT_ROWS:
        # Ten rows added to so many move the score by at most 0.0001.
        wanted |= _rank_in_class(held_out.y) < EXPLAINED_OF_A_RARE_CLASS
    return held_out.take(np.flatnonzero(wanted))


def _rare_classes_early(y: np.ndarray, rare: pd.Index) -> np.ndarray:
    """An order of the rows in which each rare class has every tenth place, for its first ten rows.

    Many rare classes together take every second place.
    """
    turn, rank = rare.get_indexer(y), _rank_in_class(y)
    moved = np.flatnonzero((turn >= 0) & (rank < EXPLAINED_OF_A_RARE_CLASS))
    places = rank[moved] * max(round(1 / RARE_SHARE), 2 * len(rare)) + 2 * turn[moved] + 1
    moved, places = moved[places.argsort()], np.sort(places)
    others = np.setdiff1d(np.arange(len(y)), moved)
    return np.insert(others, np.minimum(places - np.arange(len(moved)), len(others)), moved)
