"""Finds what a plugin offers, and runs the checks for each kind of thing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from xaikit.errors import XaikitError, describe, unknown_name
from xaikit.harness.lineup import line_up
from xaikit.interface import traits_of
from xaikit.registry import KINDS, Kind, Registry
from xaikit.testing import explainers, others

_CHECKS: dict[Kind, tuple[Callable[[Any], None], ...]] = {
    "explainer": explainers.CHECKS,
    "dataset": (others.gives_one_table,),
    "model": (others.learns_both_tasks,),
    "metric": (others.prefers_equal_explanations,),
}


@dataclass(frozen=True)
class Outcome:
    subject: str
    check: str
    problem: str | None = None
    """None if the check passed."""

    def __str__(self) -> str:
        line = f"{self.subject}: {self.check}"
        return f"ok      {line}" if self.problem is None else f"FAILED  {line}: {self.problem}"


def check_plugin(plugin: Any) -> None:
    """Raise `AssertionError`, naming each check that fails.

    `plugin` is an installed plugin's name, the name of one thing that it offers, or an explainer object.
    """
    __tracebackhide__ = True
    if failed := [str(outcome) for outcome in run_checks(plugin) if outcome.problem is not None]:
        raise AssertionError("\n".join(failed))


def run_checks(plugin: Any) -> Iterator[Outcome]:
    if not isinstance(plugin, str):
        yield from _outcomes("explainer", type(plugin).__name__, lambda: plugin)
        return
    registry = Registry.installed()
    name, colon, options = plugin.partition(":")
    failures = {label: why for label, why in registry.failures.items() if _same(label, name)}
    offers = [
        (kind, entry.name)
        for kind in KINDS
        for source, entry in registry.offers[kind]
        if _same(source, name) or _same(entry.name, name)
    ]
    if not offers and not failures:
        known = [
            label
            for kind in KINDS
            for source, entry in registry.offers[kind]
            for label in (source, entry.name)
        ]
        raise XaikitError(f"{unknown_name('plugin', name, known)} (install a plugin before checking it)")
    for label, why in failures.items():
        yield Outcome(f"plugin {label}", "loads", why)
    for kind, offered in dict.fromkeys(offers):
        yield from _outcomes(kind, offered, partial(_load, registry, kind, offered, colon + options))


def _same(a: str, b: str) -> bool:
    return len({name.casefold().replace("_", "-").removeprefix("xaikit-") for name in (a, b)}) == 1


def _load(registry: Registry, kind: Kind, name: str, options: str) -> Any:
    target = registry.load(kind, name)
    return next(iter(line_up([name + options], registry).values())) if kind == "explainer" else target


def _outcomes(kind: Kind, name: str, load: Callable[[], Any]) -> Iterator[Outcome]:
    subject = f"{kind} {name}"
    try:
        target = load()
    except Exception as error:
        yield Outcome(subject, "loads", describe(error))
        return
    yield Outcome(subject, "loads")
    if kind == "explainer" and "table" not in traits_of(target).inputs:
        return
    for check in _CHECKS[kind]:
        problem = None
        try:
            check(target)
        except Exception as error:
            problem = describe(error)
        yield Outcome(subject, check.__name__.replace("_", " "), problem)
