"""Opens a model to reason with: a built-in one, a saved white box, or one written by hand in TOML."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, at, unknown_name
from xaikit.whitebox.expression.syntax import Reader
from xaikit.whitebox.grammar.knowledge import ordered_mivs
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Miv, Rules
from xaikit.whitebox.reasoning.domains import FLAG, Domain
from xaikit.whitebox.reasoning.goals import check_names
from xaikit.whitebox.reasoning.observations import read_tolerances
from xaikit.whitebox.reasoning.system import Component, System, rule_components
from xaikit.whitebox.toml_files import check_keys, read_toml

Model = str | Path | WhiteBox | System

FORMAT_VERSION = 1
MAX_CHARACTERS = 50_000_000
MAX_COMPONENTS = 5000
MAX_RULES = 200
BUILT_IN = {path.stem: path for path in Path(__file__).with_name("models").glob("*.toml")}

_KEYS = ("format_version", "inputs", "components", "rules", "tolerance")
_KINDS = {"number": Domain(), "whole": Domain(whole=True), "flag": FLAG}


def load_system(model: Model) -> System:
    model = getattr(model, "model_", model)  # a fitted WhiteBoxClassifier or WhiteBoxRegressor
    if isinstance(model, System):
        return model
    if isinstance(model, WhiteBox):
        return System.of(model)
    if not isinstance(model, str | Path):
        raise XaikitError(
            f"expected a fitted white box, a model's name or its file, not a {type(model).__name__}"
        )
    path = BUILT_IN.get(str(model).casefold()) or Path(model).expanduser()
    if not (path.exists() or path.suffix or len(path.parts) > 1):
        raise XaikitError(f"{unknown_name('model', str(model), BUILT_IN)} (or give a .json or .toml file)")
    if path.suffix.lower() != ".toml":
        return System.of(WhiteBox.load(path))
    document = read_toml(path, MAX_CHARACTERS)
    with at(path):
        return _system(document)


def _system(document: dict[str, Any]) -> System:
    version = document.get("format_version", FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise XaikitError(f"it has format version {version!r}, and this xaikit reads {FORMAT_VERSION}")
    check_keys(document, _KEYS)
    inputs = _inputs(document.get("inputs"))
    statements, rules = _texts(document, "components"), _texts(document, "rules")
    if not 0 < len(statements) + len(rules) <= MAX_COMPONENTS:
        raise XaikitError(f'it needs 1 to {MAX_COMPONENTS} lines such as m1 = "X = A*C" under [components]')
    if len(rules) > MAX_RULES:
        raise XaikitError(f"it has {len(rules)} rules, and the limit is {MAX_RULES}")
    if shared := [name for name in rules if name in statements]:
        raise XaikitError(f"{shared[0]!r} names both a component and a rule")
    formulas = _formulas(statements, inputs)
    system = System(inputs, formulas, order=(*statements, *rules))
    if rules:
        system = _with_rules(system, rules)
    with at("tolerance"):
        return replace(system, tolerances=read_tolerances(system, document.get("tolerance")))


def _texts(document: dict[str, Any], key: str) -> dict[str, str]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise XaikitError(f"{key} must be a table: [{key}], then one line for each")
    for name, text in table.items():
        if not isinstance(text, str):
            raise XaikitError(f"[{key}] {name}: expected text in quotes")
    return table


def _inputs(declared: Any) -> dict[str, Domain]:
    if isinstance(declared, list) and all(isinstance(name, str) for name in declared):
        return dict.fromkeys(declared, Domain())
    if not isinstance(declared, dict):
        raise XaikitError(
            'name the inputs above the first table, as in inputs = ["A", "B"], or under [inputs]'
        )
    inputs = {}
    for name, kind in declared.items():
        with at(f"input {name!r}"):
            inputs[name] = _domain(kind)
    return inputs


def _domain(kind: Any) -> Domain:
    if isinstance(kind, str):
        if kind not in _KINDS:
            raise unknown_name("kind", kind, _KINDS)
        return _KINDS[kind]
    if (
        isinstance(kind, list)
        and kind
        and (all(map(_is_number, kind)) or all(isinstance(k, str) for k in kind))
    ):
        return Domain(levels=tuple(dict.fromkeys(kind)))
    if not isinstance(kind, dict):
        raise XaikitError('expected "number", "whole", "flag", a list of its values, or { min = 0, max = 9 }')
    check_keys(kind, ("min", "max", "whole"))
    for key, value in kind.items():
        if not (isinstance(value, bool) if key == "whole" else _is_number(value)):
            raise XaikitError(f"{key} must be {'true or false' if key == 'whole' else 'a number'}")
    low, high, whole = kind.get("min", -math.inf), kind.get("max", math.inf), kind.get("whole", False)
    if whole and any(bound % 1 > 0 for bound in (low, high)):
        raise XaikitError("min and max must be whole numbers")
    if low > high:
        raise XaikitError("min is above max")
    return Domain(float(low), float(high), whole)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _formulas(statements: dict[str, str], inputs: Mapping[str, Domain]) -> tuple[Component, ...]:
    by_output: dict[str, Component] = {}
    for name, text in statements.items():
        with at(f"component {name!r}"):
            reader = Reader(text)
            output = reader.take("name", 'its output, as in "X = A*C",')
            if not reader.accept("="):
                raise XaikitError('name its output first, as in "X = A*C"')
            component = Component(name, output, reader.expression())
            reader.finish()
            if output in inputs or output in by_output:
                owner = "an input" if output in inputs else f"set by {by_output[output].name!r}"
                raise XaikitError(f"{output!r} is already {owner}")
            by_output[output] = component
    known = {**inputs, **dict.fromkeys(by_output, Domain())}
    for component in by_output.values():
        with at(f"component {component.name!r}"):
            check_names(component.expression, known)
    ordered = ordered_mivs({output: component.expression for output, component in by_output.items()})
    return tuple(by_output[miv.name] for miv in ordered)


def _with_rules(system: System, rules: dict[str, str]) -> System:
    """The rules are the lines of a white box's text, with a name for each."""
    lines = [" ".join(text.split("\n")) for text in rules.values()]
    with at("[rules]"):
        box = WhiteBox.parse("\n".join(lines))
        if not isinstance(box.head, Rules) or len(box.head.rules) != len(rules):
            raise XaikitError("""each must read 'if x > 1 then y = "high"', or last 'else y = "low"'""")
        if box.target in system.domains:
            raise XaikitError(f"{box.target!r} is already an input or the output of a component")
    for name, line, rule in zip(rules, lines, box.head.rules, strict=True):
        with at(f"rule {name!r}"):
            if rule.condition:
                check_names(rule.condition, system.domains)
            if (target := _target_of(line)) != box.target:
                raise XaikitError(f"it sets {target!r}, but the last rule sets {box.target!r}")
    named = (
        replace(rule, name=name)
        for rule, name in zip(rule_components(box.head, box.target), rules, strict=True)
    )
    box = replace(box, mivs=tuple(Miv(part.output, part.expression) for part in system.formulas))
    return replace(system, rules=tuple(named), box=box)


def _target_of(rule: str) -> str:
    reader = Reader(rule)
    reader.accept("else")
    if reader.accept("if"):
        reader.expression()
        reader.require("then")
    return reader.take("name", "a name")
