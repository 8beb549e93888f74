"""What `xaikit predict` does with a white box: apply it to a table file."""

from pathlib import Path

import pandas as pd

from xaikit.data.tables.reader import read_inputs
from xaikit.whitebox import WhiteBox


def predict_file(
    model: WhiteBox, path: Path, *, header: bool = True, decimal: str | None = None
) -> pd.DataFrame:
    """One prediction for each row of the file, in its order."""
    frame = read_inputs(path, model.inputs, model.categories, header=header, decimal=decimal)
    return pd.DataFrame({"prediction": model.predict(frame)})
