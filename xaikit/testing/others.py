"""What a plugin's data sets, models and metrics must do. A check raises if they do not."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.data.tables.table import Table
from xaikit.metrics.agreement import AgreementMetric


def gives_one_table(load: Callable[[None], Any]) -> None:
    table, again = load(None), load(None)
    if not isinstance(table, Table):
        raise XaikitError(f"it gives {type(table).__name__}; build a table with xaikit.Table.of")
    if not (table.X.equals(again.X) and np.array_equal(table.y, again.y)):
        raise XaikitError("two calls give different rows")


def learns_both_tasks(make: Callable[..., Any]) -> None:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    for y in (X["a"], (X["a"] > 0).astype(int)):
        table = Table.of(X.assign(y=y), "y", name="check")
        matrix = table.schema.encode(table.X)
        model = make(table.schema, table.task, 0).fit(matrix, table.y)
        predicted = model.predict(matrix) if table.task == "regression" else model.predict_proba(matrix)[:, 1]
        if not np.corrcoef(predicted, table.y)[0, 1] > 0.5:
            raise XaikitError(f"it does not learn a {table.task} on one column")


def prefers_equal_explanations(metric: AgreementMetric) -> None:
    a, b = np.random.default_rng(0).normal(size=(2, 50, 6))
    a[0], a[1] = 0, 1
    same, unrelated = metric(a, a, 3), metric(a, b, 3)
    if any(np.shape(scores) != (50,) or not np.isfinite(scores).all() for scores in (same, unrelated)):
        raise XaikitError("it must give one finite score for each row, also for ties and zeros")
    if not same.mean() > unrelated.mean():
        raise XaikitError("equal explanations must score higher than unrelated ones")
    if not np.allclose(unrelated, metric(a[:, ::-1], b[:, ::-1], 3)):
        raise XaikitError("its score depends on the order of the columns")
