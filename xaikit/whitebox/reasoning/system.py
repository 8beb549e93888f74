"""A model as reasoning sees it: named components that each set one variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import show, show_name
from xaikit.whitebox.expression.tree import (
    Apply,
    Expression,
    Label,
    Name,
    Number,
    apply,
    is_condition,
    names,
    walk,
)
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.model_text import show_class
from xaikit.whitebox.parts import Formula, Rules, Scores
from xaikit.whitebox.reasoning.domains import FLAG, OTHER, Domain


@dataclass(frozen=True)
class Component:
    """While it works, `output` equals `expression`. Of a faulty one, nothing is assumed."""

    name: str
    output: str
    expression: Expression
    when: Expression | None = None
    """A rule sets its output, to the code of a class, only where this holds."""
    can_fail: bool = True

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return names(self.expression) + (names(self.when) if self.when else ())


@dataclass(frozen=True)
class Tolerance:
    """How far a true value may lie from the measured one: an amount, or a share of the measured value."""

    amount: float = 0.0
    share: float = 0.0

    def around(self, measured: Any) -> Any:
        return self.amount + self.share * abs(measured)


@dataclass(frozen=True, eq=False)
class System:
    inputs: Mapping[str, Domain]
    formulas: tuple[Component, ...]
    """Each comes after those that it reads."""
    rules: tuple[Component, ...] = ()
    """They choose the class. Exactly one applies to any row."""
    box: WhiteBox | None = None
    """The model itself, where it has one output."""
    tolerances: Mapping[str, Tolerance] = field(default_factory=dict)
    order: tuple[str, ...] = ()
    """In a TOML model, the components' names as its author listed them."""

    @classmethod
    def of(cls, box: WhiteBox) -> "System":
        """Its components are its MIVs, and its formula, rules or scores."""
        if box.target in (*box.inputs, *(miv.name for miv in box.mivs)):
            raise XaikitError(f"the model's output {box.target!r} has the name of an input or a MIV")
        formulas = [Component(miv.name, miv.name, miv.expression) for miv in box.mivs]
        rules: list[Component] = []
        if isinstance(box.head, Formula):
            formulas.append(Component(box.target, box.target, box.head.expression))
        elif isinstance(box.head, Rules):
            rules = rule_components(box.head, box.target)
        else:
            scores, rules = _score_components(box.head, box)
            formulas += scores
        return cls({name: _domain_read(name, box) for name in box.inputs}, (*formulas,), (*rules,), box)

    def within_saved_ranges(self) -> "System":
        """The same model, with each input held to the range that it had in training, if that was saved."""
        spans = self.box.ranges if self.box else ()
        held = {span.name: self.inputs[span.name].within(span) for span in spans if span.name in self.inputs}
        return replace(self, inputs={**self.inputs, **held})

    def within(self, table: pd.DataFrame) -> "System":
        """The same model, with each input held to the range or the categories of its column."""
        found = {
            name: domain.as_in(name, table[name]) for name, domain in self.inputs.items() if name in table
        }
        if self.inputs and len(table.columns) and not found:
            raise XaikitError(f"the data holds none of the model's inputs: {listed(self.inputs)}")
        return replace(self, inputs={**self.inputs, **found})

    def holding(self, values: Mapping[str, float]) -> "System":
        """The same model, with its inputs' ranges widened to take in these values."""
        found = {name: domain.holding(values[name]) for name, domain in self.inputs.items() if name in values}
        return replace(self, inputs={**self.inputs, **found})

    @property
    def is_handwritten(self) -> bool:
        return bool(self.order)

    @property
    def components(self) -> tuple[Component, ...]:
        return self.formulas + self.rules

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """Every variable, in the order of evaluation."""
        domains = dict(self.inputs)
        domains |= {c.output: FLAG if is_condition(c.expression) else Domain() for c in self.formulas}
        if self.box and self.box.classes:
            domains[self.box.target] = Domain(levels=self.box.classes)
        return domains

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The computed variables that no component reads."""
        read = {name for component in self.components for name in component.reads}
        unread = tuple(name for name in self.domains if name not in read and name not in self.inputs)
        return (self.box.target,) if self.box else unread

    @cached_property
    def fills(self) -> dict[str, float]:
        """What stands in for a gap in an input, or for a regression's undefined result."""
        if self.box is None:
            return {}
        fills = {default.name: default.value for default in self.box.defaults}
        return fills if self.box.classes else fills | {self.box.target: self.box.fallback}

    def run(self, inputs: Mapping[str, np.ndarray], rows: int) -> "Points":
        """Every variable, at each of several encoded rows."""
        points = Points(self, inputs, rows)
        for component in self.formulas:
            points.encoded[component.output] = points.of(component.expression)
        if self.box and not isinstance(self.box.head, Formula):
            points.encoded[self.box.target] = self.box.head.outcomes(points).astype(float)
        elif self.box:
            points.encoded[self.box.target] = points.numbers(self.box.target)
        return points

    def run_row(self, row: Mapping[str, float]) -> "Points":
        return self.run({name: np.array([row[name]], dtype=float) for name in self.inputs}, 1)

    def rule_text(self, index: int) -> str:
        assert self.box is not None
        box, rule = self.box, self.rules[index]
        assert isinstance(rule.expression, Number)
        label = show_class(box.classes[int(rule.expression.value)])
        then = f"{show_name(box.target)} = {label}"
        if not isinstance(box.head, Rules):
            return f"score({label}) is the highest, so {then}"
        condition = box.head.rules[index].condition
        test = f"if {show(condition)} then " if condition else ""
        return ("else " if index else "" if test else "always ") + test + then


class Points(Columns):
    """Encoded rows as a model's columns. It spares the cost of a DataFrame for each small batch."""

    def __init__(self, system: System, inputs: Mapping[str, np.ndarray], rows: int) -> None:
        self.rows = rows
        self.encoded = dict(inputs)
        self._system = system

    def numbers(self, name: str) -> np.ndarray:
        values, domain = self.encoded[name], self._system.domains[name]
        if domain.levels:
            values = np.append(domain.numbers, np.nan)[self.levels(name)[0]]
        fill = self._system.fills.get(name)
        return values if fill is None else np.where(np.isfinite(values), values, fill)

    def missing(self, name: str) -> np.ndarray:
        return ~np.isfinite(self.encoded[name])

    def levels(self, name: str) -> tuple[np.ndarray, list[str]]:
        return np.fmax(self.encoded[name], -1).astype(np.intp), self._system.domains[name].texts


def _domain_read(name: str, box: WhiteBox) -> Domain:
    """What the model alone tells of an input."""
    nodes = [node for expression in box.expressions for node in walk(expression)]
    uses = [node for node in nodes if isinstance(node, Apply) and node.args[:1] == (Name(name),)]
    labels = sorted({use.args[-1].text for use in uses if isinstance(use.args[-1], Label)})
    gap_tests = uses.count(apply("missing", Name(name)))
    if not labels and gap_tests < nodes.count(Name(name)):
        return Domain(gaps=gap_tests > 0 or any(default.name == name for default in box.defaults))
    is_truth = labels and set(labels) <= {"true", "false"}
    return Domain(levels=(False, True) if is_truth else (*labels, OTHER), gaps=True)


def _all_of(conditions: list[Expression]) -> Expression:
    """Balanced, so that a long list of rules does not nest deeply."""
    if len(conditions) <= 1:
        return conditions[0] if conditions else Number(1)
    half = len(conditions) // 2
    return apply("and", _all_of(conditions[:half]), _all_of(conditions[half:]))


def rule_components(head: Rules, target: str) -> list[Component]:
    components = []
    for index, rule in enumerate(head.rules):
        passed: list[Expression] = [apply("not", earlier) for earlier in head.expressions[:index]]
        when = _all_of([*passed, *head.expressions[index : index + 1]])
        components.append(Component(f"rule{index + 1}", target, Number(rule.outcome), when))
    return components


def _score_components(head: Scores, box: WhiteBox) -> tuple[list[Component], list[Component]]:
    """The scores, and the choice of the highest, which cannot fail. The first wins a tie."""
    labels = [f"score({show_class(label)})" for label in box.classes]
    scores = [
        Component(name, name, score, can_fail=not isinstance(score, Number))
        for name, score in zip(labels, head.expressions, strict=True)
    ]
    choices = []
    for own, name in enumerate(labels):
        beats: list[Expression] = [apply(">", Name(name), Name(other)) for other in labels[:own]]
        beats += [apply("not", apply(">", Name(other), Name(name))) for other in labels[own + 1 :]]
        choices.append(Component(f"highest {name}", box.target, Number(own), _all_of(beats), can_fail=False))
    return scores, choices
