"""The lines of a grammar file that begin with %. They say how the search uses the grammar's rules."""

from collections.abc import Collection
from dataclasses import dataclass, field

from xaikit.core.errors import XaikitError, unknown_name

FORMS = ("law", "ratio", "bands", "condition", "term", "curve")
LINKS = ("log", "reciprocal", "square", "reciprocal_square", "sin", "cos", "tan", "scale")
REFINING = ("^", "exp", "log", "sin", "cos", "asin", "atan", "tanh")
_WORDS = {"links": ("link", LINKS), "refine": ("function", REFINING)}


@dataclass
class Declarations:
    starts: dict[str, str] = field(default_factory=dict)
    """The start rule of each form of model."""
    links: list[str] = field(default_factory=list)
    """The ways in which a numeric target may be restated."""
    refine: list[str] = field(default_factory=list)
    """The functions that the refinement of a hard law may use. With none, there is no refinement."""

    def read(self, line: str, rules: Collection[str]) -> None:
        """Add what one line declares, such as `%start law <expr>` or `%links log square`."""
        keyword, *words = line.partition("#")[0].strip().removeprefix("%").split() or [""]
        if keyword == "start":
            self._read_start(words, rules)
        elif keyword in _WORDS:
            kind, allowed = _WORDS[keyword]
            for word in words:
                if word not in allowed:
                    raise unknown_name(kind, word, allowed)
            getattr(self, keyword).extend(words)
        else:
            raise unknown_name("declaration", f"%{keyword}", [f"%{known}" for known in ("start", *_WORDS)])

    def _read_start(self, words: list[str], rules: Collection[str]) -> None:
        if len(words) != 2:
            raise XaikitError("expected a form and a rule, as in %start law <expr>")
        form, rule = words
        if form not in FORMS:
            raise unknown_name("form", form, FORMS)
        if rule not in rules:
            raise unknown_name("rule", rule, rules)
        if form in self.starts:
            raise XaikitError(f"the form {form} already starts from {self.starts[form]}")
        self.starts[form] = rule
