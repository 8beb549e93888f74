"""Finds explainers, data sets, models and metrics by name."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from xaikit import builtin
from xaikit.errors import XaikitError, describe, unknown_name
from xaikit.hookspecs import Entry, Hooks

Kind = Literal["explainer", "dataset", "model", "metric"]
KINDS: tuple[Kind, ...] = ("explainer", "dataset", "model", "metric")


@dataclass(frozen=True)
class Registry:
    offers: dict[Kind, list[tuple[str, Entry]]]
    """For each kind, the entries and the plugin that each came from."""
    failures: dict[str, str]
    """The plugins that could not be loaded, and why."""

    @classmethod
    def installed(cls) -> "Registry":
        manager = pluggy.PluginManager("xaikit")
        manager.add_hookspecs(Hooks)
        manager.register(builtin, "xaikit")
        failures = {}
        # pluggy's own loader stops at the first plugin that fails.
        for point in entry_points(group="xaikit"):
            try:
                manager.register(point.load(), point.name)
            except Exception as error:
                failures[point.name] = describe(error)
        offers: dict[Kind, list[tuple[str, Entry]]] = {kind: [] for kind in KINDS}
        for kind in KINDS:
            for hook in getattr(manager.hook, f"xaikit_{kind}s").get_hookimpls():
                try:
                    offers[kind] += [(hook.plugin_name, _checked(entry)) for entry in hook.function()]
                except Exception as error:
                    failures[hook.plugin_name] = describe(error)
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


def _checked(entry: object) -> Entry:
    if not isinstance(entry, Entry):
        raise TypeError(f"a hook must return xaikit.Entry objects, not {type(entry).__name__}")
    return entry
