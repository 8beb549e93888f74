"""A study's data sets and models, from what the user gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.options import dataset_name, flag_value, split_list, split_options
from xaikit.data.sources import Source, from_memory, open_dataset
from xaikit.data.tables.table import Table
from xaikit.modalities.table.modality import Tables
from xaikit.modalities.table.subject import DEFAULT_MODEL
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.pipeline.resolve import modality_for
from xaikit.plugins.registry import Registry

_FILE_OPTIONS = ("target", "task", "drop", "keep", "name", "header", "decimal")


@dataclass(frozen=True)
class StudyData:
    """One data set, in the form that `xaikit.compare` hands to a modality."""

    name: str
    data: Any
    y: Any = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()

    def table(self) -> Table:
        """For the stock models to learn from."""
        source = self.data
        if not isinstance(source, Source):
            source = from_memory(source, self.y, target=None, task=None)
        elif source.target is None:
            example = f"{self.name}.csv:target={source.frame.columns[-1]}"
            raise XaikitError(f"name the column to predict, as in {example}")
        return replace(source.table(self.drop, self.keep), name=self.name)


def open_datasets(given: Any, registry: Registry, data_dir: str | Path | None) -> list[StudyData]:
    folder = None if data_dir is None else Path(data_dir)
    if isinstance(given, Mapping):
        datasets = [replace(_opened(one, registry, folder), name=str(name)) for name, one in given.items()]
    elif all(isinstance(one, str | Path | Table) for one in _each(given)):
        datasets = [_opened(one, registry, folder) for one in _each(given)]
    else:
        raise XaikitError('a data set is a name, a file or a xaikit.Table; give others as {"name": (X, y)}')
    distinct("data set", [dataset.name for dataset in datasets])
    return datasets


def models_for(given: Any, datasets: Sequence[StudyData], registry: Registry) -> dict[str, dict[str, Any]]:
    """For each data set, its models by label. A stock model is its name, and is for tables only."""
    names = [dataset.name for dataset in datasets]
    tables = [one.name for one in datasets if isinstance(modality_for(one.data, registry, {}), Tables)]
    others = [name for name in names if name not in tables]
    if given is None:
        return {
            name: {DEFAULT_MODEL: DEFAULT_MODEL} if name in tables else {"default": None} for name in names
        }
    labelled = list(given.items()) if isinstance(given, Mapping) else [(None, one) for one in _each(given)]
    labelled = [(str(label or _label(model, registry)), model) for label, model in labelled]
    distinct("model", [label for label, _ in labelled])
    models: dict[str, dict[str, Any]] = {name: {} for name in names}
    for label, model in labelled:
        if not isinstance(model, Mapping):
            is_name = isinstance(model, str) and not Path(model).expanduser().is_file()
            takers = tables if _stock_name(model, registry) else others if is_name and others else names
            model = dict.fromkeys(takers or names, model)
        for name, own in model.items():
            if name not in models:
                raise unknown_name("data set", str(name), names)
            models[name][label] = _for_tables(own, registry) if name in tables else own
    if idle := [name for name in names if not models[name]]:
        raise XaikitError(f"none of the models is for the data set {idle[0]}")
    return models


def distinct(kind: str, names: Sequence[Any]) -> tuple[Any, ...]:
    if not names:
        raise XaikitError(f"name at least one {kind}")
    if twice := [name for place, name in enumerate(names) if name in names[:place]]:
        hints = {"data set": "FILE:name=NAME", "model": '{"label": model}'}
        hint = f"; tell them apart as in {hints[kind]}" if kind in hints else ""
        raise XaikitError(f"the {kind} {twice[0]!r} is asked for twice{hint}")
    return tuple(names)


def _each(given: Any) -> list[Any]:
    if isinstance(given, str) and not Path(given).is_file():
        return split_list(given)
    return list(given) if isinstance(given, list | tuple) else [given]


def _stock_name(model: Any, registry: Registry) -> str | None:
    stock = {name.casefold(): name for name in registry.names("model")}
    return stock.get(model.strip().casefold()) if isinstance(model, str) else None


def _label(model: Any, registry: Registry) -> str:
    if isinstance(model, str | Path):
        return _stock_name(model, registry) or Path(model).name
    return getattr(model, "__name__", type(model).__name__)


def _for_tables(model: Any, registry: Registry) -> Any:
    """A stock model's name, or a fitted model."""
    if names_a_file(model):
        return load_model(Path(model).expanduser())
    return registry.entry("model", model).name if isinstance(model, str) else model


def _opened(dataset: Any, registry: Registry, folder: Path | None) -> StudyData:
    if isinstance(dataset, Table):
        return StudyData(dataset.name, Source.of(dataset))
    if not isinstance(dataset, str | Path):
        return StudyData("", *(dataset if isinstance(dataset, tuple) and len(dataset) == 2 else [dataset]))
    place, settings = split_options(str(dataset))
    options: dict[str, list[Any]] = {option: [] for option in _FILE_OPTIONS}
    is_registered = place.casefold() in map(str.casefold, registry.names("dataset"))
    for option, text in settings:
        if option in options:
            options[option].append(text)
        elif is_registered:
            place += f":{option}={text}"
        else:
            raise unknown_name("data set option", option, options)
    last = {option: (texts or [None])[-1] for option, texts in options.items()}
    data = open_dataset(
        place,
        registry,
        target=last["target"],
        task=last["task"],
        data_dir=folder,
        drop=options["drop"],
        header=all(flag_value("header", text) for text in options["header"]),
        decimal=last["decimal"],
    )
    name = last["name"] or getattr(data, "name", None) or dataset_name(place)
    return StudyData(name, data, None, options["drop"], options["keep"])
