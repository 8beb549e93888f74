"""A grammar bound to a table's columns, as the arrays that the kernels read."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.whitebox.expression.tree import (
    OPERATORS,
    Apply,
    Expression,
    Label,
    Name,
    Number,
    is_condition,
    substitute,
    walk,
)
from xaikit.whitebox.grammar.bnf import Choice, Grammar, is_hole, is_statistic
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.search.problem import Problem

_SYMBOLS = {"+": "ADD", "-": "SUB", "*": "MUL", "/": "DIV", "^": "POW"}
_SYMBOLS |= {"<": "LT", "<=": "LE", ">": "GT", ">=": "GE", "==": "EQ", "!=": "NE"}
OPCODES: dict[str, int] = {
    op: getattr(layout, _SYMBOLS.get(op, op.upper())) for op in OPERATORS if op != "pi"
}

_Symbol = tuple[int, float | str]  # an operation with its column or value, or RULE with a rule's name
_Production = tuple[_Symbol, ...]
_Productions = dict[str, Counter[_Production]]  # with their weights


@dataclass(frozen=True)
class Language:
    grammar: Grammar
    tables: layout.Tables
    starts: dict[str, int]
    """The number of each rule that can derive something from this table."""
    leaves: tuple[Expression, ...]
    """What each column of a `Sample` holds."""
    forms: dict[str, str] = field(default_factory=dict)
    """The start rule of each form of model that the grammar offers for this table."""
    links: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    """Those that refinement may use."""
    has_cuts: bool = False
    """False if the grammar spells out all of its thresholds."""


def bind(grammar: Grammar, problem: Problem) -> Language:
    binder = _Binder(grammar, problem)
    offered = {"<var>": problem.variables, "<positive>": problem.positives, "<flag>": problem.flags}
    productions: _Productions = {
        rule: Counter((binder.leaf(e),) for e in own) for rule, own in offered.items()
    }
    productions |= {"<const>": Counter([((layout.CONST, 0.0),)]), "<cut>": Counter([((layout.CUT, 0.0),)])}
    for rule, choices in grammar.rules.items():
        productions[rule] = Counter()
        for choice in choices:
            productions[rule].update(dict.fromkeys(binder.productions(choice), choice.weight))
    depths = _depths(productions)
    starts = {rule: number for number, rule in enumerate(depths)}
    by_rule = [_shallowest_first(productions[rule], depths) for rule in starts]
    flat = [production for choices in by_rule for _, production in choices]
    symbols = [symbol for production in flat for symbol in production]
    tables = layout.Tables(
        first_production=np.cumsum([0, *map(len, by_rule)]),
        first_symbol=np.cumsum([0, *map(len, flat)]),
        children=np.array([[op for op, _ in production].count(layout.RULE) for production in flat]),
        depth=np.array([depth for choices in by_rule for depth, _ in choices]),
        symbol=np.array([op for op, _ in symbols]),
        argument=np.array([starts[a] if isinstance(a, str) else a for _, a in symbols], dtype=float),
    )
    declared, has_cuts = grammar.declarations, (layout.RULE, "<cut>") in symbols
    wanted = declared.starts or _undeclared_starts(grammar, problem)
    forms = {form: rule for form, rule in wanted.items() if rule in starts}
    if not forms and problem.leaf_count:
        rule = next(iter(wanted.values()))
        raise XaikitError(f"{grammar.source}: {rule} derives no finite expression from this table")
    return Language(
        grammar,
        tables,
        starts,
        tuple(binder.leaves),
        forms,
        tuple(declared.links),
        tuple(declared.refine),
        has_cuts,
    )


def _undeclared_starts(grammar: Grammar, problem: Problem) -> dict[str, str]:
    """Without a %start line, every form of model that suits the first rule starts from it."""
    first = next(iter(grammar.rules))
    if problem.classes and _is_logical(grammar, first, frozenset()):
        return {"condition": first}
    return dict.fromkeys(("law", "bands", "term"), first)


class _Binder:
    def __init__(self, grammar: Grammar, problem: Problem) -> None:
        self.leaves: dict[Expression, int] = {}
        self._grammar, self._problem = grammar, problem

    def leaf(self, expression: Expression) -> _Symbol:
        return layout.COLUMN, self.leaves.setdefault(expression, len(self.leaves))

    def productions(self, choice: Choice) -> list[_Production]:
        try:
            return [tuple(self._postfix(template)) for template in self._with_columns(choice.template)]
        except XaikitError as error:
            raise self._grammar.error(choice.line, error) from error

    def _with_columns(self, template: Expression) -> Iterator[Expression]:
        """Spell out each `mean(<var>)`, since a statistic is a number that is computed once."""
        for node in walk(template):
            if isinstance(node, Apply) and _reads_a_column(node) and is_hole(hole := node.args[0]):
                for column in self._columns_of(hole):
                    filled = Apply(node.op, (column, *node.args[1:]))
                    yield from self._with_columns(substitute(template, {node: filled}))
                return
        yield template

    def _columns_of(self, hole: Expression) -> list[Expression]:
        assert isinstance(hole, Name)
        if hole.name not in self._grammar.rules:
            return [leaf for leaf in self._problem.variables if isinstance(leaf, Name)]
        columns = [choice.template for choice in self._grammar.rules[hole.name]]
        if not all(isinstance(column, Name) and not is_hole(column) for column in columns):
            raise XaikitError(f"{hole.name} is used as a column, so each of its choices must be one")
        return columns

    def _postfix(self, node: Expression) -> Iterator[_Symbol]:
        match node:
            case Name(name) if is_hole(node):
                yield layout.RULE, name
            case Number(value):
                yield layout.LITERAL, value
            case Apply("pi"):
                yield layout.LITERAL, math.pi
            case Name(name) | Apply("missing", (Name(name),)) | Apply(_, (Name(name), Label())):
                self._check(name, numeric=isinstance(node, Name))
                yield self.leaf(node)
            case Apply(op, (Name(name),)) if is_statistic(node):
                self._check(name, numeric=True)
                yield layout.LITERAL, _statistic(op, self._problem.columns.numbers(name))
            case Apply("^", (base, Number(2))):
                yield from self._postfix(base)
                yield layout.SQUARE, 0.0
            case Apply(op, args):
                for arg in args:
                    yield from self._postfix(arg)
                yield OPCODES[op], 0.0

    def _check(self, name: str, *, numeric: bool) -> None:
        if name not in self._problem.names:
            raise unknown_name("column", name, self._problem.names)
        if numeric and name in self._problem.categorical:
            raise XaikitError(f'{name!r} holds categories; compare it with one, as in {name} == "..."')


def _statistic(op: str, values: np.ndarray) -> float:
    """A mean or a standard deviation is rounded to about a thousandth of the spread."""
    if op in ("min", "max"):
        return float(values.min() if op == "min" else values.max())
    spread = float(values.std(ddof=1))
    value = spread if op == "sd" else float(values.mean())
    return round(value, 2 - math.floor(math.log10(spread))) if 0 < spread < math.inf else value


def _reads_a_column(node: Apply) -> bool:
    return is_statistic(node) or node.op == "missing" or any(isinstance(arg, Label) for arg in node.args)


def _depth(production: _Production, depths: dict[str, float]) -> float:
    return 1 + max((depths.get(rule, math.inf) for _, rule in production if isinstance(rule, str)), default=0)


def _shallowest_first(
    choices: Counter[_Production], depths: dict[str, float]
) -> list[tuple[int, _Production]]:
    """Each production that ends, with its depth, as many times as its weight."""
    ranked = sorted(
        ((_depth(production, depths), production) for production in choices), key=lambda pair: pair[0]
    )
    return [(int(depth), p) for depth, p in ranked if depth < math.inf for _ in range(choices[p])]


def _depths(productions: _Productions) -> dict[str, float]:
    """The depth of each rule's shallowest derivation. Rules that never end are left out."""
    depths: dict[str, float] = {}
    while True:
        least = {
            rule: min((_depth(p, depths) for p in ps), default=math.inf) for rule, ps in productions.items()
        }
        least = {rule: depth for rule, depth in least.items() if depth < math.inf}
        if least == depths:
            return depths
        depths = least


def _is_logical(grammar: Grammar, rule: str, open_rules: frozenset[str]) -> bool:
    if rule in open_rules or rule not in grammar.rules:
        return rule in open_rules or rule == "<flag>"
    return all(
        _is_logical(grammar, choice.template.name, open_rules | {rule})
        if isinstance(choice.template, Name)
        else is_condition(choice.template)
        for choice in grammar.rules[rule]
    )
