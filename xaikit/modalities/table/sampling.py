"""How much of a large table a comparison uses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xaikit.data.tables.table import Table

# More rows would only deepen the stock forest, and every explainer's time grows with it.
MOST_ROWS = 20_000
ROWS_OF_A_RARE_CLASS = 50


def sampled_split(table: Table, seed: int) -> tuple[Table, Table, Table]:
    """The table, with a note if it was sampled, and its training and held-out rows."""
    training, held_out = table.split(seed)
    if len(training.y) <= MOST_ROWS:
        return table, training, held_out
    wanted = np.arange(len(training.y)) < MOST_ROWS
    if table.task == "classification":
        wanted |= pd.Series(training.y).groupby(training.y).cumcount().to_numpy() < ROWS_OF_A_RARE_CLASS
    training = training.take(np.flatnonzero(wanted))
    held_out = held_out.take(np.arange(min(len(held_out.y), MOST_ROWS)))
    note = (
        f"Of {len(table.y):,} rows, {len(training.y):,} were sampled for training "
        f"and {len(held_out.y):,} held out for scoring."
    )
    return replace(table, notes=(*table.notes, note)), training, held_out
