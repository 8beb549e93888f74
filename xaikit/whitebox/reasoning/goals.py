"""Goals: conditions on a model's variables that a counterfactual must meet."""

from collections.abc import Mapping

from xaikit.core.errors import XaikitError, at, unknown_name
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import Apply, Expression, Label, Name, Number, apply, is_condition
from xaikit.whitebox.reasoning.domains import Domain, Value
from xaikit.whitebox.reasoning.observations import find_variable
from xaikit.whitebox.reasoning.system import System

_NEAR = 1e-6
"""A number that is asked for is met within this share of it."""


def other_than(system: System, output: str, code: float) -> Expression:
    """Any class but this one."""
    return apply("!=", Name(output), Label(system.domains[output].texts[int(code)]))


def read_goal(system: System, want: Value) -> Expression:
    """From a value of the model's one output, from `NAME=VALUE`, or from a condition such as `F > 12`."""
    text = str(want).strip()
    only = system.outputs[0] if len(system.outputs) == 1 else None
    name, _, value = (part.strip() for part in text.partition("="))
    if only and (text in system.domains[only].texts or not any(sign in text for sign in "=<>≤≥≠")):
        return _equals(system, only, text)
    if value and name[-1:] not in "<>!" and value[0] != "=" and not any(sign in name for sign in "<>"):
        return _equals(system, find_variable(system, name), value)
    with at(f"the goal {text!r}"):
        goal = parse(text)
        check_names(goal, system.domains)
        if not is_condition(goal):
            raise XaikitError(f"write NAME=VALUE, or a condition such as '{system.outputs[0]} > 10'")
    return goal


def _equals(system: System, name: str, value: str) -> Expression:
    domain = system.domains[name]
    number = domain.encode(name, value)
    if domain.levels:
        return apply("==", Name(name), Label(domain.texts[int(number)]))
    tolerance = system.tolerances.get(name)
    near = tolerance.around(number) if tolerance else _NEAR * (abs(number) or 1)
    return apply("<=", apply("abs", apply("-", Name(name), Number(number))), Number(near))


def check_names(expression: Expression, domains: Mapping[str, Domain]) -> None:
    """Every name exists, and is used as what it is: a number or a category."""
    match expression:
        case Name(name) | Apply("missing", (Name(name),)) | Apply(_, (Name(name), Label())) if (
            name not in domains
        ):
            raise unknown_name("variable", name, domains)
        case Apply(_, (Name(name), Label(text))):
            if not domains[name].levels:
                raise XaikitError(f"{name} is a number, and cannot be compared with {text!r}")
            if not domains[name].matches(text).any():
                raise XaikitError(f"{name}: {unknown_name('category', text, domains[name].texts)}")
        case Name(name) if any(isinstance(level, str) for level in domains[name].levels):
            raise XaikitError(f'{name} is a category; test it as in {name} == "{domains[name].texts[0]}"')
        case Apply(op, args) if op != "missing":
            for arg in args:
                check_names(arg, domains)
