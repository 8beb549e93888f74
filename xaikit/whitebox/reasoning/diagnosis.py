"""Reiter's diagnosis from first principles: minimal conflicts, and their minimal hitting sets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from xaikit.core.errors import XaikitError, listed
from xaikit.whitebox.reasoning.solving.conflicts import ConflictFinder, Names
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import System

Sets = tuple[tuple[str, ...], ...]

_ALWAYS_SOUGHT = 2
"""Diagnoses of up to this many faults are always sought, and so are the smallest, whatever their size."""
_FEW_COMPONENTS = 12
_FEW_CANDIDATES = 3000
_FEW_TESTS = 300
_MOST_CANDIDATES = 1_000_000


@dataclass(frozen=True)
class Diagnosis:
    status: Literal["consistent", "faulty", "unknown"]
    conflicts: Sets
    """In each of these sets, some component is faulty."""
    diagnoses: Sets
    """Each of these sets of faults accounts for the observations, and no part of it does."""
    complete: bool
    """Whether it is proved that these are all the minimal conflicts and diagnoses."""
    complete_up_to: int
    """No diagnosis of this many faults or fewer is left out."""
    undecided: Sets = ()
    """Sets of faults that the solver could neither confirm nor rule out."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.status == "consistent":
            lines = ["Nothing is at fault: the observations agree with the model."]
        elif self.status == "unknown":
            lines = ["Unknown: the solver could not decide whether the observations agree with the model."]
        else:
            lines = _section("Conflicts (in each set, some component is faulty)", self.conflicts)
            lines += _section("Diagnoses (each set of faults accounts for the observations)", self.diagnoses)
            lines += _section("Unknown (the solver could not decide these)", self.undecided)
            if not self.complete:
                lines.append(
                    f"Complete only up to {self.complete_up_to} fault(s) at once; "
                    "--max-faults and --time let the search go further."
                )
        return "\n".join([*lines, *self.notes])


def show_set(names: Iterable[str]) -> str:
    return "{" + ", ".join(names) + "}"


def _section(title: str, sets: Sets) -> list[str]:
    return [f"{title}:", *(f"  {show_set(names)}" for names in sets)] if sets else []


def diagnosed(
    system: System, observed: Mapping[str, float], budget: Budget, max_faults: int | None = None
) -> Diagnosis:
    """Without `max_faults` it finds every diagnosis, unless the larger ones are very many."""
    if max_faults is None and len(system.components) <= _FEW_COMPONENTS:
        max_faults = _FEW_COMPONENTS
    finder = ConflictFinder(system, observed, budget)
    tree = _Tree(finder)
    candidates: set[Names] = {frozenset()}
    size = decided = 0
    while candidates:
        refuted = tree.test(candidates, budget)
        if frozenset() in tree.conflicts:
            computed = [name for name in observed if name not in system.inputs]
            raise XaikitError(f"no fault could give what is observed of {listed(computed)}")
        decided = decided if tree.undecided or refuted is None else size
        if refuted is None or (refuted and not _goes_on(tree, refuted, size, max_faults)):
            break
        candidates = {faults | {name} for faults, conflict in refuted for name in conflict}
        size += 1
    names = system.order or [component.name for component in system.components]
    rank = {name: index for index, name in enumerate(names)}

    def in_order(sets: Iterable[Names]) -> Sets:
        ranked = sorted((len(one), sorted(rank[name] for name in one)) for one in sets if one)
        return tuple(tuple(names[index] for index in indices) for _, indices in ranked)

    return Diagnosis(
        "faulty" if tree.conflicts else "consistent" if tree.diagnoses else "unknown",
        in_order(tree.conflicts),
        in_order(tree.diagnoses),
        complete=not candidates and not tree.undecided and finder.are_minimal,
        complete_up_to=len(names) if not candidates and not tree.undecided else decided,
        undecided=in_order(tree.undecided),
        notes=() if finder.are_minimal else ("Unknown: whether every conflict is minimal.",),
    )


@dataclass
class _Tree:
    """The hitting-set tree, one level at a time. A candidate that misses a conflict needs no solver."""

    finder: ConflictFinder
    conflicts: list[Names] = field(default_factory=list)
    diagnoses: set[Names] = field(default_factory=set)
    undecided: set[Names] = field(default_factory=set)

    def test(self, candidates: set[Names], budget: Budget) -> list[tuple[Names, Names]] | None:
        """Each refuted candidate with a conflict that it misses, or None if the budget ran out."""
        refuted = []
        closed: dict[str, list[Names]] = {}
        for faults in self.diagnoses | self.undecided:
            closed.setdefault(min(faults), []).append(faults)
        for faults in sorted(candidates, key=sorted):
            if any(smaller <= faults for name in faults for smaller in closed.get(name, ())):
                continue
            found = next(filter(faults.isdisjoint, self.conflicts), None)
            if found is not None:
                refuted.append((faults, found))
            elif isinstance(verdict := self.finder.conflict(faults), frozenset):
                self.conflicts = sorted([*self.conflicts, verdict], key=len)
                refuted.append((faults, verdict))
            elif verdict is None and budget.is_spent:
                return None
            else:
                (self.diagnoses if verdict else self.undecided).add(faults)
        return refuted


def _goes_on(tree: _Tree, refuted: list[tuple[Names, Names]], size: int, max_faults: int | None) -> bool:
    candidates = sum(len(conflict) for _, conflict in refuted)
    if candidates > _MOST_CANDIDATES:
        return False
    if max_faults is not None:
        return size < max_faults
    is_small = candidates <= _FEW_CANDIDATES and len(tree.diagnoses) <= _FEW_TESTS
    return size < _ALWAYS_SOUGHT or not tree.diagnoses or is_small
