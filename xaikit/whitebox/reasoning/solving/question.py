"""The question put to z3 about one row: can changing only these inputs reach the goal?"""

import math

import numpy as np
import z3

from xaikit.whitebox.expression.tree import Apply, Expression, Number, names
from xaikit.whitebox.reasoning.solving.encoding import Encoding, Term
from xaikit.whitebox.reasoning.solving.neighbourhood import Neighbourhood
from xaikit.whitebox.reasoning.solving.solver import Answer, Budget, Solver

_WORK_PER_TERM = 300


class RowQuestion:
    """What the free inputs do not touch is computed by the model itself, and reaches z3 as a number."""

    def __init__(self, around: Neighbourhood, free: tuple[str, ...], budget: Budget) -> None:
        system = around.system
        self._around = around
        self._free = {name: around.names.index(name) for name in free}
        self._row = around.run(around.origin[None])
        self._moving = set(free)
        self._encoding = encoding = Encoding(budget.context, system.fills)
        for name in free:
            encoding.declare(name, system.inputs[name])
        for component in system.formulas:
            if self._moving.intersection(component.reads):
                formula = self._folded(component.expression)
                encoding.define(component.output, system.domains[component.output], encoding.term(formula))
                encoding.note_formula(component.output, formula)
                self._moving.add(component.output)
        if any(self._moving.intersection(rule.reads) for rule in system.rules):
            self._choose_class()
        encoding.facts.append(encoding.truth(self._term(around.goal)))
        self._solver = Solver(encoding, budget)
        budget.charge(_WORK_PER_TERM * encoding.size)

    def ask(self, within: float | None = None) -> Answer:
        """With `within`, for a counterfactual: it lies that near, and has a value for each free input."""
        if within is None:
            return self._solver.ask()
        encoding, around = self._encoding, self._around
        demands, distance = [], encoding.exact(0)
        for name, column in self._free.items():
            variable = encoding.variables[name]
            if variable.gap is not None:
                demands.append(z3.Not(variable.gap))
            if around.costs_one[column]:
                distance += 1
            if not around.is_level[column]:
                start, scale = around.start[column], around.scale[column]
                distance += z3.Abs(variable.encoded - encoding.exact(start)) / encoding.exact(scale)
        if math.isfinite(within):
            demands.append(distance <= encoding.exact(float(f"{within:.4g}")))
        return self._solver.ask(demands)

    def point(self, answer: Answer) -> np.ndarray:
        point = self._around.origin.copy()
        for name, column in self._free.items():
            variable = self._encoding.variables[name]
            is_gap = variable.gap is not None and answer.value(variable.gap)
            point[column] = math.nan if is_gap else answer.value(variable.encoded)
        return point

    def _choose_class(self) -> None:
        encoding, system = self._encoding, self._around.system
        *tested, last = system.rules
        code = self._term(last.expression).value
        for rule in tested:
            assert rule.when is not None
            code = z3.If(encoding.truth(self._term(rule.when)), self._term(rule.expression).value, code)
        encoding.define(last.output, system.domains[last.output], Term(code))
        self._moving.add(last.output)

    def _term(self, expression: Expression) -> Term:
        return self._encoding.term(self._folded(expression))

    def _folded(self, expression: Expression) -> Expression:
        if not self._moving.intersection(names(expression)):
            return Number(float(self._row.of(expression)[0])) if names(expression) else expression
        if isinstance(expression, Apply):
            return Apply(expression.op, tuple(map(self._folded, expression.args)))
        return expression
