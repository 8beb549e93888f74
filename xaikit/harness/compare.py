"""`xaikit.compare`: checks its arguments, and hands over to the comparison."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from xaikit.data.schema import as_frame
from xaikit.data.sources import load_dataset
from xaikit.data.table import Table, Task
from xaikit.errors import XaikitError
from xaikit.harness.arguments import check_numbers
from xaikit.harness.lineup import DEFAULT_EXPLAINERS, Requests, line_up
from xaikit.harness.setting import Setting
from xaikit.harness.tables import compare_on_table
from xaikit.models.adapter import train_stock, wrap
from xaikit.models.black_box import BlackBox
from xaikit.progress import Progress, silent
from xaikit.registry import Registry
from xaikit.result import Result

DEFAULT_MODEL = "random-forest"


def compare(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    dataset: str | Path | None = None,
    target: str | None = None,
    task: Task | None = None,
    explainers: Requests = DEFAULT_EXPLAINERS,
    rows: int = 100,
    background: int = 100,
    knowledge: str | Path | None = None,
    data_dir: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Result:
    """Explain the same held-out rows with each explainer, and find how and why they disagree.

    `model` is a fitted estimator, a function, or the name of a stock model to train. The data is `X`
    and `y`, or `dataset`: a name from `xaikit list`, or a file with its `target` column. Up to `rows`
    held-out rows are explained, against `background` training rows.

        result = xaikit.compare(model, X, y, explainers=["lime", "shap", "ge"])
        result.save("out/")
    """
    check_numbers(seed, rows=rows, background=background, jobs=jobs)
    if (dataset is None) == (X is None):
        raise XaikitError("give either X and y, or dataset")
    registry = Registry.installed()
    lineup = line_up(explainers, registry, {"ge": {"knowledge": knowledge}})
    model = DEFAULT_MODEL if model is None else model
    if dataset is None:
        table = _table_from(X, y, model, task)
    else:
        progress("reading the data", 0.0)
        folder = None if data_dir is None else Path(data_dir)
        table = load_dataset(dataset, registry, target=target, task=task, data_dir=folder)
    make_model: Callable[[Table], BlackBox]
    if isinstance(model, str):

        def make_model(training: Table) -> BlackBox:
            return train_stock(model, training, registry, seed, jobs)
    else:

        def make_model(training: Table) -> BlackBox:
            sample = training.schema.encode(training.X.iloc[:background])
            return wrap(model, training.schema, sample, given_frame=X is None or hasattr(X, "columns"))

    setting = Setting(
        *table.split(seed), make_model, isinstance(model, str), rows, background, seed, jobs, progress
    )
    found = compare_on_table(table, setting, lineup, registry)
    found["failures"] |= {f"plugin {name}": why for name, why in registry.failures.items()}
    return Result.of(found, seed=seed)


def _table_from(X: Any, y: Any, model: Any, task: Task | None) -> Table:
    frame = as_frame(X)
    if y is None or len(y) != len(frame):
        raise XaikitError(f"y must hold one label for each of the {len(frame)} rows of X")
    target = str(getattr(y, "name", None) or "y")
    while target in frame.columns:
        target += "_"
    if task is None and hasattr(model, "predict"):
        task = "classification" if hasattr(model, "classes_") else "regression"
    return Table.of(frame.assign(**{target: np.ravel(y)}), target, name="table", task=task)
