"""Finds what the plugins offer, by kind and name."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, Literal, get_args

import pluggy

from xaikit.core.errors import XaikitError, describe, unknown_name
from xaikit.plugins import builtin
from xaikit.plugins.hookspecs import Entry, Hooks

Kind = Literal["explainer", "dataset", "model", "metric", "check", "imputer", "modality"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def plural(kind: Kind) -> str:
    return "modalities" if kind == "modality" else f"{kind}s"


@dataclass(frozen=True)
class Registry:
    offers: dict[Kind, list[tuple[str, Entry]]]
    """For each kind, the entries and the plugin that each came from."""
    failures: dict[str, str]
    """The plugins that could not be loaded, and why."""

    @classmethod
    def installed(cls) -> "Registry":
        offers: dict[Kind, list[tuple[str, Entry]]] = {kind: [] for kind in KINDS}
        failures = {}
        for kind, entry in _built_in():
            offers[kind].append(("xaikit", entry))
        for plugin, load in _loaders().items():
            try:
                found = _entries(load())
            except (Exception, SystemExit) as error:
                failures[plugin] = describe(error)
                continue
            for kind, entry in found:
                # A plugin's entry replaces a built-in one, so a release that adds a name breaks no plugin.
                taken = [(source, one.name.casefold()) for source, one in offers[kind]]
                if (built_in := ("xaikit", entry.name.casefold())) in taken:
                    offers[kind][taken.index(built_in)] = plugin, entry
                else:
                    offers[kind].append((plugin, entry))
        return cls(offers, failures)

    def names(self, kind: Kind) -> list[str]:
        return list(dict.fromkeys(entry.name for _, entry in self.offers[kind]))

    def entry(self, kind: Kind, name: str) -> Entry:
        wanted = name.strip().casefold()
        found = [(plugin, entry) for plugin, entry in self.offers[kind] if entry.name.casefold() == wanted]
        if len(found) > 1:
            plugins = " and ".join(repr(plugin) for plugin, _ in found)
            raise XaikitError(f"the plugins {plugins} both offer the {kind} {name!r}; uninstall one")
        if not found:
            broken = "".join(f" (plugin {plugin!r} failed: {why})" for plugin, why in self.failures.items())
            raise XaikitError(f"{unknown_name(kind, name, self.names(kind))}{broken}")
        return found[0][1]

    def load(self, kind: Kind, name: str) -> Any:
        entry = self.entry(kind, name)
        try:
            return entry.load()
        except XaikitError:
            raise
        except Exception as error:
            raise XaikitError(f"the {kind} {name!r} failed to load: {describe(error)}") from error

    def instance(self, kind: Kind, name: str, modality: str | None = None) -> Any:
        """A check, an imputer or a modality. If `modality` is given, it must take that kind of input."""
        target = self.load(kind, name)
        instance = target() if isinstance(target, type) else target
        if modality is not None and not takes(instance, modality):
            raise XaikitError(f"the {kind} {name!r} does not take {modality}s")
        return instance


def takes(instance: Any, modality: str) -> bool:
    return modality in (getattr(instance, "inputs", None) or [modality])


def _loaders() -> dict[str, Callable[[], Any]]:
    """Each plugin under its entry point's name, with its package's where two have taken the same one."""
    points = _entry_points(tuple((place, _changed_at(place)) for place in sys.path))
    taken = Counter(["xaikit", *(point.name for point in points)])
    return {
        point.name
        if taken[point.name] == 1
        else f"{point.name} ({getattr(point.dist, 'name', '')})": point.load
        for point in points
    }


@lru_cache(maxsize=1)
def _entry_points(places: tuple[tuple[str, int | None], ...]) -> EntryPoints:
    """Reading every package's list takes longer than a small explanation, so only an install repeats it."""
    return entry_points(group="xaikit")


def _changed_at(place: str) -> int | None:
    try:
        return Path(place).stat().st_mtime_ns
    except OSError:
        return None


@cache
def _built_in() -> list[tuple[Kind, Entry]]:
    return _entries(builtin)


def _entries(plugin: Any) -> list[tuple[Kind, Entry]]:
    # A manager for each plugin, because pluggy stops all of its plugins when one fails.
    manager = pluggy.PluginManager("xaikit")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    hooks = {kind: getattr(manager.hook, f"xaikit_{plural(kind)}") for kind in KINDS}
    return [(kind, _checked(entry)) for kind, hook in hooks.items() for found in hook() for entry in found]


def _checked(entry: object) -> Entry:
    if not isinstance(entry, Entry):
        raise TypeError(f"a hook must return xaikit.Entry objects, not {type(entry).__name__}")
    return entry
