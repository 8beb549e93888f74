"""`xaikit.study`, from top to bottom."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Explainer, traits_of
from xaikit.core.modality import RunConfig
from xaikit.core.progress import Progress, silent
from xaikit.data.tables.table import Table
from xaikit.modalities.table.modality import Tables
from xaikit.modalities.table.sampling import sampled_split
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.resolve import DEFAULT_QUESTION, Plan, Requests, explainers_for, modality_for
from xaikit.pipeline.study.inputs import StudyData, distinct, models_for, open_datasets
from xaikit.pipeline.study.runs import Figures, Share
from xaikit.pipeline.study.summary import summary_records
from xaikit.pipeline.study.workers import on_cluster, on_this_machine
from xaikit.plugins.registry import Registry
from xaikit.results.result import Result
from xaikit.results.study import Study

MOST_SEEDS = 1000


def study(
    datasets: Any,
    models: Any = None,
    explainers: Requests | None = None,
    seeds: int | Iterable[int] = 5,
    *,
    question: str = DEFAULT_QUESTION,
    checks: str | Sequence[str] = (),
    rows: int | None = None,
    background: int | None = None,
    regions: int | None = None,
    data_dir: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    cache: str | Path | None = None,
    progress: Progress = silent,
) -> Study:
    """Run every explainer on every data set, model and seed, and rank the explainers across it all.

    Parameters
    ----------
    datasets
        Names from `xaikit list`, `Table`s, folders of images, or files as in "cars.csv:target=mpg:drop=name".
        A mapping from names also takes data in memory, as `X` or `(X, y)`.
    models
        Names of stock models, which are trained anew for each run; or fitted models and their files. In a
        mapping from labels, a value may itself map each data set's name to its model. By default
        "random-forest".
    explainers, question, checks, rows, background, regions, data_dir
        As for `xaikit.compare`. `rows` and `background` are counts.
    seeds
        A count, or the seeds themselves.
    jobs, scheduler
        The number of cores, or the address or client of a Dask cluster. Neither changes a number.
    cache
        A folder in which to keep finished pieces of the work.
    progress
        Is called with the name of the current stage, and the share of it that is done.

    Returns
    -------
    Study
        The ranking, paired tests, tables for a paper, and each run's own result.

    Examples
    --------
    >>> study = xaikit.study(["iris", "quadratic"], ["random-forest", "mlp"], ["lime", "shap"], seeds=5)
    >>> print(study.to_latex())
    """
    check_numbers(0, rows=rows, background=background, regions=regions, jobs=jobs)
    registry, seeds = Registry.installed(), _seeds(seeds)
    # Before the data is read, so that a slip in a name is noticed at once.
    chosen = {} if explainers is None else explainers_for(explainers, registry)
    plan = Plan.of(chosen, registry, checks, question=question)
    if any(hasattr(explainer, "for_rows") for explainer in chosen.values()):
        raise XaikitError("a study chooses its own rows, so attributions from elsewhere belong in compare")
    progress("reading the data", 0.0)
    opened = open_datasets(datasets, registry, data_dir)
    own_models = models_for(models, opened, registry)
    chosen = chosen or explainers_for(_default_explainers(opened, registry), registry)
    folder = None if cache is None else Path(cache).expanduser().absolute()
    shares, records = [], {}
    for dataset in opened:
        own = own_models[dataset.name]
        is_table = isinstance(modality_for(dataset.data, registry, {}), Tables)
        stock = [is_table and isinstance(model, str) for model in own.values()]
        table = dataset.table() if any(stock) else None
        for seed in seeds:
            split = None
            if table is not None:
                noted, training, held_out = sampled_split(table, seed)
                records[dataset.name], split = _table_record(noted), (training, held_out)
            config = RunConfig(rows=rows, background=background, regions=regions, seed=seed)
            # Stock models need only the split, which is far smaller than a large table.
            sent = replace(dataset, data=None, y=None) if all(stock) else dataset
            shares.append(Share(sent, split, own, chosen, tuple(plan.checks), plan.question, config, folder))
    shares.sort(key=lambda share: share.config.seed)
    runs = _run_all(shares, jobs, scheduler, progress)
    names, labels = (
        list(own_models),
        list(dict.fromkeys(label for own in own_models.values() for label in own)),
    )
    runs.sort(key=lambda run: (names.index(run["dataset"]), labels.index(run["model"]), run["seed"]))
    _check_something_ran(runs, chosen)
    results = {
        (run["dataset"], run["model"], run["seed"]): run.pop("result") for run in runs if "result" in run
    }
    grid = {
        "datasets": {name: records.get(name) or _dataset_record(name, runs, results) for name in names},
        "models": labels,
        "explainers": list(chosen),
        "seeds": seeds,
        "rows": rows or max(len(result.record.rows.ids) for result in results.values()),
    }
    checks_run = {
        name: one for result in results.values() for name, one in result.record.check_definitions.items()
    }
    grid["checks"] = [name for name, check in plan.checks.items() if not check.default and name in checks_run]
    summary = summary_records(runs, checks_run, plan.question)
    return Study.of({"grid": grid, "check_definitions": checks_run, **summary, "runs": runs}, results)


def _run_all(shares: Sequence[Share], jobs: int | None, scheduler: Any, progress: Progress) -> list[Figures]:
    runs: list[Figures] = []
    total = sum(len(share.models) for share in shares)

    def report(stage: str = "", _: float = 0.0) -> None:
        progress(f"{len(runs)} of {total} runs done{stage and ': '}{stage}", len(runs) / total)

    report()
    for done in on_this_machine(shares, jobs, report) if scheduler is None else on_cluster(shares, scheduler):
        runs += done
        report()
    return runs


def _seeds(seeds: int | Iterable[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Iterable):
        check_numbers(0, seeds=seeds)
        seeds = range(min(seeds, MOST_SEEDS + 1))
    if len(seeds := list(seeds)) > MOST_SEEDS:
        raise XaikitError(f"a study takes at most {MOST_SEEDS:,} seeds")
    for seed in seeds:
        check_numbers(seed)
    return distinct("seed", sorted(map(int, seeds)))


def _default_explainers(datasets: Sequence[StudyData], registry: Registry) -> list[str]:
    """Those that are a default on every data set."""
    first, *others = (modality_for(one.data, registry, {}).default_explainers(one.data) for one in datasets)
    return [name for name in first if all(name in other for other in others)]


def _table_record(table: Table) -> dict[str, Any]:
    rows, features = table.X.shape
    return {
        "rows": rows,
        "features": features,
        "target": table.target,
        "task": table.task,
        "notes": table.notes,
    }


def _dataset_record(name: str, runs: Sequence[Figures], results: Mapping[Any, Result]) -> dict[str, Any]:
    """Without a stock model, a data set is known only from its runs."""
    for (dataset, *_), result in results.items():
        if dataset == name:
            record = result.record.dataset
            facts = {key: getattr(record, key) for key in ("rows", "features", "target", "task", "notes")}
            return facts | {"features": len(record.features)}
    run = next(run for run in runs if run["dataset"] == name)
    raise XaikitError(f"every run on {name} failed: {run['failures'][run['model']]}")


def _check_something_ran(runs: Sequence[Figures], chosen: Mapping[str, Explainer]) -> None:
    """A strict explainer that fails everywhere was given bad input. Anything else is only reported."""
    reasons = {name: why for run in runs for name, why in run["failures"].items()}
    for name, why in reasons.items():
        is_bad_input = name in chosen and traits_of(chosen[name]).strict
        if not any(name in run["scores"] if is_bad_input else run["scores"] for run in runs):
            raise XaikitError(f"{name} failed in every run: {why}")
