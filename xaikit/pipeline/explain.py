"""`xaikit.explain`: one explainer on the rows that the user picks."""

from collections.abc import Mapping, Sequence
from typing import Any

from xaikit.core.interface import Explanation, Scale
from xaikit.core.modality import RunConfig
from xaikit.core.progress import Progress, silent
from xaikit.core.threads import within_jobs
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.resolve import explainers_for, modality_for
from xaikit.plugins.registry import Registry


@within_jobs
def explain(
    model: Any,
    rows: Any,
    *,
    explainer: Any = "shap",
    background: Any = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    regions: int | None = None,
    output: Scale = "probability",
    explained_class: Any = None,
    explained_target: int | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Explain a model's output for each row, with one explainer.

    Parameters
    ----------
    model
        A fitted model, a function, or a model file.
    rows
        A DataFrame or an array. With a torch model they may be images: a batch as the model takes it,
        or files.
    explainer
        A name from `xaikit list`, with any options as in "lime:samples=20000", or an explainer object.
    background
        The rows that stand for "this feature is unknown". All are used, so SHAP's time grows with them;
        100 are usually enough. A hidden region of an image takes their median colour.
    groups
        Columns that count as one feature, by its name: `{"size": ["length", "height"]}`.
    regions
        For images, the number of superpixels.
    output
        For a classifier: "probability", "log-odds", or "value", which is the model's own raw score.
    explained_class
        A label, or "predicted" for each row's own class. By default it is the second class of two, and
        the predicted class of more.
    explained_target
        For a model of several targets, the position of the one to explain.
    seed
        One seed gives one answer.
    jobs
        The number of cores to use; by default all.
    progress
        Is called with the name of the current stage, and the share of it that is done.

    Returns
    -------
    Explanation
        A value for each row and feature, with their unit, class and scale.

    Examples
    --------
    >>> xaikit.explain(model, X_test[:5], explainer="lime", background=X_train[:100]).to_frame()
    """
    check_numbers(seed, regions=regions, jobs=jobs)
    registry = Registry.installed()
    (chosen,) = explainers_for([explainer], registry).values()
    config = RunConfig(
        output=output,
        explained_class=explained_class,
        explained_target=explained_target,
        background=background,
        groups=groups,
        regions=regions,
        seed=seed,
        jobs=jobs,
        progress=progress,
    )
    return modality_for(rows, registry, {}).explain(model, rows, chosen, config)
