"""The state that all stages of one search share: its rows, generator, threads, deadline and candidates."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, Self, TypeVar

import numpy as np

from xaikit.core.threads import workers
from xaikit.whitebox.expression.tree import Expression
from xaikit.whitebox.grammar.language import Language
from xaikit.whitebox.parts import Head
from xaikit.whitebox.search.problem import Problem


class _Evolving(Protocol):
    def evolve(self, evaluations: float, /) -> Self: ...


Population = TypeVar("Population", bound=_Evolving)


class OutOfTime(Exception):
    """The time limit has passed."""


@dataclass(frozen=True)
class Stage:
    """One restart of the search: new populations, each on a new sample of `rows` rows."""

    rows: int
    rounds: tuple[int, ...]
    """The evaluations of each island in each round."""
    max_size: int = 25
    """A low limit shuts out the long approximations that can hide a short law."""
    divides: bool = False
    """Whether to divide out the inputs that seem only to scale a numeric target."""
    angles: bool = False
    """Whether to try the links of an angle too."""


@dataclass(frozen=True)
class Candidate:
    head: Head
    nats: float
    """Its misfit on the judging rows."""
    length: float
    lenient_length: float
    """The shorter length that it is charged when it competes as a predictor, not as a law."""
    terms: tuple[Expression, ...] = ()
    """Those of a weighted sum; empty for a law or rules."""
    has_cuts: bool = True
    """False if its thresholds are those that a user's grammar spells out."""
    is_lawlike: bool = False
    is_exact: bool = False
    share: float = 1.0
    """For a regression: its residuals' spread over the target's."""

    def cost(self) -> float:
        """Its misfit plus its full description length."""
        return self.nats + self.length

    def lenient_cost(self) -> float:
        return self.nats + self.lenient_length


@dataclass
class Search:
    problem: Problem
    """The judging rows, shuffled. Evolution sees only the first `seen` of them."""
    seen: int
    language: Language
    random: np.random.Generator
    jobs: int | None
    deadline: float
    effort: float
    candidates: list[Candidate]
    """Every model judged so far. The first is the constant."""

    @cached_property
    def matrix(self) -> np.ndarray:
        """The value of each leaf on each judging row."""
        return np.array([self.problem.columns.of(leaf) for leaf in self.language.leaves])

    def best(self) -> Candidate:
        return min(self.candidates, key=Candidate.cost)

    def is_solved(self) -> bool:
        return self.best().is_exact

    def start(self, form: str) -> str | None:
        """The rule from which a form of model starts, if the grammar offers that form for this table."""
        return self.language.forms.get(form)

    def seed(self) -> int:
        return int(self.random.integers(1 << 62))

    def draw(self, rows: np.ndarray, count: int, *, balanced: bool = False) -> np.ndarray:
        """`balanced` goes halfway to giving each class as many rows."""
        if len(rows) <= count:
            return rows
        y = self.problem.y[rows]
        odds = np.bincount(y)[y] ** -0.5 if balanced else np.ones(len(y))
        return self.random.choice(rows, count, replace=False, p=odds / odds.sum())

    def rounds_of(self, stage: Stage) -> list[float]:
        """With more effort there are more rounds, not longer ones, which keeps all the cores busy."""
        parts = math.ceil(self.effort)
        return [evaluations / parts for evaluations in stage.rounds for _ in range(parts)]

    def evolve(self, islands: Iterable[Population], *rounds: float) -> Iterator[Population]:
        """Yield each island, in order, after each round of so many evaluations. Others may breed meanwhile.

        Once the search is solved they get one more round, in which a clumsy answer may be bettered.
        An island starts its next round as soon as the caller has looked at it, so no core waits for the rest.
        """
        with workers(self.jobs) as start:
            waiting = deque(start(partial(island.evolve, rounds[0] * self.effort)) for island in islands)
            for evaluations in (*rounds[1:], 0):
                goes_on = evaluations and not self.is_solved()
                for _ in range(len(waiting)):
                    yield (island := waiting.popleft()())
                    self.check_time()
                    if goes_on:
                        waiting.append(start(partial(island.evolve, evaluations * self.effort)))

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
