"""Tests whether some faults would account for the observations, and finds a minimal conflict if not."""

from collections.abc import Mapping, Sequence

from xaikit.whitebox.reasoning.solving.premises import Premises, margins
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import Component, System

Names = frozenset[str]


class ConflictFinder:
    """An exact observation cuts the model apart, so each independent part gets a solver of its own."""

    def __init__(self, system: System, observed: Mapping[str, float], budget: Budget) -> None:
        margin = margins(system, observed)
        known = {name for name in observed if not margin[name]}
        groups = (
            []
            if _fits_as_it_runs(system, observed, margin)
            else _independent(_bearing_on(system, observed), known)
        )
        parts = (_Part(Premises(system, group, observed, margin, budget)) for group in groups)
        self._parts = [part for part in parts if part.conflict(frozenset()) is not True]

    @property
    def are_minimal(self) -> bool:
        return all(part.are_minimal for part in self._parts)

    def conflict(self, faulty: Names) -> Names | bool | None:
        """Other components that cannot all work; True if there are none; None if the solver cannot tell."""
        verdict: bool | None = True
        for part in self._parts:
            found = part.conflict(faulty)
            if isinstance(found, frozenset):
                return found
            verdict = verdict and found
        return verdict


class _Part:
    def __init__(self, premises: Premises) -> None:
        self.are_minimal = True
        self._premises = premises
        self._names = frozenset(premises.works)
        self._found: dict[Names, Names | bool | None] = {}

    def conflict(self, faulty: Names) -> Names | bool | None:
        faulty &= self._names
        if faulty not in self._found:
            working = [name for name in self._premises.works if name not in faulty]
            answer = self._premises.ask(working)
            is_conflict = answer.possible is False
            self._found[faulty] = (
                self._shrunk(self._premises.blamed(answer, working)) if is_conflict else answer.possible
            )
        return self._found[faulty]

    def _shrunk(self, conflict: list[str]) -> Names:
        for name in list(conflict):
            if name in conflict:
                rest = [other for other in conflict if other != name]
                answer = self._premises.ask(rest)
                if answer.possible is False:
                    conflict = self._premises.blamed(answer, rest)
                self.are_minimal &= answer.possible is not None
        return frozenset(conflict)


def _fits_as_it_runs(system: System, observed: Mapping[str, float], margin: Mapping[str, float]) -> bool:
    """Whether the model itself gives what was observed. It can tell where z3 cannot, as past a 1/0."""
    if any(name not in observed for name in system.inputs):
        return False
    computed = system.run_row(observed).encoded
    measured = (name for name in observed if name not in system.inputs)
    return all(abs(computed[name][0] - observed[name]) <= margin[name] for name in measured)


def _bearing_on(system: System, observed: Mapping[str, float]) -> list[Component]:
    """The components whose output leads to something observed."""
    needed, kept = set(observed), []
    for component in reversed(system.components):
        if component.output in needed:
            needed.update(component.reads)
            kept.append(component)
    return kept[::-1]


def _independent(components: Sequence[Component], known: set[str]) -> list[list[Component]]:
    """Groups of components that share no unknown variable with another group."""
    leaders = list(range(len(components)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_use: dict[str, int] = {}
    for index, component in enumerate(components):
        for name in {component.output, *component.reads} - known:
            leaders[leader(index)] = leader(first_use.setdefault(name, index))
    groups: dict[int, list[Component]] = {}
    for index, component in enumerate(components):
        groups.setdefault(leader(index), []).append(component)
    return list(groups.values())
