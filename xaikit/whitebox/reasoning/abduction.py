"""Abduction: what the unobserved variables must be, if every component works."""

import math
from dataclasses import dataclass, field, replace

from xaikit.core.errors import XaikitError, listed
from xaikit.whitebox.expression.tree import Expression, Name, apply, walk
from xaikit.whitebox.reasoning.changes import Contrast
from xaikit.whitebox.reasoning.diagnosis import show_set
from xaikit.whitebox.reasoning.domains import Value
from xaikit.whitebox.reasoning.forward import Trace, show_value
from xaikit.whitebox.reasoning.observations import Observations
from xaikit.whitebox.reasoning.ranges import Range, RangeFinder
from xaikit.whitebox.reasoning.solving.conflicts import ConflictFinder
from xaikit.whitebox.reasoning.solving.premises import Premises, margins
from xaikit.whitebox.reasoning.solving.solver import Answer, Budget
from xaikit.whitebox.reasoning.system import System


@dataclass(frozen=True)
class Abduction:
    """Where some inputs are unobserved it has `variables` and `example`; for a whole row, the rest."""

    variables: dict[str, Range] = field(default_factory=dict)
    """What each unobserved variable must be, taken on its own."""
    example: dict[str, Value] | None = None
    """Values of the unobserved variables that fit together."""
    trace: Trace | None = None
    contrast: Contrast | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [str(part) for part in (self.trace, self.contrast) if part]
        if self.variables:
            width = max(map(len, self.variables))
            lines.append("If every component works, each of these must be:")
            lines += [f"  {name:<{width}}  {found}" for name, found in self.variables.items()]
        if self.example and any(len(one.values) != 1 or one.intervals for one in self.variables.values()):
            pairs = (f"{name}={show_value(value)}" for name, value in self.example.items())
            lines.append(f"For example: {' '.join(pairs)}")
        return "\n".join([*lines, *self.notes])


def abduced(system: System, observations: Observations, goal: Expression | None, budget: Budget) -> Abduction:
    system, observed = _without_idle_gaps(system), observations.values
    premises = Premises(system, system.components, observed, margins(system, observed), budget)
    for name in system.inputs:
        premises.introduce(name)
    encoding = premises.encoding
    encoding.facts += premises.works.values()
    if goal is not None:
        encoding.facts.append(encoding.truth(encoding.term(goal)))
    answer = premises.solver.insist()
    if answer.possible is False:
        unbounded = {
            n: replace(d, low=-math.inf, high=math.inf, whole=False)
            for n, d in system.inputs.items()
            if d.is_sampled
        }
        refuse_contradiction(replace(system, inputs={**system.inputs, **unbounded}), observations, budget)
        if any(domain.is_sampled for name, domain in system.inputs.items() if name not in observed):
            raise XaikitError(
                "no values of the unobserved inputs fit within their ranges in the data; "
                "for other ranges, give a table that has them as --dataset (data= in Python)"
            )
        raise XaikitError("no values of the unobserved inputs meet the goal")
    constants = {part.output for part in system.formulas if not part.can_fail}
    unknown = [name for name in system.domains if name not in observed and name not in constants]
    finders = {name: RangeFinder(premises, encoding.variables[name]) for name in unknown}
    # The quick answers come first, so that a hard one cannot use up their time.
    listings = {name: finder.listed() for name, finder in finders.items()}
    ranges = {name: listings[name] or finder.bounded() for name, finder in finders.items()}
    if not answer.possible:
        doubt = "Unknown: the solver could not decide whether any values fit the observations."
        return Abduction(ranges, notes=(doubt, *observations.notes))
    example = {name: _value(premises, answer, name) for name in unknown}
    return Abduction(ranges, example, notes=observations.notes)


def refuse_contradiction(system: System, observations: Observations, budget: Budget) -> None:
    """Raises if the observations cannot all hold while every component works, and names the place."""
    conflict = ConflictFinder(system, observations.values, budget).conflict(frozenset())
    if not isinstance(conflict, frozenset):
        return
    parts = [part for part in system.components if part.name in conflict or not part.can_fail]
    touched = {name for part in parts for name in (part.output, *part.reads)}
    seen = [observations.show(system, name) for name in observations.values if name in touched]
    working = show_set(part.name for part in parts if part.can_fail)
    raise XaikitError(
        f"the observations contradict the model: {listed(seen)} cannot hold while {working} work; "
        "`xaikit diagnose` finds the fault, and --want the change that would give an output"
    )


def _without_idle_gaps(system: System) -> System:
    """An unobserved input is taken to have a value, unless the model asks whether it is missing."""
    nodes = {node for part in system.components for node in walk(part.when or part.expression)}
    inputs = {
        name: domain if apply("missing", Name(name)) in nodes else domain.without_gaps()
        for name, domain in system.inputs.items()
    }
    return replace(system, inputs=inputs)


def _value(premises: Premises, answer: Answer, name: str) -> Value:
    variable = premises.encoding.variables[name]
    if variable.gap is not None and answer.value(variable.gap):
        return None
    return variable.domain.decode(answer.value(variable.encoded))
