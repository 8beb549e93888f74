"""`xaikit.compare`: checks its arguments, and hands over to the flow."""

from collections.abc import Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Scale
from xaikit.core.modality import RunConfig
from xaikit.core.options import split_list
from xaikit.core.progress import Progress, silent
from xaikit.core.threads import within_jobs
from xaikit.data.sources import open_dataset
from xaikit.data.tables.table import Table, Task
from xaikit.pipeline.arguments import check_numbers, names_in
from xaikit.pipeline.cache import remembering
from xaikit.pipeline.flow import evaluate
from xaikit.pipeline.resolve import DEFAULT_QUESTION, Plan, Requests, explainers_for, modality_for
from xaikit.plugins.registry import Registry
from xaikit.results.result import Result


@within_jobs
def compare(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    dataset: str | Path | Table | None = None,
    target: str | None = None,
    header: bool = True,
    decimal: str | None = None,
    task: Task | None = None,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    output: Scale = "probability",
    explained_class: Any = None,
    explained_target: int | str | None = None,
    explainers: Requests | None = None,
    checks: str | Sequence[str] = (),
    question: str = DEFAULT_QUESTION,
    rows: Any = None,
    background: Any = None,
    id_column: str | None = None,
    row_ids: str | Sequence[Any] | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    regions: int | None = None,
    knowledge: str | Path | None = None,
    data_dir: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = silent,
) -> Result:
    """Explain the same rows with several explainers, score each answer, and find why they differ.

    Parameters
    ----------
    model
        A fitted model, a function, a model file, or the name of a stock model to train (by default
        "random-forest"). On an image data set: a TENet, its checkpoint, or a backbone's name.
    X, y
        The data and its labels. Without `y`, a fitted model's predictions stand in for them. With a torch
        model, `X` may be images.
    dataset, target, task
        In place of `X` and `y`: a name from `xaikit list`, or a file and its column to predict. The task,
        "classification" or "regression", is guessed from the target unless it is given.
    header, decimal
        With `header=False` the file's first row is data, and its columns are named x0, x1, x2 and so on.
        `decimal` is its decimal mark, for numbers such as 1,234 that have two readings.
    drop, keep
        Columns to leave out, and columns to keep although they look like identifiers.
    output, explained_class, explained_target
        What is explained, as for `xaikit.explain`.
    explainers
        Names with any options, explainer objects, or attributions from elsewhere; as a list, or as a
        mapping from labels. For a table, by default "lime", "shap" and "ge".
    checks
        Names of checks to run besides the default ones.
    question
        The one that the verdict answers: "reliance", "evidence" or "sensitivity". All three are scored.
    rows
        The rows to explain, from one up, as a DataFrame, an array or a file. Or how many of the data's to
        explain: by default 100, or 8 photographs.
    background
        The rows that stand for "this feature is unknown", in the same ways. By default 100 of the data's.
    id_column, row_ids
        The column that names the rows, in place of the index, and the names of the rows to explain.
    groups
        Columns that count as one feature, by its name: `{"size": ["length", "height"]}`.
    regions
        For images, the number of superpixels.
    knowledge
        A file of what is already known, for the white-box search.
    data_dir
        Where a data set's files are.
    seed
        One seed gives one result, on any number of cores.
    jobs
        The number of cores to use; by default all.
    cache
        A folder in which to keep finished pieces of the work.
    progress
        Is called with the name of the current stage, and the share of it that is done.

    Returns
    -------
    Result
        Print it for the findings in words, or `save` it as a report.

    Examples
    --------
    >>> result = xaikit.compare(model, X, y, explainers=["lime", "shap", "ge"])
    >>> result.save("out/")
    """
    counts = {
        name: given
        for name, given in (("rows", rows), ("background", background))
        if isinstance(given, Number)
    }
    check_numbers(seed, regions=regions, jobs=jobs, **counts)
    if (
        dataset is None
        and X is None
        and rows is not None
        and "rows" not in counts
        and "background" not in counts
    ):
        X = background
    if (dataset is None) == (X is None):
        raise XaikitError("give either X and y, or dataset")
    registry, options = Registry.installed(), {"knowledge": knowledge}
    drop, keep = names_in(drop), names_in(keep)
    # Before the data is read, so that a slip in a name is noticed at once.
    chosen = None if explainers is None else explainers_for(explainers, registry, options)
    failures: dict[str, str] = {}
    if dataset is not None:
        progress("reading the data", 0.0)
        folder = None if data_dir is None else Path(data_dir)
        X = open_dataset(
            dataset,
            registry,
            target=target,
            task=task,
            data_dir=folder,
            drop=drop,
            header=header,
            decimal=decimal,
        )
    modality = modality_for(X, registry, failures)
    chosen = chosen or explainers_for(modality.default_explainers(X), registry, options)
    plan = Plan.of(chosen, registry, checks, failures, question)
    with remembering(cache) as remember:
        config = RunConfig(
            target=target,
            task=task,
            drop=drop,
            keep=keep,
            output=output,
            explained_class=explained_class,
            explained_target=explained_target,
            rows=rows,
            background=background,
            id_column=id_column,
            row_ids=split_list(row_ids)
            if isinstance(row_ids, str)
            else None
            if row_ids is None
            else names_in(row_ids),
            groups=groups,
            regions=regions,
            seed=seed,
            jobs=jobs,
            progress=progress,
            remember=remember,
        )
        return Result.of(evaluate(modality.prepare(model, X, y, config), plan))
