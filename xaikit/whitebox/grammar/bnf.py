"""Reading a BNF file into rules whose choices are expression trees with holes."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.files import read_text
from xaikit.whitebox.expression.syntax import FUNCTIONS, parse
from xaikit.whitebox.expression.tree import COMPARISONS, Apply, Expression, Name, walk
from xaikit.whitebox.grammar.declarations import Declarations

SHIPPED = Path(__file__).parent / "grammars"
BUILT_IN = ("<var>", "<positive>", "<flag>", "<const>", "<cut>")
STATISTICS = ("mean", "sd", "min", "max")
MAX_CHOICES = 20_000
MAX_CHARACTERS = 100_000
MAX_RULES = 200

_CALLS = {
    **FUNCTIONS,
    **dict.fromkeys(("+", "*", "/", "^", "and", "or", *COMPARISONS), (2,)),
    **{"-": (1, 2), "min": (1, 2), "max": (1, 2), "mean": (1,), "sd": (1,)},
}
_DECLARATION = re.compile(r"\s*%")
_HOLE = re.compile(r"<[^\W\d][\w.-]*>")
_PIECE = re.compile(rf"""`[^`]*`|"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’|#.*|{_HOLE.pattern}|\|\|?|.""")


@dataclass(frozen=True)
class Choice:
    """A hole in the `template` is a `Name` in angle brackets."""

    template: Expression
    line: int
    weight: int


@dataclass(frozen=True)
class Grammar:
    source: str
    rules: Mapping[str, tuple[Choice, ...]]
    """In the file's order."""
    declarations: Declarations = field(default_factory=Declarations)

    def error(self, line: int, message: object) -> XaikitError:
        return XaikitError(f"{self.source}, line {line}: {message}")


_Texts = dict[str, list[tuple[list[str], int]]]  # each rule's choices as pieces of text, with their lines


def load_grammar(name_or_path: str | Path, columns: Collection[str]) -> Grammar:
    """A shipped grammar by its name, or a user's file."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.bnf")}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.exists():
        raise XaikitError(f"there is no grammar {path}; the shipped ones are {', '.join(sorted(shipped))}")
    text = read_text(path, MAX_CHARACTERS)
    try:
        return parse_grammar(text, str(name_or_path), frozenset(name for name in columns if name in text))
    except RecursionError as error:
        raise XaikitError(f"the rules of the grammar {path} are nested too deep") from error


@lru_cache(maxsize=8)
def parse_grammar(text: str, source: str, columns: frozenset[str] = frozenset()) -> Grammar:
    """`columns` tells a quoted column from a quoted category."""
    empty = Grammar(source, {})
    lines = text.splitlines()
    declaring = {number: line for number, line in enumerate(lines, start=1) if _DECLARATION.match(line)}
    texts = _split("\n".join("" if _DECLARATION.match(line) else line for line in lines), empty, columns)
    recursive = {rule for rule in texts if rule in _reach(rule, texts)}
    finite = {rule for rule in texts if not _reach(rule, texts) & recursive}
    # A rule whose choices are no expressions by themselves, such as operators, is pasted into its users.
    fragments = {
        rule
        for rule in finite
        if not any(_is_expression(next(_paste(pieces, texts, finite)), columns) for pieces, _ in texts[rule])
    }
    rules, total = {}, 0
    for index, (rule, choices) in enumerate(texts.items()):
        if index == 0 or rule not in fragments:
            counts: Counter[tuple[Expression, int]] = Counter()
            for pieces, line in choices:
                templates = _templates(pieces, line, texts, (fragments, finite), empty)
                counts.update((template, line) for template in templates)
                if (total := total + len(templates)) > MAX_CHOICES:
                    raise empty.error(line, f"the grammar spells out more than {MAX_CHOICES:,} choices")
            rules[rule] = tuple(Choice(*choice, weight) for choice, weight in counts.items())
    grammar = Grammar(source, rules)
    for number, declaration in declaring.items():
        try:
            grammar.declarations.read(declaration, rules)
        except XaikitError as error:
            raise grammar.error(number, error) from error
    for choice in rules.get(grammar.declarations.starts.get("ratio", ""), ()):
        if not (isinstance(choice.template, Apply) and choice.template.op == "/"):
            raise grammar.error(choice.line, "each choice of the rule that starts a ratio must be a quotient")
    return grammar


def is_hole(expression: Expression) -> bool:
    return isinstance(expression, Name) and _HOLE.fullmatch(expression.name) is not None


def is_statistic(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.op in STATISTICS and len(expression.args) == 1


def _split(text: str, grammar: Grammar, columns: frozenset[str]) -> _Texts:
    texts: _Texts = {}
    rule = None
    for number, line in enumerate(text.splitlines(), start=1):
        if opening := re.match(rf"\s*({_HOLE.pattern})\s*::=", line):
            rule, line = opening[1], line[opening.end() :]
            texts.setdefault(rule, [])
        pieces = [piece for piece in _PIECE.findall(line) if not piece.startswith("#")]
        for is_bar, group in itertools.groupby(pieces, lambda piece: piece == "|"):
            if is_bar or not (choice := "".join(group).strip()):
                continue
            if rule is None or "::=" in choice:
                raise grammar.error(number, "expected a rule, such as <expr> ::= <var> | <expr> + <expr>")
            weighted = re.fullmatch(r"(.*?)\s*@([1-9][0-9]?)", choice)
            choice, weight = (weighted[1], int(weighted[2])) if weighted else (choice, 1)
            texts[rule] += [
                ([_unquoted(piece, columns) for piece in _PIECE.findall(choice)], number)
            ] * weight
        if opening and not texts[opening[1]] and not "".join(text.splitlines()[number:]).strip():
            raise grammar.error(number, f"{rule} has no choices")
    if not texts:
        raise XaikitError(f"{grammar.source} holds no rule")
    if len(texts) > MAX_RULES:
        raise XaikitError(f"{grammar.source} has {len(texts):,} rules; the limit is {MAX_RULES}")
    for used, number in itertools.chain.from_iterable(texts.values()):
        for piece in used:
            if _HOLE.fullmatch(piece) and not texts.get(piece) and piece not in BUILT_IN:
                defined = [name for name, choices in texts.items() if choices]
                raise grammar.error(number, unknown_name("rule", piece, [*defined, *BUILT_IN]))
    return texts


def _unquoted(piece: str, columns: frozenset[str]) -> str:
    """Quotes around an operator, a number, a function or a column are BNF's; others make a category."""
    if len(piece) < 2 or piece[0] not in "\"'“‘":
        return piece
    inner = piece[1:-1]
    if inner in columns:
        return f"`{inner}`"
    return inner if inner.strip(" (") in _CALLS or not re.search(r"[^\W\d]", inner) else f'"{inner}"'


def _parse(pieces: list[str]) -> Expression:
    return parse("".join(f"`{piece}`" if _HOLE.fullmatch(piece) else piece for piece in pieces), _CALLS)


def _is_expression(pieces: list[str], columns: frozenset[str]) -> bool:
    try:
        expression = _parse(pieces)
    except XaikitError:
        return False
    return not isinstance(expression, Name) or expression.name not in _CALLS.keys() - columns


def _templates(
    pieces: list[str], line: int, texts: _Texts, attempts: tuple[set[str], ...], grammar: Grammar
) -> list[Expression]:
    """Paste in the fragments; failing that, every finite rule, as `<digit>.<digit>` needs."""
    for pasted in attempts:
        variants = list(itertools.islice(_paste(pieces, texts, pasted), MAX_CHOICES + 1))
        if len(variants) > MAX_CHOICES:
            raise grammar.error(line, f"{''.join(pieces)} spells out more than {MAX_CHOICES:,} choices")
        try:
            templates = [_parse(variant) for variant in variants]
        except XaikitError as error:
            failure = error
            continue
        for node in itertools.chain.from_iterable(map(walk, templates)):
            if isinstance(node, Apply) and is_statistic(node) and not isinstance(node.args[0], Name):
                raise grammar.error(line, f"{node.op} of one argument takes a column")
        return templates
    raise grammar.error(line, f"cannot read {''.join(pieces):.100}: {failure}")


def _paste(pieces: list[str], texts: _Texts, pasted: set[str]) -> Iterator[list[str]]:
    place = next((index for index, piece in enumerate(pieces) if piece in pasted), None)
    if place is None:
        yield pieces
        return
    for choice, _ in texts[pieces[place]]:
        yield from _paste([*pieces[:place], *choice, *pieces[place + 1 :]], texts, pasted)


def _reach(rule: str, texts: _Texts) -> set[str]:
    reached: set[str] = set()
    pending = [rule]
    while pending:
        new = {piece for pieces, _ in texts[pending.pop()] for piece in pieces if piece in texts} - reached
        reached |= new
        pending += new
    return reached
