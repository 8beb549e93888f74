"""From an evolved condition to a rule at the end of a list."""

from xaikit.whitebox.expression.tree import Apply, Expression, apply, is_condition, substitute, walk
from xaikit.whitebox.fitting.thresholds import RuleList, rule_list, settled
from xaikit.whitebox.search.problem import Problem

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}


def followed_by(earlier: tuple[Expression, ...], condition: Expression, problem: Problem) -> RuleList:
    """The list with one more rule, which takes the purer side of the condition."""

    def purity(rules: RuleList) -> float:
        added = rules.head.rules[len(earlier) : -1]
        return max(added[0].chances) if added else 0.0

    condition = _simplified(condition, problem)
    return max(
        (rule_list([*earlier, side], problem) for side in (condition, _negated(condition))), key=purity
    )


def polished(rules: RuleList, problem: Problem, *, has_cuts: bool) -> RuleList:
    """Pruned and, unless a grammar spelled its thresholds out, with those solved on all rows."""
    return _pruned(settled(rules, problem) if has_cuts else rules, problem, has_cuts)


def affirmed(rules: RuleList, problem: Problem, *, has_cuts: bool) -> RuleList:
    """A lone rule for two classes reads best if it says when the answer is the later: "yes", or 1."""
    if len(problem.classes) > 2 or [rule.outcome for rule in rules.head.rules] != [0, 1]:
        return rules
    turned = polished(rule_list([_negated(rules.head.expressions[0])], problem), problem, has_cuts=has_cuts)
    return turned if turned.cost < rules.cost + 2 else rules


def _pruned(rules: RuleList, problem: Problem, has_cuts: bool) -> RuleList:
    """Drop rules, and either side of an `and` or `or`, for as long as that lowers the cost."""
    conditions = rules.head.expressions
    trials = [[*conditions[:i], *conditions[i + 1 :]] for i in range(len(conditions)) if len(conditions) > 1]
    for node in (node for condition in conditions for node in walk(condition)):
        if isinstance(node, Apply) and node.op in ("and", "or"):
            trials += [[substitute(c, {node: side}) for c in conditions] for side in node.args]
    best = min((rule_list(trial, problem) for trial in trials), key=lambda r: r.cost, default=rules)
    if best is not rules and has_cuts and best.cost < rules.cost + 30:
        best = settled(best, problem)
    return _pruned(best, problem, has_cuts) if best.cost < rules.cost else rules


def _simplified(node: Expression, problem: Problem) -> Expression:
    if isinstance(node, Apply) and node.op == "not":
        return _negated(_simplified(node.args[0], problem))
    if isinstance(node, Apply) and is_condition(node):
        return Apply(node.op, tuple(_simplified(arg, problem) for arg in node.args))
    return problem.shortest(node)


def _negated(condition: Expression) -> Expression:
    match condition:
        case Apply("and" | "or" as op, sides):
            return Apply(_OPPOSITE[op], tuple(map(_negated, sides)))
        case Apply(op, args) if op in _OPPOSITE:
            return Apply(_OPPOSITE[op], args)
        case Apply("not", (inner,)):
            return inner
    return apply("not", condition)
