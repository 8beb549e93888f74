import numpy as np
import pandas as pd

from xaikit.data.tables.table import Table
from xaikit.modalities.table.sampling import MOST_ROWS, sampled_split


def test_a_large_table_is_sampled_says_so_and_keeps_its_rare_class():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(200_000), "fraud": np.arange(200_000) < 10})
    table, training, held_out = sampled_split(Table.of(frame, "fraud", name="cards"), seed=0)
    assert training.y.sum() == 7
    assert len(held_out.y) == MOST_ROWS <= len(training.y) <= MOST_ROWS + 7
    assert training.X.index.intersection(held_out.X.index).empty
    assert "were sampled" in table.notes[-1]
