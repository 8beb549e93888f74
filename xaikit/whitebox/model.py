"""A white box: a DAG of named intermediate variables, with a formula, rules or scores on top."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.files import write_text
from xaikit.whitebox import model_text, storage
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.tree import Apply, Expression, Label, Name, names, size, substitute, walk
from xaikit.whitebox.parts import (
    ClassLabel,
    Default,
    Formula,
    Head,
    InputRange,
    Miv,
    Rules,
    Scores,
    written_out_size,
)

_MOST_DEPTH = 250
_MOST_NODES = 20_000


@dataclass(frozen=True)
class WhiteBox:
    """A model that can be read. `str(model)` is its text, and `WhiteBox.parse` reads that back."""

    target: str
    head: Head
    mivs: tuple[Miv, ...] = ()
    """Each comes after those that it reads."""
    classes: tuple[ClassLabel, ...] = ()
    """Sorted; empty for a regression."""
    defaults: tuple[Default, ...] = ()
    ranges: tuple[InputRange, ...] = ()
    """Abduction keeps to them. They change no prediction, and are not in the text."""

    def __post_init__(self) -> None:
        later = Counter(miv.name for miv in self.mivs)
        for miv in self.mivs:
            if later[miv.name] > 1:
                raise XaikitError(f"{miv.name!r} is defined twice")
            if early := [name for name in names(miv.expression) if name in later]:
                raise XaikitError(f"{miv.name!r} reads {early[0]!r}, which is not defined before it")
            del later[miv.name]

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (*(miv.expression for miv in self.mivs), *self.head.expressions)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns it reads, in order of first use."""
        read = dict.fromkeys(name for expression in self.expressions for name in names(expression))
        inner = {miv.name for miv in self.mivs}
        return tuple(name for name in read if name not in inner)

    @cached_property
    def categories(self) -> dict[str, set[str]]:
        """For each categorical input, the categories that the model names."""
        named: dict[str, set[str]] = {}
        for node in (node for expression in self.expressions for node in walk(expression)):
            match node:
                case Apply(_, (Name(name), Label(text))):
                    named.setdefault(name, set()).add(text)
        return named

    @cached_property
    def complexity(self) -> int:
        """The number of names, numbers and operators in its expressions; at least 1."""
        return max(1, sum(map(size, self.expressions)))

    def expanded(self, expression: Expression) -> Expression:
        """The expression in terms of the inputs alone."""
        depth, nodes = written_out_size(expression, self.mivs)
        if depth > _MOST_DEPTH or nodes > _MOST_NODES:
            raise XaikitError(
                f"written out without its MIVs, the formula would nest more than {_MOST_DEPTH} deep or have "
                f"more than {_MOST_NODES:,} symbols; `to_latex` and `to_python` keep the MIVs"
            )
        for miv in reversed(self.mivs):
            expression = substitute(expression, {Name(miv.name): miv.expression})
        return expression

    def columns(self, X: pd.DataFrame) -> Columns:
        """The inputs with their gaps filled, and the MIVs computed from them."""
        columns = Columns(X, {default.name: default.value for default in self.defaults})
        for miv in self.mivs:
            columns.define(miv.name, columns.of(miv.expression))
        return columns

    def miv_values(self, X: pd.DataFrame) -> pd.DataFrame:
        columns = self.columns(X)
        return pd.DataFrame({miv.name: columns.numbers(miv.name) for miv in self.mivs}, index=X.index)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """A class or a finite number for each row."""
        columns = self.columns(X)
        if not isinstance(self.head, Formula):
            return np.array(self.classes)[self.head.outcomes(columns)]
        values = columns.of(self.head.expression)
        return np.where(np.isfinite(values), values, self.fallback)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """An array (rows, classes)."""
        if not isinstance(self.head, Rules | Scores):
            raise XaikitError(f"the model of {self.target!r} is a regression and has no probabilities")
        return self.head.chances(self.columns(X))

    @property
    def fallback(self) -> float:
        """A regression's prediction where its formula is undefined."""
        return next((default.value for default in self.defaults if default.name == self.target), 0.0)

    def text(self, *, complete: bool = False) -> str:
        """With `complete`, also the defaults that no training row needed."""
        defaults = [default for default in self.defaults if complete or default.used]
        dates = {span.name for span in self.ranges if span.kind == "date"}
        return model_text.show_model(self.target, self.head, self.mivs, self.classes, defaults, dates)

    def __str__(self) -> str:
        return self.text()

    @classmethod
    def parse(cls, text: str) -> "WhiteBox":
        """Read a model's text. Its rules are then certain: the text does not hold their chances."""
        return cls(**model_text.parse_model(text))

    def to_dict(self) -> dict[str, Any]:
        return storage.to_dict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "WhiteBox":
        return cls(**storage.fields_from(stored))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"

    def save(self, path: str | Path) -> None:
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> "WhiteBox":
        """Open a saved model, or the `whitebox.json` in a folder."""
        path = Path(path) / "whitebox.json" if Path(path).is_dir() else Path(path)
        try:
            return cls.from_dict(json.loads(path.read_bytes()))
        except OSError as error:
            raise XaikitError(f"cannot read {path}: {error.strerror}") from error
        except XaikitError as error:
            raise XaikitError(f"{path}: {error}") from error
        except (ValueError, RecursionError) as error:
            raise XaikitError(f"{path} is not a saved white box: it is not JSON ({error})") from error
