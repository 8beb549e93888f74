"""Observations, and the claim that each component works, as z3 sees them."""

import math
from collections.abc import Collection, Mapping, Sequence

import z3

from xaikit.whitebox.reasoning.solving.encoding import Encoding, Term
from xaikit.whitebox.reasoning.solving.solver import Answer, Budget, Solver
from xaikit.whitebox.reasoning.system import Component, System

FLOAT_ERROR = 1e-9


def margins(system: System, observed: Mapping[str, float]) -> dict[str, float]:
    """How far each true value may lie from the observed one.

    A value of over 12 digits was computed in floating point, and so are the results that it comes with.
    """
    numbers = {n: v for n, v in observed.items() if not system.domains[n].levels and math.isfinite(v)}
    is_computed = any(float(f"{v:.12g}") != v and (v % 1 or abs(v) > 2**53) for v in numbers.values())
    found = dict.fromkeys(observed, 0.0)
    for name, value in numbers.items():
        if name in system.tolerances:
            found[name] = system.tolerances[name].around(value)
        if is_computed and name not in system.inputs:
            found[name] += FLOAT_ERROR * abs(value)
    return found


class Premises:
    def __init__(
        self,
        system: System,
        components: Sequence[Component],
        observed: Mapping[str, float],
        margin: Mapping[str, float],
        budget: Budget,
    ) -> None:
        self.encoding = Encoding(budget.context, system.fills)
        self.solver = Solver(self.encoding, budget)
        self.works: dict[str, z3.BoolRef] = {}
        """For each component that can fail, the assumption that it does not."""
        self._system, self._observed, self._margin = system, observed, margin
        for component in components:
            self._add(component)
        self._ids = {name: works.get_id() for name, works in self.works.items()}

    def ask(self, working: Collection[str]) -> Answer:
        ask = self.solver.insist if len(working) == len(self.works) else self.solver.ask
        return ask([self.works[name] for name in working])

    def blamed(self, answer: Answer, working: Sequence[str]) -> list[str]:
        """Those of the components that the proof of an impossible answer needed."""
        return [name for name in working if answer.core is None or self._ids[name] in answer.core]

    def introduce(self, name: str, undefined: z3.BoolRef | None = None) -> Term:
        encoding, domain = self.encoding, self._system.domains[name]
        if name in encoding.variables:
            return encoding.variables[name].term
        if name not in self._observed:
            return encoding.declare(name, domain, undefined).term
        if not self._margin[name]:
            return encoding.pin(name, domain, self._observed[name]).term
        variable = encoding.declare(name, domain.holding(self._observed[name]).without_gaps())
        value, margin = encoding.exact(self._observed[name]), encoding.exact(self._margin[name])
        encoding.facts += [variable.encoded >= value - margin, variable.encoded <= value + margin]
        return variable.term

    def _add(self, component: Component) -> None:
        encoding = self.encoding
        for name in component.reads:
            self.introduce(name)
        term = encoding.filled(component.output, encoding.term(component.expression))
        output = self.introduce(
            component.output, None if term.undefined is None else encoding.unknown_truth()
        )
        if component.output not in self._observed:
            encoding.note_formula(component.output, component.expression)
        if component.when is None:
            claim = encoding.equal(term, output)
        else:
            code = encoding.variables[component.output].encoded
            claim = z3.Implies(encoding.truth(encoding.term(component.when)), code == term.value)
        if component.can_fail:
            self.works[component.name] = encoding.unknown_truth()
            claim = z3.Implies(self.works[component.name], claim)
        encoding.facts.append(claim)
