"""The values that a variable can take. Inside, every value is a float: a level's code, or NaN for a gap."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.whitebox.expression.columns import Columns, level_text
from xaikit.whitebox.expression.syntax import show_number
from xaikit.whitebox.parts import ClassLabel, InputRange

Value: TypeAlias = ClassLabel | pd.Timestamp | pd.Timedelta | None
OTHER = "(any other)"
"""The level that stands for every category that a model does not name."""

_ALIASES = {"true": "1", "false": "0", "1": "true", "0": "false"}
_GAPS = ("", "na", "nan", "missing")


@dataclass(frozen=True)
class Domain:
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    levels: tuple[ClassLabel, ...] = ()
    """All the values of a category or a flag."""
    gaps: bool = False
    """Whether the value can be missing."""
    is_sampled: bool = False
    """It is what a table happened to hold, so a row may lie outside it."""
    epoch: pd.Timestamp | pd.Timedelta | None = None
    """For a date or a duration, what its days are counted from."""

    def as_in(self, name: str, column: pd.Series) -> "Domain":
        """What a table's column holds of this variable."""
        present = column.dropna()
        gaps = len(present) < len(column)
        if present.empty:
            return replace(self, gaps=True)
        kind = column.dtype.kind
        if not self.levels or (self.levels == (OTHER,) and kind in "iufMm"):
            numbers = Domain().encode_column(name, present)
            numbers = numbers[~np.isnan(numbers)]
            if kind in "Mm" or len(np.unique(numbers[:100])) > 2 or len(np.unique(numbers)) > 2:
                low, high, whole = float(numbers.min()), float(numbers.max()), bool((numbers % 1 == 0).all())
                gaps = len(numbers) < len(column)
                return Domain(low, high, whole, gaps=gaps, is_sampled=True, epoch=_epoch(column))
        return Domain(levels=tuple(sorted(present.unique().tolist(), key=str)), gaps=gaps, is_sampled=True)

    def within(self, span: InputRange) -> "Domain":
        """Held to a saved range, unless a table has already given it one."""
        if self.levels or self.is_sampled:
            return self
        epoch = pd.Timestamp(0) if span.kind == "date" else None
        whole = span.kind == "whole" or (span.kind == "date" and span.low % 1 == span.high % 1 == 0)
        return Domain(span.low, span.high, whole, gaps=self.gaps, is_sampled=True, epoch=epoch)

    def holding(self, number: float) -> "Domain":
        """Widened, so that an encoded value lies in it."""
        if math.isnan(number):
            return replace(self, gaps=True)
        if self.levels:
            return self
        low, high = min(self.low, number), max(self.high, number)
        return replace(self, low=low, high=high, whole=self.whole and number % 1 == 0)

    @cached_property
    def texts(self) -> list[str]:
        return [level_text(level) for level in self.levels]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each level as a formula reads it: NaN for a word."""
        return np.array(
            [float(level) if isinstance(level, int | float) else math.nan for level in self.levels]
        )

    def matches(self, label: str) -> np.ndarray:
        """For each level, whether a model's `== label` holds."""
        return self._as_column.equals("level", label)

    @cached_property
    def _as_column(self) -> Columns:
        return Columns(pd.DataFrame({"level": self.texts}), {})

    @property
    def size(self) -> float:
        """How many values it holds, a gap aside."""
        return len(self.levels) or (self.high - self.low + 1 if self.whole else math.inf)

    def without_gaps(self) -> "Domain":
        return replace(self, gaps=False)

    def encode(self, name: str, value: Any) -> float:
        """A value as people type it, checked against this domain."""
        is_gap = pd.isna(value) is True
        text = "" if is_gap else level_text(value)
        if not is_gap and (code := self._code(text)) is not None:
            return code
        if text.casefold() in _GAPS:
            if not (self.gaps or self.is_sampled):
                raise XaikitError(f"{name} cannot be missing; leave it out if it was not observed")
            return math.nan
        if OTHER in self.levels:
            return self.levels.index(OTHER)
        if self.levels:
            raise XaikitError(f"{name}: {unknown_name('value', text, self.texts)}")
        number = _days(name, value)
        if number is None:
            number = read_number(_ALIASES[text] if text in ("true", "false") else text, name)
        if self.is_sampled:
            return number
        if self.whole and not number.is_integer():
            raise XaikitError(f"{name} must be a whole number, not {text}")
        if not self.low <= number <= self.high:
            side, bound = ("least", self.low) if number < self.low else ("most", self.high)
            raise XaikitError(f"{name} must be at {side} {show_number(bound)}, not {text}")
        return number

    def encode_column(self, name: str, column: pd.Series) -> np.ndarray:
        """A table's column, with NaN in its empty cells. Its numbers may lie outside the range."""
        if not self.levels:
            numbers = Columns(column.to_frame(name), {}).numbers(name)
            return np.where(np.isfinite(numbers), numbers, math.nan)
        codes, values = pd.factorize(column)
        return np.array([*(self.encode(name, value) for value in values), math.nan])[codes]

    def decode(self, number: float) -> Value:
        if not math.isfinite(number):
            return None
        if self.epoch is not None:
            return self.epoch + pd.Timedelta(milliseconds=round(number * 86_400_000))
        return self.levels[int(number)] if self.levels else int(number) if self.whole else float(number)

    def _code(self, text: str) -> int | None:
        spellings = (text, text.strip().casefold(), text.removesuffix(".0"), _ALIASES.get(text, text))
        return next((self._codes[spelling] for spelling in spellings if spelling in self._codes), None)

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {text: code for code, text in enumerate(self.texts)}
        return {text.casefold(): code for text, code in exact.items()} | exact


FLAG = Domain(levels=(0, 1))


def _epoch(column: pd.Series) -> pd.Timestamp | pd.Timedelta | None:
    if column.dtype.kind == "M":
        return pd.Timestamp(0, tz=column.dt.tz)
    return pd.Timedelta(0) if column.dtype.kind == "m" else None


def _days(name: str, value: Any) -> float | None:
    """A date or a duration, as a model reads it. Text counts as a date only if it starts with its year."""
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
        try:
            value = pd.Timestamp(value)
        except ValueError as error:
            raise XaikitError(f"{name}: {value!r} is no date") from error
    if not isinstance(value, pd.Timestamp | pd.Timedelta):
        return None
    return float(Domain().encode_column(name, pd.Series([value]))[0])


def read_number(text: str, name: str) -> float:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise XaikitError(f"{name} must be a number, such as 2.5, not {text!r}")
    return number
