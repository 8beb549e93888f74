"""`xaikit.study`, from top to bottom."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.interface import Explainer, traits_of
from xaikit.core.modality import RunConfig
from xaikit.core.options import flag_value, split_list, split_options
from xaikit.core.progress import Progress, silent
from xaikit.data.sources import Source, open_dataset
from xaikit.data.tables.table import Table
from xaikit.modalities.table.modality import Tables
from xaikit.modalities.table.sampling import sampled_split
from xaikit.modalities.table.selection import DEFAULT_ROWS
from xaikit.modalities.table.subject import DEFAULT_MODEL
from xaikit.models.adapters.files import names_a_file
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.resolve import DEFAULT_QUESTION, Plan, Requests, explainers_for
from xaikit.pipeline.study.runs import Figures, Share
from xaikit.pipeline.study.summary import summary_records
from xaikit.pipeline.study.workers import on_cluster, on_this_machine
from xaikit.plugins.registry import Registry
from xaikit.results.study import Study

MOST_SEEDS = 1000


def study(
    datasets: str | Path | Table | Iterable[str | Path | Table],
    models: str | Iterable[str] = DEFAULT_MODEL,
    explainers: Requests | None = None,
    seeds: int | Iterable[int] = 5,
    *,
    question: str = DEFAULT_QUESTION,
    checks: str | Sequence[str] = (),
    rows: int = DEFAULT_ROWS,
    background: int = 100,
    data_dir: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    cache: str | Path | None = None,
    progress: Progress = silent,
) -> Study:
    """Run every explainer on every data set, model and seed, and rank the explainers across it all.

    A data set is a name from `xaikit list`, a `Table`, or a file as in "cars.csv:target=mpg:drop=name".
    Models are names from `xaikit list`, trained anew for each run. `seeds` is a count, or the seeds
    themselves. The work is spread over `jobs` cores, or over the Dask cluster whose address or client
    is `scheduler`; neither changes a number. Finished pieces are kept in the folder `cache`.

        found = xaikit.study(["iris", "quadratic"], ["random-forest", "mlp"], ["lime", "shap"], seeds=5)
        found.ranking
    """
    check_numbers(0, rows=rows, background=background, jobs=jobs)
    registry, seeds = Registry.installed(), _seeds(seeds)
    names = _distinct("model", [_model_name(model, registry) for model in _each(models)])
    chosen = explainers_for(Tables().default_explainers(None) if explainers is None else explainers, registry)
    plan = Plan.of(chosen, registry, checks, question=question)
    if any(hasattr(explainer, "for_rows") for explainer in chosen.values()):
        raise XaikitError("a study trains its own models, so attributions from elsewhere belong in compare")
    progress("reading the data", 0.0)
    tables = [_table(dataset, registry, data_dir) for dataset in _each(datasets)]
    _distinct("data set", [table.name for table in tables])
    folder = None if cache is None else Path(cache).expanduser().absolute()
    shares, records = [], {}
    for seed in seeds:
        for table in tables:
            noted, training, held_out = sampled_split(table, seed)
            records[table.name] = _dataset_record(noted)
            config = RunConfig(rows=rows, background=background, seed=seed)
            shares.append(
                Share(table.name, training, held_out, names, chosen, tuple(plan.checks), config, folder)
            )

    runs: list[Figures] = []
    total = len(shares) * len(names)

    def report(stage: str = "", _: float = 0.0) -> None:
        progress(f"{len(runs)} of {total} runs done{stage and ': '}{stage}", len(runs) / total)

    report()
    for done in on_this_machine(shares, jobs, report) if scheduler is None else on_cluster(shares, scheduler):
        runs += done
        report()
    runs.sort(key=lambda r: (list(records).index(r["dataset"]), names.index(r["model"]), r["seed"]))
    _check_something_ran(runs, chosen)
    grid = {"datasets": records, "models": names, "explainers": list(chosen), "seeds": seeds, "rows": rows}
    checks_run = {name: check for run in runs for name, check in run.pop("check_definitions", {}).items()}
    summary = summary_records(runs, checks_run, plan.question)
    return Study.of({"grid": grid, "check_definitions": checks_run, **summary, "runs": runs})


def _each(given: Any) -> list[Any]:
    if isinstance(given, str) and not Path(given).is_file():
        return split_list(given)
    return list(given) if isinstance(given, list | tuple) else [given]


def _distinct(kind: str, names: Sequence[Any]) -> tuple[Any, ...]:
    if not names:
        raise XaikitError(f"name at least one {kind}")
    if twice := [name for place, name in enumerate(names) if name in names[:place]]:
        hint = "; tell them apart as in FILE:name=NAME" if kind == "data set" else ""
        raise XaikitError(f"the {kind} {twice[0]!r} is asked for twice{hint}")
    return tuple(names)


def _seeds(seeds: int | Iterable[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Iterable):
        check_numbers(0, seeds=seeds)
        seeds = range(min(seeds, MOST_SEEDS + 1))
    if len(seeds := list(seeds)) > MOST_SEEDS:
        raise XaikitError(f"a study takes at most {MOST_SEEDS:,} seeds")
    for seed in seeds:
        check_numbers(seed)
    return _distinct("seed", sorted(map(int, seeds)))


def _model_name(model: Any, registry: Registry) -> str:
    if not isinstance(model, str) or names_a_file(model):
        raise XaikitError("a study trains its models, so give their names; compare takes a fitted one")
    return registry.entry("model", model).name


def _table(dataset: Any, registry: Registry, data_dir: str | Path | None) -> Table:
    if isinstance(dataset, Table):
        return dataset
    if not isinstance(dataset, str | Path):
        raise XaikitError("a data set is a name, a file, or xaikit.Table.of(frame, target, name=...)")
    place, settings = split_options(str(dataset))
    options: dict[str, list[Any]] = {
        option: [] for option in ("target", "task", "drop", "keep", "name", "header", "decimal")
    }
    for option, text in settings:
        if option not in options:
            raise unknown_name("data set option", option, options)
        options[option].append(text)
    target, task, name, decimal = (
        (options[key] or [None])[-1] for key in ("target", "task", "name", "decimal")
    )
    folder = None if data_dir is None else Path(data_dir)
    header = all(flag_value("header", text) for text in options["header"])
    source = open_dataset(
        place,
        registry,
        target=target,
        task=task,
        data_dir=folder,
        drop=options["drop"],
        header=header,
        decimal=decimal,
    )
    if not isinstance(source, Source):
        raise XaikitError(f"{place} holds images, and a study takes tables; compare takes images")
    if source.target is None:
        raise XaikitError(f"name the column to predict, as in {place}:target={source.frame.columns[-1]}")
    table = source.table(options["drop"], options["keep"])
    return replace(table, name=name or table.name)


def _dataset_record(table: Table) -> dict[str, Any]:
    rows, features = table.X.shape
    return {
        "rows": rows,
        "features": features,
        "target": table.target,
        "task": table.task,
        "notes": table.notes,
    }


def _check_something_ran(runs: Sequence[Figures], chosen: Mapping[str, Explainer]) -> None:
    """A strict explainer that fails everywhere was given bad input. Anything else is only reported."""
    reasons = {name: why for run in runs for name, why in run["failures"].items()}
    for name, why in reasons.items():
        is_bad_input = name in chosen and traits_of(chosen[name]).strict
        if not any(name in run["scores"] if is_bad_input else run["scores"] for run in runs):
            raise XaikitError(f"{name} failed in every run: {why}")
