"""Finding the intermediate variables in a model, and naming them."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count

from xaikit.whitebox.expression.tree import (
    COMPARISONS,
    Apply,
    Expression,
    Name,
    is_condition,
    names,
    size,
    substitute,
    walk,
)
from xaikit.whitebox.parts import Head, Miv, Rules

_LONG = 15  # a longer formula reads better with its brackets named


def with_mivs(
    head: Head, terms: Collection[Expression], known: tuple[Miv, ...], taken: Collection[str]
) -> tuple[Head, tuple[Miv, ...]]:
    """Name what is tested against a threshold, the compound `terms` of a sum, and whatever occurs twice."""
    head = head.rewritten(lambda e: _with_known(e, known))
    formulas = {miv.name: miv.expression for miv in known}
    own: list[Expression] = []
    wanted = [
        _with_known(term, known) for term in terms if len(names(term)) > 1 and term not in head.expressions
    ]
    while part := _next_part(head, own, wanted):
        placeholder = {part: Name(f"\0{len(own)}")}
        head = head.rewritten(lambda e, named=placeholder: substitute(e, named))  # type: ignore[misc]
        wanted = [substitute(term, placeholder) for term in wanted if term != part]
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


def _next_part(head: Head, own: list[Expression], wanted: list[Expression]) -> Expression | None:
    nodes = [node for e in (*head.expressions, *own) for node in walk(e) if isinstance(node, Apply)]
    uses = Counter(node for node in nodes if names(node) and node not in own)
    if terms := [term for term in wanted if term in uses]:
        return max(terms, key=size)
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
