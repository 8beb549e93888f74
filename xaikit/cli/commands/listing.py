"""`xaikit list`"""

from argparse import Namespace
from collections import Counter
from typing import Any


def add_parser(commands: Any) -> None:
    summary = "list the explainers, data sets, models, checks and the rest, with those of plugins"
    commands.add_parser("list", help=summary, description=summary).set_defaults(run=run)


def run(options: Namespace) -> None:
    from xaikit.plugins.registry import Registry, plural

    registry = Registry.installed()
    width = max(len(entry.name) for offers in registry.offers.values() for _, entry in offers)
    for kind, offers in registry.offers.items():
        print(plural(kind))
        for plugin, entry in offers:
            print(
                f"  {entry.name:<{width}}  {entry.summary}" + ("" if plugin == "xaikit" else f" [{plugin}]")
            )
        for name, count in Counter(entry.name.casefold() for _, entry in offers).items():
            if count > 1:
                print(f"  {count} plugins offer the {kind} {name!r}, so it cannot be used; uninstall one")
    for plugin, why in registry.failures.items():
        print(f"plugin {plugin} failed to load: {why}")
