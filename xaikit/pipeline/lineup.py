"""From what the user asked for to explainer objects."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from xaikit.core.errors import XaikitError, describe, unknown_name
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.options import split_list, split_options
from xaikit.explainers.given import Given
from xaikit.plugins.registry import Registry

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number"}

DEFAULT_EXPLAINERS = ("lime", "shap", "ge")
IMAGE_EXPLAINERS = (*DEFAULT_EXPLAINERS, "integrated-gradients", "gradcam", "saliency", "tenet")
OWN_IMAGE_EXPLAINERS = ("lime", "shap", "integrated-gradients", "gradcam", "saliency")

Requests = str | Iterable[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Unloadable:
    """Stands in for a plugin that failed to load, so that it is reported like any other failure."""

    error: Exception

    def explain(self, case: Case) -> Explanation:
        raise RuntimeError(f"it failed to load ({describe(self.error)})")


def line_up(
    requests: Requests, registry: Registry, defaults: Mapping[str, Mapping[str, Any]] | None = None
) -> dict[str, Explainer]:
    """Explainers by label. A request is "name", "name:option=value:...", an explainer or attributions.

    `defaults` gives options, by explainer name, that a request may override.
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


def _named(request: str, registry: Registry, defaults: Mapping[str, Mapping[str, Any]]) -> Explainer:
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
    options = dict(defaults.get(entry.name, {}))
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
