"""The values that are left to one variable. All that is left out is proved impossible."""

import math
from dataclasses import dataclass, replace

import z3

from xaikit.whitebox.reasoning.domains import Domain, Value
from xaikit.whitebox.reasoning.forward import show_value
from xaikit.whitebox.reasoning.solving.encoding import Variable
from xaikit.whitebox.reasoning.solving.premises import Premises
from xaikit.whitebox.reasoning.solving.solver import Answer

_MOST_LISTED = 8
_FAR = 1e15
_TINY = 1e-9
_PRECISION = 1e-6


@dataclass(frozen=True)
class Interval:
    low: Value
    """None where there is no bound."""
    high: Value
    includes_low: bool
    includes_high: bool

    def __str__(self) -> str:
        low = f"{'at least' if self.includes_low else 'above'} {show_value(self.low)}"
        high = f"{'at most' if self.includes_high else 'below'} {show_value(self.high)}"
        sides = [text for text, bound in ((low, self.low), (high, self.high)) if bound is not None]
        return show_value(self.low) if sides and self.low == self.high else " and ".join(sides) or "unbounded"


_EVERYTHING = Interval(None, None, False, False)


@dataclass(frozen=True)
class Range:
    values: tuple[Value, ...] = ()
    """Every value that it can take, where they are few. None is a gap or an undefined result."""
    intervals: tuple[Interval, ...] = ()
    """Else bounds on its negative values and on the others. Not every value inside need be possible."""
    is_tight: bool = True
    """False where the solver could not decide whether it is narrower."""

    def __str__(self) -> str:
        text = " or ".join([*map(str, self.intervals), *map(show_value, self.values)])
        if self.is_tight:
            return text
        return "unknown" if _EVERYTHING in self.intervals else f"{text} (unknown if narrower)"


class RangeFinder:
    def __init__(self, premises: Premises, variable: Variable) -> None:
        self._premises = premises
        self._variable = variable
        self._exact = premises.encoding.exact
        self._is_tight = True

    def listed(self) -> Range | None:
        """Its values, if it is a category or can be shown to have only a few."""
        variable, domain = self._variable, self._variable.domain
        x = variable.encoded
        if domain.levels:
            codes = [code for code in range(len(domain.levels)) if self._may_be(x == code)]
            return self._range(values=tuple(map(domain.decode, codes)))
        found: list[float] = []
        while len(found) <= _MOST_LISTED:
            near = [(at, 0 if domain.whole else 1e-8 * abs(at) + 1e-12) for at in found]
            answer = self._ask(*(z3.Abs(x - self._exact(at)) > self._exact(within) for at, within in near))
            if answer.possible is False:
                values = (at if domain.whole else _simplest_near(at) for at in sorted(found))
                return self._range(values=tuple(map(domain.decode, values)))
            if answer.possible is None:
                break
            found.append(answer.value(x))
        return None

    def bounded(self) -> Range:
        x = self._variable.encoded
        intervals = []
        for side, (least, most) in ((x < 0, (-_FAR, 0.0)), (x >= 0, (0.0, _FAR))):
            answer = self._ask(side)
            self._is_tight &= answer.possible is not None
            if answer.possible is not False:
                reached = answer.value(x) if answer.possible else None
                low, has_low = self._highest(-x, side, None if reached is None else -reached, -least)
                high, has_high = self._highest(x, side, reached, most)
                intervals.append(Interval(None if low is None else 0 - low, high, has_low, has_high))
        if len(intervals) == 2:
            below, above = intervals
            if (
                below.high == (-1 if self._variable.domain.whole else 0)
                and above.low == 0
                and above.includes_low
            ):
                intervals = [Interval(below.low, above.high, below.includes_low, above.includes_high)]
        if (domain := self._variable.domain).epoch is not None:
            intervals = [_as_dates(interval, domain) for interval in intervals]
        return self._range(intervals=tuple(intervals))

    def _highest(
        self, x: z3.ArithRef, side: z3.BoolRef, reached: float | None, beyond: float
    ) -> tuple[float | None, bool]:
        """An upper bound of `x`, and whether `x` may equal it. `beyond` is one, unless it is far."""
        if beyond == _FAR and self._may_be(side, x >= self._exact(_FAR)):
            return None, False
        while reached is not None and beyond - reached > _PRECISION * abs(reached) + _TINY:
            # Halving on this scale finds the order of magnitude first, and then the digits.
            middle = _TINY * math.sinh((math.asinh(reached / _TINY) + math.asinh(beyond / _TINY)) / 2)
            middle = _simplest(
                (3 * middle + reached) / 4, min((3 * middle + beyond) / 4, middle + abs(middle))
            )
            answer = self._ask(side, x > self._exact(middle))
            if answer.possible is None:
                self._is_tight = False
                break
            reached, beyond = (max(middle, answer.value(x)), beyond) if answer.possible else (reached, middle)
        if beyond == _FAR:
            return None, False
        if reached is not None:
            simple = _simplest(reached, beyond)
            beyond = simple if self._ask(side, x > self._exact(simple)).possible is False else beyond
        return beyond, self._may_be(side, x == self._exact(beyond))

    def _range(self, values: tuple[Value, ...] = (), intervals: tuple[Interval, ...] = ()) -> Range:
        gap = self._variable.gap
        if gap is not None:
            can_lack = self._premises.solver.ask([gap]).possible
            self._is_tight &= can_lack is not None
            values += () if can_lack is False else (None,)
        return Range(values, intervals, self._is_tight)

    def _may_be(self, *claims: z3.BoolRef) -> bool:
        possible = self._ask(*claims).possible
        self._is_tight &= possible is not None
        return possible is not False

    def _ask(self, *claims: z3.BoolRef) -> Answer:
        gap = self._variable.gap
        return self._premises.solver.ask(claims if gap is None else [*claims, z3.Not(gap)])


def _as_dates(days: Interval, domain: Domain) -> Interval:
    low, high = (
        domain.decode(bound) if isinstance(bound, float) else None for bound in (days.low, days.high)
    )
    return replace(days, low=low, high=high)


def _simplest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if low <= number <= high), high)


def _simplest_near(number: float) -> float:
    return _simplest(number - 1e-11 * abs(number), number + 1e-11 * abs(number))
