"""What was observed, and how exactly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, TypeAlias

import pandas as pd

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.whitebox.reasoning.domains import OTHER, read_number
from xaikit.whitebox.reasoning.forward import show_value
from xaikit.whitebox.reasoning.system import System, Tolerance

Observed: TypeAlias = Mapping[str, Any] | pd.Series | Iterable[tuple[str, Any]]
Tolerances = float | str | Mapping[str, float | str] | None

EVERY_OUTPUT = "*"
"""In place of a name, for a tolerance on every computed number."""


@dataclass(frozen=True)
class Observations:
    values: dict[str, float]
    """Encoded, by the name of their variable."""
    notes: tuple[str, ...] = ()

    def row(self, system: System) -> dict[str, float]:
        """All the inputs."""
        if lacking := [name for name in system.inputs if name not in self.values]:
            raise XaikitError(f"a row needs every input, and this one lacks {listed(lacking)}")
        return {name: self.values[name] for name in system.inputs}

    def show(self, system: System, name: str) -> str:
        return f"{name}={show_value(system.domains[name].decode(self.values[name]))}"


def find_variable(system: System, name: str) -> str:
    """The variable that the user means, whatever its letter case."""
    if name in system.domains:
        return name
    alike = [own for own in system.domains if own.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    if outputs := [part.output for part in system.components if part.name == name]:
        raise XaikitError(f"{name!r} is a component; its output is the variable {outputs[0]!r}")
    raise unknown_name("variable", name, system.domains)


def read_observations(system: System, observed: Observed, columns: Iterable[str] = ()) -> Observations:
    """`columns` are names that may be given though the model does not read them."""
    if isinstance(observed, pd.DataFrame):
        if len(observed) != 1:
            raise XaikitError(f"expected one row, not a table of {len(observed)}")
        observed = observed.astype(object).iloc[0]
    if isinstance(observed, pd.Series):
        columns = map(str, observed.index)
    pairs = [(str(n), v) for n, v in (observed.items() if hasattr(observed, "items") else observed)]
    unread = _unread(system, [name for name, _ in pairs], set(columns))
    values: dict[str, float] = {}
    typed: dict[str, Any] = {}
    notes = [f"The model does not read {listed(unread)}."] if unread else []
    for given, value in pairs:
        if given in unread:
            continue
        name = find_variable(system, given)
        domain = system.domains[name]
        number = domain.encode(name, value)
        if name in values and domain.decode(values[name]) != domain.decode(number):
            raise XaikitError(
                f"the observations contradict each other: {name}={typed[name]} and {name}={value}"
            )
        values[name], typed[name] = number, value
        if domain.decode(number) == OTHER:
            notes.append(f"The model names no {name} {value!r}, so it counts as {OTHER}.")
    return Observations(values, tuple(notes))


def _unread(system: System, given: list[str], columns: set[str]) -> list[str]:
    """Names to pass over. An evolved model reads few of a row's columns, and does not list the others."""
    known = {name.casefold() for name in system.domains}
    absent = known - {name.casefold() for name in given}
    is_whole_row = not system.is_handwritten and not any(name.casefold() in absent for name in system.inputs)
    return [
        name
        for name in given
        if name.casefold() not in known
        and (
            name in columns or (is_whole_row and not get_close_matches(name.casefold(), absent, cutoff=0.75))
        )
    ]


def read_tolerances(system: System, given: Tolerances) -> dict[str, Tolerance]:
    """From one amount for every computed number, or one for each name. "2%" is a share of the value."""
    amounts = dict(given) if isinstance(given, Mapping) else {} if given is None else {EVERY_OUTPUT: given}
    tolerances = {}
    if EVERY_OUTPUT in amounts:
        computed = [part.output for part in system.formulas if not system.domains[part.output].levels]
        tolerances = dict.fromkeys(computed, _tolerance(amounts.pop(EVERY_OUTPUT), "the tolerance"))
    for typed, amount in amounts.items():
        name = find_variable(system, typed)
        if system.domains[name].levels:
            raise XaikitError(f"{name} is a category or a flag, and can have no tolerance")
        tolerances[name] = _tolerance(amount, f"the tolerance of {name}")
    return tolerances


def with_tolerances(system: System, given: Tolerances) -> System:
    return replace(system, tolerances={**system.tolerances, **read_tolerances(system, given)})


def _tolerance(amount: float | str, what: str) -> Tolerance:
    text = str(amount).strip()
    number = read_number(text.removesuffix("%"), what)
    if number < 0:
        raise XaikitError(f"{what} cannot be negative")
    return Tolerance(share=number / 100) if text.endswith("%") else Tolerance(amount=number)
