"""The whole contract between xaikit and its plugins."""

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("xaikit")
hookimpl = pluggy.HookimplMarker("xaikit")


@dataclass(frozen=True)
class Entry:
    """One named thing that a plugin offers.

    `target` is the thing itself, or its import path as "module:name". A path keeps a heavy library
    unimported until a run asks for it.
    """

    name: str
    summary: str
    target: Any

    def load(self) -> Any:
        return resolve_name(self.target) if isinstance(self.target, str) else self.target


class Hooks:
    @hookspec
    def xaikit_explainers(self) -> Iterable[Entry]:
        """Each target is a class: options are its keyword arguments, and instances are `Explainer`s."""
        return ()

    @hookspec
    def xaikit_datasets(self) -> Iterable[Entry]:
        """Each target is a function `(data_dir: Path | None) -> Table | ImageSet`."""
        return ()

    @hookspec
    def xaikit_models(self) -> Iterable[Entry]:
        """Each target is a function `(schema, task, seed)` that gives an unfitted scikit-learn estimator."""
        return ()

    @hookspec
    def xaikit_metrics(self) -> Iterable[Entry]:
        """Each target is an `AgreementMetric`."""
        return ()

    @hookspec
    def xaikit_checks(self) -> Iterable[Entry]:
        """Each target is a `Check`, or its class. The entry's summary says what the score means."""
        return ()

    @hookspec
    def xaikit_imputers(self) -> Iterable[Entry]:
        """Each target is an `Imputer`, or its class."""
        return ()

    @hookspec
    def xaikit_modalities(self) -> Iterable[Entry]:
        """Each target is a `Modality`, or its class."""
        return ()
