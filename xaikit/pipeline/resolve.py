"""From what the user asked for by name to the objects that do the work."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from xaikit.core.check import Check
from xaikit.core.errors import XaikitError, describe, unknown_name
from xaikit.core.game import Imputer
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.modality import Modality
from xaikit.core.options import split_list, split_options
from xaikit.evaluation.questions.removal import Removal
from xaikit.explainers.given import Given
from xaikit.plugins.hookspecs import Entry
from xaikit.plugins.registry import Registry, takes

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number"}

DEFAULT_QUESTION = "reliance"

Requests = str | Iterable[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Plan:
    """What a comparison runs."""

    explainers: Mapping[str, Explainer]
    checks: Mapping[str, Check]
    meanings: Mapping[str, str]
    metrics: Mapping[str, Entry]
    failures: Mapping[str, str]
    """The plugins that could not be loaded, and why."""
    imputers: Mapping[str, Imputer]
    question: str
    """The one that the verdict answers."""
    brief: bool = False
    """For a study: only the scores, without the agreement tables, the ladder and the other sections."""

    @classmethod
    def of(
        cls,
        explainers: Mapping[str, Explainer],
        registry: Registry,
        checks: str | Sequence[str] = (),
        failures: Mapping[str, str] | None = None,
        question: str = DEFAULT_QUESTION,
    ) -> "Plan":
        """`checks` names those to run besides the default ones."""
        failed = {**(failures or {}), **{f"plugin {name}": why for name, why in registry.failures.items()}}
        named = split_list(checks) if isinstance(checks, str) else checks
        asked = {registry.entry("check", name).name for name in named}
        chosen, meanings, metrics, imputers = {}, {}, {}, {}
        for name in registry.names("check"):
            with _reported(f"check {name}", failed):
                check = with_defaults(registry.instance("check", name))
                if check.default or name in asked:
                    chosen[name], meanings[name] = check, registry.entry("check", name).summary
        for name in registry.names("metric"):
            with _reported(f"metric {name}", failed):
                metrics[name] = registry.entry("metric", name)
        for name in registry.names("imputer"):
            with _reported(f"imputer {name}", failed):
                imputers[name] = registry.instance("imputer", name)
                meanings[name] = (
                    f"As reliance, with features removed by: {registry.entry('imputer', name).summary}."
                )
        questions = [name for name, check in chosen.items() if check.question == name]
        if (wanted := str(question).strip().casefold()) not in questions:
            raise unknown_name("question", str(question), questions)
        return cls(explainers, chosen, meanings, metrics, failed, imputers, wanted)

    def checks_for(self, case: Case) -> dict[str, Check]:
        """Each imputer that judges none of the questions gets a check of its own, under its name."""
        judges = [check.imputer_for(case) for check in self.checks.values() if hasattr(check, "imputer_for")]
        removals = {
            name: Removal(f"Removal by {imputer.title}", imputer)
            for name, imputer in self.imputers.items()
            if takes(imputer, case.modality) and type(imputer) not in map(type, judges)
        }
        return {name: check for name, check in self.checks.items() if takes(check, case.modality)} | removals


def modality_for(data: Any, registry: Registry, failures: dict[str, str]) -> Modality:
    """Of those that accept the data, the one that was registered last. So a plugin's comes first."""
    for name in reversed(registry.names("modality")):
        with _reported(f"modality {name}", failures):
            if (modality := registry.instance("modality", name)).accepts(data):
                return modality
    raise XaikitError("; ".join([f"no modality takes a {type(data).__name__}", *failures.values()]))


@contextmanager
def _reported(label: str, failures: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failures[label] = describe(error)


def with_defaults(check: Any) -> Check:
    """A check need not subclass `Check`."""
    if not (hasattr(check, "title") and hasattr(check, "score")):
        raise TypeError("a check needs a title and a score method")
    for name in Check.__annotations__:
        if not hasattr(check, name):
            object.__setattr__(check, name, getattr(Check, name))
    return check


@dataclass(frozen=True)
class Unloadable:
    """Stands in for a plugin that failed to load, so that it is reported like any other failure."""

    error: Exception

    def explain(self, case: Case) -> Explanation:
        raise RuntimeError(f"it failed to load ({describe(self.error)})")


def explainers_for(
    requests: Requests, registry: Registry, defaults: Mapping[str, Any] | None = None
) -> dict[str, Explainer]:
    """Explainers by label. A request is "name", "name:option=value:...", an explainer or attributions.

    `defaults` gives options to each explainer that has them, unless its request does.
    """
    if isinstance(requests, str):
        requests = split_list(requests)
    labelled = requests.items() if isinstance(requests, Mapping) else ((_label(one), one) for one in requests)
    explainers = {}
    for label, request in labelled:
        if label in explainers:
            raise XaikitError(f"the explainer {label!r} is asked for twice")
        if Given.takes(request):
            request = Given(request)
        explainers[label] = _named(request, registry, defaults or {}) if isinstance(request, str) else request
        if not hasattr(explainers[label], "explain"):
            raise XaikitError(f"{label} is no explainer: it has no explain method")
    if not explainers:
        raise XaikitError("name at least one explainer")
    return explainers


def _label(request: Any) -> str:
    if Given.takes(request):
        return Path(request).name if isinstance(request, str | Path) else "given"
    if not isinstance(request, str):
        return type(request).__name__
    name, colon, options = request.strip().partition(":")
    return name.casefold() + colon + options


def _named(request: str, registry: Registry, defaults: Mapping[str, Any]) -> Explainer:
    name, settings = split_options(request)
    if ":" in name:
        raise XaikitError(f"write each option as OPTION=VALUE, as in lime:samples=500, not {request!r}")
    try:
        entry = registry.entry("explainer", name)
    except XaikitError as error:
        # A plugin that failed on import could not say what it offers.
        if registry.failures and name.casefold() not in map(str.casefold, registry.names("explainer")):
            return Unloadable(error)
        raise
    try:
        make = entry.load()
    except XaikitError:
        raise
    except Exception as error:
        return Unloadable(error)
    parameters = signature(make).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    options = {
        option: value for option, value in defaults.items() if option in parameters and value is not None
    }
    for option, text in settings:
        if option not in parameters and not takes_any:
            raise unknown_name(f"{entry.name} option", option, parameters)
        options[option] = _option_value(option, text, getattr(parameters.get(option), "annotation", None))
    try:
        return make(**options)
    except Exception as error:
        if settings:
            raise XaikitError(f"bad options in {request!r}: {describe(error)}") from error
        return Unloadable(error)


def _option_value(option: str, text: str, annotation: Any) -> Any:
    """Read as JSON, or else left as text. An option that is annotated as a number or flag must be one."""
    value = text
    with suppress(ValueError):
        value = json.loads(text.lower())
    kinds = set(get_args(annotation) or [annotation])
    if len(wanted := kinds - {type(None)}) == 1 and (kind := wanted.pop()) in _TYPE_NAMES:
        is_number = kind is float and type(value) is int
        if type(value) not in kinds and not is_number:
            raise XaikitError(f"the option {option} must be {_TYPE_NAMES[kind]}, not {text!r}")
    return value
