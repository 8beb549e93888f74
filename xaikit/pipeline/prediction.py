"""What `xaikit predict` does with a white box: apply it to a table file."""

from pathlib import Path

import pandas as pd

from xaikit.core.errors import at
from xaikit.data.tables.reader import read_table
from xaikit.data.tables.table import find_column
from xaikit.whitebox import WhiteBox


def predict_file(model: WhiteBox, path: Path) -> pd.DataFrame:
    """Columns and categories are matched whatever their letter case, as the reader matches them."""
    frame = read_table(path)
    with at(f"{path} lacks a column that the model reads"):
        renamed = {
            name: found for name in model.inputs if (found := find_column(frame, name, "column")) != name
        }
    for name, found in renamed.items():
        frame[name] = frame[found]
    for name, labels in model.categories.items():
        spellings = {label.casefold(): label for label in labels}
        others = (value for value in frame[name].dropna().unique() if value not in labels)
        respelled = {value: spellings[key] for value in others if (key := str(value).casefold()) in spellings}
        frame[name] = frame[name].astype(object).replace(respelled)
    return pd.DataFrame({"prediction": model.predict(frame)})
