"""What an expert already knows about a table, read from a TOML file."""

import graphlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, at, unknown_name
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import Expression, names
from xaikit.whitebox.grammar.units import dimension, unit_products
from xaikit.whitebox.parts import Miv
from xaikit.whitebox.toml_files import check_keys, read_toml

MAX_CHARACTERS = 100_000
_KEYS = ("exclude", "pieces", "target_unit", "mivs", "units")


@dataclass(frozen=True)
class Knowledge:
    mivs: tuple[Miv, ...] = ()
    """Named variables that the search may use as it uses a column. Each comes after those it reads."""
    pieces: tuple[Expression, ...] = ()
    """Unnamed expressions to build from, including those that follow from units."""
    exclude: tuple[str, ...] = ()
    """Columns that the search must not use by themselves."""


def load_knowledge(path: str | Path, columns: Collection[str]) -> Knowledge:
    document = read_toml(Path(path), MAX_CHARACTERS)
    with at(path):
        return _knowledge(document, columns)


def ordered_mivs(formulas: dict[str, Expression]) -> tuple[Miv, ...]:
    """The definitions, each after those that it reads."""
    reads = {name: [read for read in names(e) if read in formulas] for name, e in formulas.items()}
    try:
        return tuple(Miv(name, formulas[name]) for name in graphlib.TopologicalSorter(reads).static_order())
    except graphlib.CycleError as error:
        raise XaikitError(f"the definitions go round in a circle: {' → '.join(error.args[1])}") from error


def _knowledge(document: dict[str, Any], columns: Collection[str]) -> Knowledge:
    if not document:
        raise XaikitError(f"the file is empty; it may hold {', '.join(_KEYS)}")
    check_keys(document, _KEYS)
    declared = document.get("mivs", {})
    if not isinstance(declared, dict):
        raise XaikitError('mivs must be a table: [mivs], then lines such as d = "b^2 - 4*a*c"')
    for name in declared:
        if name in columns:
            raise XaikitError(f"the MIV {name!r} has the name of a column; rename it")
        if name in _KEYS and isinstance(declared[name], list):
            raise XaikitError(f"{name} must stand above [mivs]")
    known = [*columns, *declared]
    formulas = {name: _formula(text, f"the MIV {name!r}", known) for name, text in declared.items()}
    pieces = tuple(_formula(text, f"the piece {text!r}", known) for text in _texts(document, "pieces"))
    for name in (exclude := _texts(document, "exclude")):
        if name not in known:
            raise XaikitError(f"exclude: {unknown_name('column', name, known)}")
    return Knowledge(
        ordered_mivs(formulas), (*pieces, *_unit_pieces(document, known, exclude)), tuple(exclude)
    )


def _unit_pieces(document: dict[str, Any], known: list[str], exclude: list[str]) -> list[Expression]:
    declared = document.get("units", {})
    if not isinstance(declared, dict):
        raise XaikitError('units must be a table: [units], then lines such as speed = "m/s"')
    if not declared and "target_unit" in document:
        raise XaikitError("target_unit needs the columns' units too, under [units]")
    units = {}
    for name, unit in declared.items():
        if name not in known:
            problem = (
                f"{name} must stand above [units]" if name in _KEYS else unknown_name("column", name, known)
            )
            raise XaikitError(f"units: {problem}")
        with at(f"the unit of {name!r}"):
            units[name] = dimension(unit)
    with at("target_unit"):
        target = dimension(document["target_unit"]) if "target_unit" in document else None
    usable = {name: unit for name, unit in units.items() if name not in exclude}
    return unit_products(usable, target) if usable else []


def _texts(document: dict[str, Any], key: str) -> list[str]:
    texts = document.get(key, [])
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise XaikitError(f'{key} must be a list of texts, such as ["a", "b"]')
    return texts


def _formula(text: object, place: str, known: Collection[str]) -> Expression:
    if not isinstance(text, str):
        raise XaikitError(f"{place} must be a formula in quotes")
    with at(place):
        expression = parse(text)
        for name in names(expression):
            if name not in known:
                raise unknown_name("column", name, known)
    return expression
