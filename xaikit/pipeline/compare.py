"""`xaikit.compare`: checks its arguments, and hands over to the comparison."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.core.extras import require_torch
from xaikit.core.interface import Scale
from xaikit.core.progress import Progress, silent
from xaikit.data.images.pixels import are_images
from xaikit.data.sources import Source, from_memory, open_dataset
from xaikit.data.tables.table import Task
from xaikit.explainers.given import Given
from xaikit.modalities.table.sampling import sampled_split
from xaikit.modalities.table.subject import subject_of
from xaikit.models.request import OutputRequest
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.cache import remembering
from xaikit.pipeline.lineup import (
    DEFAULT_EXPLAINERS,
    IMAGE_EXPLAINERS,
    OWN_IMAGE_EXPLAINERS,
    Requests,
    line_up,
)
from xaikit.pipeline.setting import Setting
from xaikit.pipeline.tables import compare_on_table
from xaikit.plugins.registry import Registry
from xaikit.result import Result

DEFAULT_ROWS = 100


def compare(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    dataset: str | Path | None = None,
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
    rows: int | None = None,
    background: int = 100,
    regions: int | None = None,
    knowledge: str | Path | None = None,
    data_dir: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = silent,
) -> Result:
    """Explain the same held-out rows with each explainer, and find how and why they disagree.

    `model` is a fitted model, a function, a model file, or the name of a stock model to train. The
    data is `X` and `y`, or `dataset`: a name from `xaikit list`, or a file with its `target` column.
    With `header=False` the file's first row is data, and its columns are named x0, x1, x2, ...
    `decimal` is its decimal mark, for numbers such as 1,234 that have two readings.
    Without labels, a fitted model's predictions stand in for them. The columns in `drop` are left out,
    and for a stock model so are identifiers that are not in `keep`. Up to `rows` held-out rows are
    explained, against `background` training rows. `output`, `explained_class` and `explained_target` are
    as for `explain`.
    On an image data set, `model` is a TENet, its checkpoint or a backbone's name. With a torch model,
    `X` may be images, as for `explain`. An image's features are its `regions`. Finished pieces of the work
    are kept in the folder `cache`, if one is given.

        result = xaikit.compare(model, X, y, explainers=["lime", "shap", "ge"])
        result.save("out/")
    """
    check_numbers(seed, rows=rows, background=background, regions=regions, jobs=jobs)
    if (dataset is None) == (X is None):
        raise XaikitError("give either X and y, or dataset")
    request = OutputRequest(output, explained_class, explained_target)
    registry = Registry.installed()
    options = {"ge": {"knowledge": knowledge}}
    lineup = line_up(DEFAULT_EXPLAINERS if explainers is None else explainers, registry, options)
    drop, keep = ([names] if isinstance(names, str) else list(names) for names in (drop, keep))
    source: Any
    if dataset is None and are_images(X):
        source = X
    elif dataset is None:
        request, y = request.with_labels(y)
        source = from_memory(X, y, target=target, task=task)
    else:
        progress("reading the data", 0.0)
        folder = None if data_dir is None else Path(data_dir)
        source = open_dataset(
            dataset,
            registry,
            target=target,
            task=task,
            data_dir=folder,
            drop=drop,
            header=header,
            decimal=decimal,
        )
    if not isinstance(source, Source):
        request.check_for_images()
        require_torch("work on images")
        from xaikit.modalities.image.case import ImageSetting
        from xaikit.modalities.image.flow import compare_on_images

        if explainers is None:
            lineup = line_up(OWN_IMAGE_EXPLAINERS if dataset is None else IMAGE_EXPLAINERS, registry, options)
        with remembering(cache) as remember:
            on_images = ImageSetting(explained_class, regions, seed, jobs, progress, remember)
            found = compare_on_images(model, source, y, rows, on_images, lineup, registry)
        return _result(found, registry, seed)
    rows = rows or DEFAULT_ROWS
    subject = subject_of(
        model, source, registry, request, given=X, drop=drop, keep=keep, seed=seed, jobs=jobs
    )
    table, training, held_out = sampled_split(subject.table, seed)
    setting = Setting(
        training,
        held_out,
        subject.make_model,
        subject.is_stock,
        rows,
        background,
        seed,
        jobs,
        progress,
        explained_class,
        check=subject.check,
    )
    for label, explainer in lineup.items():
        if isinstance(explainer, Given):
            lineup[label] = explainer.for_rows(source.frame.index, setting.held_out.X.index[:rows])
    with remembering(cache) as remember:
        found = compare_on_table(table, replace(setting, remember=remember), lineup, registry)
    return _result(found, registry, seed)


def _result(found: dict[str, Any], registry: Registry, seed: int) -> Result:
    found["failures"] |= {f"plugin {name}": why for name, why in registry.failures.items()}
    return Result.of(found, seed=seed)
