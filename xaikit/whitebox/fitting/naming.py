"""Making a model readable: naming its intermediate variables, and writing its dates as dates."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count

from xaikit.whitebox.expression.dates import FIRST_DAY, LAST_DAY, read_days, show_days
from xaikit.whitebox.expression.tree import (
    COMPARISONS,
    Apply,
    Date,
    Expression,
    Knots,
    Name,
    Number,
    apply,
    is_condition,
    names,
    size,
    substitute,
    walk,
)
from xaikit.whitebox.parts import Head, Miv, Rules
from xaikit.whitebox.search.problem import Problem

_LONG = 15  # a longer formula reads better with its brackets named


def with_mivs(
    head: Head, terms: Collection[Expression], known: tuple[Miv, ...], taken: Collection[str]
) -> tuple[Head, tuple[Miv, ...]]:
    """Name what is tested against a threshold, the compound `terms` of a sum, and whatever occurs twice."""
    head = head.rewritten(lambda e: _with_known(e, known))
    formulas = {miv.name: miv.expression for miv in known}
    wanted = [term for term in (_with_known(t, known) for t in terms) if _deserves_a_name(term, head)]
    named: dict[Expression, Expression] = {
        term: Name(f"\0{index}") for index, term in enumerate(dict.fromkeys(wanted))
    }
    head = head.rewritten(lambda e: substitute(e, named))
    own: list[Expression] = [
        Apply(term.op, tuple(substitute(arg, named) for arg in term.args))
        for term in named
        if isinstance(term, Apply)
    ]
    while part := _next_part(head, own):
        placeholder = {part: Name(f"\0{len(own)}")}
        head = head.rewritten(lambda e, named=placeholder: substitute(e, named))  # type: ignore[misc]
        own = [*(substitute(e, placeholder) for e in own), part]
    formulas |= {f"\0{index}": expression for index, expression in enumerate(own)}
    order: list[str] = []
    for expression in head.expressions:
        _needed(expression, formulas, order)
    fresh = (name for number in count(1) if (name := f"m{number}") not in taken)
    final = {name: next(fresh) if name.startswith("\0") else name for name in order}
    renaming: dict[Expression, Expression] = {Name(old): Name(new) for old, new in final.items()}
    mivs = tuple(Miv(final[name], substitute(formulas[name], renaming)) for name in order)
    return head.rewritten(lambda e: substitute(e, renaming)), mivs


def _deserves_a_name(term: Expression, head: Head) -> bool:
    """It reads several names, or it is a curve or the effect of several categories."""
    is_effect = isinstance(term, Apply) and term.op in ("curve", "+", "-")
    return (is_effect or len(names(term)) > 1) and term not in head.expressions


def _with_known(expression: Expression, known: tuple[Miv, ...]) -> Expression:
    for miv in known:
        if isinstance(miv.expression, Apply):
            expression = substitute(expression, {miv.expression: Name(miv.name)})
    return expression


def _needed(expression: Expression, formulas: dict[str, Expression], order: list[str]) -> None:
    """Add the MIVs that it reads to `order`, each after those that it reads in turn."""
    for name in names(expression):
        if name in formulas and name not in order:
            _needed(formulas[name], formulas, order)
            order.append(name)


def _next_part(head: Head, own: list[Expression]) -> Expression | None:
    nodes = [node for e in (*head.expressions, *own) for node in walk(e) if isinstance(node, Apply)]
    named = set(own)
    uses = Counter(node for node in nodes if node not in named)
    parts: list[Expression] = []
    if isinstance(head, Rules):
        tested = (arg for node in nodes if node.op in COMPARISONS for arg in node.args)
        parts += [arg for arg in tested if arg in uses and len(names(arg)) > 1]
    repeated = (node for node, times in uses.items() if times > 1 and not is_condition(node))
    parts += [node for node in repeated if len(names(node)) > 1 and (size(node) - 1) * (uses[node] - 1) > 2]
    if not parts and not isinstance(head, Rules):
        parts = [bracket for e in (*head.expressions, *own) if size(e) > _LONG for bracket in _brackets(e)]
    return max(parts, key=size, default=None)


def _brackets(expression: Expression) -> Iterator[Expression]:
    """The sums within it that read several names, and are less than most of it."""
    for node in walk(expression):
        for arg in node.args if isinstance(node, Apply) and node.op not in ("+", "-") else ():
            is_sum = isinstance(arg, Apply) and arg.op in ("+", "-")
            if is_sum and len(names(arg)) > 1 and size(arg) < size(expression) - 5:
                yield arg


def with_dates(expression: Expression, problem: Problem) -> Expression:
    """With the thresholds and knots of date columns as dates."""
    match expression:
        case Apply("curve", (Name(name) as column, Knots(places, values))) if name in problem.dates:
            days = tuple(read_days(show_days(place)) for place in places)
            return (
                apply("curve", column, Knots(days, values, are_dates=True))
                if len(set(days)) == len(days)
                else expression
            )
        case Apply(op, (Name(name) as column, Number(days))) if name in problem.dates and op in (
            *COMPARISONS,
            "min",
            "max",
        ):
            if not FIRST_DAY < days < LAST_DAY:
                return expression
            # The plainest date that changes nothing on any row.
            spellings = (
                math.ceil(days),
                math.floor(days),
                round(days * 24) / 24,
                round(days * 1440) / 1440,
                days,
            )
            dated = (apply(op, column, Date(read_days(show_days(near)))) for near in spellings)
            before = problem.columns.of(expression)
            return next((test for test in dated if (problem.columns.of(test) == before).all()), expression)
        case Apply(op, args):
            return Apply(op, tuple(with_dates(arg, problem) for arg in args))
    return expression
