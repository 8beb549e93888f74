"""Forward reasoning: a row's way through each variable to the rule that fires."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaikit.whitebox.expression.syntax import show
from xaikit.whitebox.parts import Rules
from xaikit.whitebox.reasoning.domains import Value
from xaikit.whitebox.reasoning.system import Points, System


@dataclass(frozen=True)
class Step:
    name: str
    formula: str
    value: Value
    """None where the formula is undefined."""


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...]
    """In the order of evaluation."""
    rule: str | None
    """The rule that fired, in a model that chooses a class."""
    outputs: dict[str, Value]

    def __str__(self) -> str:
        lines = [
            f"{step.name} = {step.formula} → {show_value(step.value, 'undefined')}" for step in self.steps
        ]
        return "\n".join([*lines, self.rule] if self.rule else lines)


def traces(system: System, points: Points) -> list[Trace]:
    formulas = {component.output: show(component.expression) for component in system.formulas}
    values = {
        name: [system.domains[name].decode(number) for number in points.encoded[name].tolist()]
        for name in (*formulas, *system.outputs)
    }
    rules = [system.rule_text(index) for index in range(len(system.rules))]
    fired = _fired(system, points)
    return [
        Trace(
            tuple(Step(name, formula, values[name][row]) for name, formula in formulas.items()),
            None if fired is None else rules[fired[row]],
            {name: values[name][row] for name in system.outputs},
        )
        for row in range(points.rows)
    ]


def _fired(system: System, points: Points) -> np.ndarray | None:
    if system.box is None or not system.rules:
        return None
    head = system.box.head
    return head.fired(points) if isinstance(head, Rules) else points.encoded[system.box.target].astype(int)


def show_value(value: Value, absent: str = "missing") -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.10g}"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return absent if value is None else str(value).lower() if isinstance(value, bool) else str(value)
