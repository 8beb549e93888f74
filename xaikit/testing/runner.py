"""Finds what a plugin offers, and runs the checks for each kind of thing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

from xaikit.core.errors import XaikitError, describe, unknown_name
from xaikit.core.extras import require_torch
from xaikit.core.interface import Explainer, traits_of
from xaikit.pipeline.resolve import explainers_for
from xaikit.plugins.registry import KINDS, Kind, Registry
from xaikit.testing import explainers, others

_CHECKS: dict[Kind, tuple[Callable[[Any], None], ...]] = {
    "dataset": (others.gives_one_table,),
    "model": (others.learns_both_tasks,),
    "metric": (others.prefers_equal_explanations,),
    "check": (others.scores_each_row_within_its_bounds, others.tells_explanations_apart),
    "imputer": (others.gives_the_output_when_nothing_is_removed, others.removes_features_repeatably),
    "modality": (others.leaves_tables_alone, others.explains_its_own_example),
}


@dataclass(frozen=True)
class Outcome:
    subject: str
    check: str
    problem: str | None = None
    """None if the check passed, or was skipped."""
    skipped: bool = False

    def __str__(self) -> str:
        line = f"{self.subject}: {self.check}"
        if self.problem is not None:
            return f"FAILED  {line}: {self.problem}"
        return f"{'skipped' if self.skipped else 'ok':8}{line}"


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
    if kind in ("check", "imputer", "modality"):
        return registry.instance(kind, name)
    target = registry.load(kind, name)
    return next(iter(explainers_for([name + options], registry).values())) if kind == "explainer" else target


def _outcomes(kind: Kind, name: str, load: Callable[[], Any]) -> Iterator[Outcome]:
    subject = f"{kind} {name}"
    try:
        target = load()
    except Exception as error:
        yield Outcome(subject, "loads", describe(error))
        return
    yield Outcome(subject, "loads")
    if kind != "explainer":
        yield from _checked(subject, target, _CHECKS[kind])
        return
    inputs = traits_of(target).inputs or ("table", "image")
    if "table" in inputs:
        yield from _on_its_input(subject, "tables", target, explainers)
    if "image" in inputs or hasattr(target, "for_images"):
        try:
            require_torch("an explainer of images")
            from xaikit.modalities.image.case import for_images
            from xaikit.testing import images

            target = for_images(target)
        except XaikitError as error:
            yield Outcome(subject, f"images ({error})", skipped=True)
        except Exception as error:
            yield Outcome(subject, "loads for images", describe(error))
        else:
            yield from _on_its_input(subject, "images", target, images)


def _on_its_input(subject: str, inputs: str, explainer: Explainer, checks: ModuleType) -> Iterator[Outcome]:
    """One that looks inside the model may refuse that of the checks, as `tenet` does all but a TENet."""
    if not traits_of(explainer).model_agnostic:
        try:
            explainer.explain(checks.usual_case())
        except Exception as error:
            if isinstance(error, XaikitError) and error.__cause__ is None:
                yield Outcome(subject, f"{inputs} ({error})", skipped=True)
                return
    needless = checks.OF_RIGHT_ANSWERS if traits_of(explainer).ignores_model else ()
    yield from _checked(subject, explainer, [check for check in checks.CHECKS if check not in needless])


def _checked(subject: str, target: Any, checks: Iterable[Callable[[Any], None]]) -> Iterator[Outcome]:
    for check in checks:
        problem = None
        try:
            check(target)
        except Exception as error:
            problem = describe(error)
        yield Outcome(subject, check.__name__.replace("_", " "), problem)
