"""Asks z3 whether something is possible, within a budget. What it cannot decide stays undecided."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import z3

from xaikit.core.errors import XaikitError
from xaikit.whitebox.reasoning.solving.curves import Curve, value_in
from xaikit.whitebox.reasoning.solving.encoding import Encoding

DEFAULT_SECONDS = 20.0
_STEP_PER_SECOND = 50_000
_QUICK_SHARE = 0.25
_PATIENCE = 16
_REFINEMENTS = 12
_WORK_PER_CALL = 1000
"""What a call costs in Python, in z3's units of work."""


class Budget:
    """Seconds, or z3's count of its own steps, which is the same on every run."""

    def __init__(self, seconds: float = DEFAULT_SECONDS, step: float | None = None) -> None:
        if not 0 < seconds < math.inf:
            raise XaikitError("the time limit must be a number of seconds above 0")
        self.context = z3.Context()
        self.used = 0
        self.limit = math.inf
        """The budget is spent once the work `used` reaches this."""
        self._step = step or seconds * _STEP_PER_SECOND
        """The most work for one call, so that a hard question leaves room for the others."""
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._counted = 0

    @property
    def is_spent(self) -> bool:
        return self.used >= self.limit or time.monotonic() >= self._deadline

    def charge(self, work: int) -> None:
        self.used += work

    def limited(self, solver: z3.Solver, share: float) -> z3.Solver:
        """The solver, held to a share of one call's work. The clock stops it where it counts no steps."""
        milliseconds = math.ceil(min(1000 * self._seconds * min(share, 1.5) / 4, 2**31))
        # z3 would take Ctrl-C for itself, and answer "unknown".
        solver.set(rlimit=math.ceil(min(self._step * share, 2**31)), timeout=milliseconds, ctrl_c=False)
        return solver

    def check(self, solver: z3.Solver, assumptions: Sequence[z3.BoolRef] = ()) -> z3.CheckSatResult:
        if self.is_spent:
            return z3.unknown
        # `Solver.check` would check the sort of each assumption, which takes longer than most answers.
        array = (z3.Ast * len(assumptions))(*[assumption.ast for assumption in assumptions])
        found = z3.Z3_solver_check_assumptions(self.context.ref(), solver.solver, len(assumptions), array)
        if math.isfinite(self.limit):
            counted = solver.statistics().get_key_value("rlimit count")
            self.charge(_WORK_PER_CALL + counted - self._counted)
            self._counted = counted
        return z3.CheckSatResult(found)


@dataclass(frozen=True, eq=False)
class Answer:
    possible: bool | None
    """None where the solver cannot tell."""
    solution: z3.ModelRef | None = None
    """With `possible` None, a near miss that may be worth trying on the model."""
    core: frozenset[int] | None = None
    """Where it is impossible, the ids of assumptions that suffice for that, if the solver names them."""

    def value(self, term: z3.ExprRef) -> float:
        assert self.solution is not None
        return value_in(self.solution, term)


class Solver:
    """Questions about one encoding, each under its own assumptions."""

    def __init__(self, encoding: Encoding, budget: Budget) -> None:
        self._encoding = encoding
        self._budget = budget
        self._quick = budget.limited(z3.SimpleSolver(ctx=encoding.context), _QUICK_SHARE)
        self._given = 0
        self._patience = 1

    def insist(self, assumptions: Sequence[z3.BoolRef] = ()) -> Answer:
        """As `ask`, with more work allowed: for the question that all the others depend on."""
        self._set_patience(_PATIENCE)
        answer = self.ask(assumptions)
        self._set_patience(1)
        return answer

    def _set_patience(self, patience: int) -> None:
        self._patience = patience
        self._budget.limited(self._quick, _QUICK_SHARE * patience)

    def ask(self, assumptions: Sequence[z3.BoolRef] = ()) -> Answer:
        answer = self._refined(assumptions)
        guesses = self._encoding.guesses
        if answer.possible and any(answer.value(guess) for guess in guesses):
            plain = self._refined([*assumptions, z3.Not(z3.Or(guesses))])
            return plain if plain.possible else Answer(None, answer.solution)
        return answer

    def _refined(self, assumptions: Sequence[z3.BoolRef]) -> Answer:
        """Adds facts about the curves, until a solution lies on them all or there is none."""
        encoding = self._encoding
        for _ in range(_REFINEMENTS):
            answer = self._check(assumptions)
            if not (off := self._off_curve(answer)):
                return answer
            for curve, places in off:
                encoding.facts += [fact for at in places for fact in curve.facts_near(at)]
            for end in (0, -1):
                pins = [curve.x == encoding.exact(places[end]) for curve, places in off if places]
                pinned = self._check([*assumptions, *pins])
                if pinned.possible and not self._off_curve(pinned):
                    return pinned
        return Answer(None, answer.solution)

    def _off_curve(self, answer: Answer) -> list[tuple[Curve, list[float]]]:
        if answer.solution is None:
            return []
        found = ((curve, curve.corrections(answer.solution)) for curve in self._encoding.curves)
        return [(curve, places) for curve, places in found if places is not None]

    def _check(self, assumptions: Sequence[z3.BoolRef]) -> Answer:
        """First the incremental solver, which is quick; then nlsat, which is complete for polynomials."""
        facts, solver = self._encoding.facts, self._quick
        solver.add(facts[self._given :])
        self._given = len(facts)
        found = self._budget.check(solver, assumptions)
        if found == z3.unsat:
            return Answer(False, core=frozenset(term.get_id() for term in solver.unsat_core()))
        if found == z3.unknown and not self._budget.is_spent:
            solver = z3.Tactic("qfnra-nlsat", self._encoding.context).solver()
            self._budget.limited(solver, (1 - _QUICK_SHARE) * self._patience)
            solver.add(*facts, *assumptions)
            found = self._budget.check(solver)
        return (
            Answer(True, solver.model()) if found == z3.sat else Answer(False if found == z3.unsat else None)
        )
