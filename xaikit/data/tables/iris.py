"""Fisher's Iris table, from the copy inside scikit-learn."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_iris

from xaikit.data.tables.table import Table


def iris(data_dir: Path | None = None) -> Table:
    flowers = load_iris()
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    frame = pd.DataFrame(flowers.data, columns=names, index=pd.RangeIndex(1, len(flowers.data) + 1))
    frame["species"] = flowers.target_names[flowers.target]
    return Table.of(frame, "species", name="iris")
