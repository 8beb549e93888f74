"""`discover`: from a table to a white box."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from xaikit.core.errors import XaikitError
from xaikit.core.progress import Progress, silent
from xaikit.core.threads import one_blas_thread, within_jobs
from xaikit.whitebox.curves.bagging import bagged
from xaikit.whitebox.curves.objective import Objective
from xaikit.whitebox.curves.search import OF_DATA, CurveSearch
from xaikit.whitebox.curves.writing import Curves
from xaikit.whitebox.fitting.misfit import CLOSE
from xaikit.whitebox.grammar.bnf import load_grammar
from xaikit.whitebox.grammar.knowledge import Knowledge, load_knowledge
from xaikit.whitebox.grammar.language import Language, bind
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.search import laws, rules
from xaikit.whitebox.search.choosing import (
    FrontModel,
    assemble,
    choose,
    constant,
    is_law,
    on_all_rows,
    pareto_front,
)
from xaikit.whitebox.search.island import load_kernels
from xaikit.whitebox.search.problem import Problem, Task, pose
from xaikit.whitebox.search.state import Candidate, OutOfTime, Search
from xaikit.whitebox.search.sums import SumSearch

JUDGING_ROWS = 4000
_SEEN_SHARE = 0.8
_NEAR_LAW = 0.3  # residuals below this share of the spread may hide a law with many terms
_MOST_TURNS = 3
_LONG_LENGTH = 75  # nats
_STAGE = "Evolving a white box"


@dataclass(frozen=True, eq=False)
class Discovery:
    model: WhiteBox
    is_exact: bool
    """Whether the model is a law that holds to rounding on every row that it was judged on."""
    is_law: bool
    """Whether it is the table's own law, perhaps under noise, and not one of many that predict as well."""
    seconds: float
    """Without compiling."""
    stopped: str | None
    """If the search was cut short, by "time" or "interrupt", the model is the best so far."""
    _problem: Problem = field(repr=False)
    _candidates: tuple[Candidate, ...] = field(repr=False)

    @cached_property
    def front(self) -> tuple[FrontModel, ...]:
        """The models found that no smaller one equals on these rows, the smallest first."""
        return pareto_front(self._candidates, self.model, self._problem)


@np.errstate(all="ignore")  # most formulas overflow or divide by zero somewhere, and are judged for it
@within_jobs
def discover(
    X: pd.DataFrame,
    y: np.ndarray,
    *,
    task: Task,
    target: str = "y",
    sample_weight: ArrayLike | None = None,
    seed: int = 0,
    grammar: str | Path | None = None,
    knowledge: str | Path | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    effort: float = 1.0,
    progress: Progress = silent,
) -> Discovery:
    """Evolve a readable model of `y`: a law if there is one, and else rules or a sum of curves.

    Parameters
    ----------
    X, y
        A table, which may hold categories, dates and gaps, and the target of each row.
    task
        "classification" or "regression".
    target
        The name of the output in the model's text.
    sample_weight
        How much each row counts. Small whole numbers act as that many copies of the row.
    seed, jobs
        Without `time_limit`, one seed gives one model for any number of threads.
    grammar, knowledge
        The path of a BNF file or the name of a shipped grammar, and the path of a knowledge file.
    time_limit
        In seconds. Like Ctrl-C, it stops the search early and keeps the best model so far.
    effort
        Scales the number of formulas that are tried.

    Returns
    -------
    Discovery
        The model, whether it is a law, and the Pareto front.

    Examples
    --------
    >>> print(discover(X, X.mass / X.volume, task="regression").model)  # doctest: +SKIP
    y = mass/volume
    """
    whole, language = prepare(X, y, task, target, grammar, knowledge, sample_weight)
    random = np.random.default_rng(seed % (1 << 64))
    sample = whole.unweighted(random)
    judging = sample.take(_judging_rows(sample, random))
    search = start_search(judging, language, random, time_limit, jobs, effort, progress)
    began, curves = time.monotonic(), list[Curves]()
    stopped = (
        until_stopped(lambda: _run(search, curves, progress))
        if language.leaves and np.ptp(judging.y)
        else None
    )
    candidates = (*search.candidates, *curves)
    chosen = choose(candidates, judging)
    lawful = is_law(chosen, candidates)
    solved_on = whole if isinstance(chosen, Curves) else sample
    if len(solved_on) > len(judging) or solved_on.weights is not None:
        with one_blas_thread():
            chosen = on_all_rows(chosen, search.candidates, solved_on)
    elif isinstance(chosen, Curves) and not stopped:
        stopped = until_stopped(partial(_average, chosen, search, curves))
        chosen = chosen if stopped else curves[-1]
    model = assemble(chosen, whole)
    progress(_STAGE, 1.0)
    return Discovery(model, chosen.is_exact, lawful, time.monotonic() - began, stopped, sample, candidates)


def prepare(
    X: pd.DataFrame,
    y: np.ndarray,
    task: Task,
    target: str,
    grammar: str | Path | None,
    knowledge: str | Path | None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Problem, Language]:
    """The table checked, and the grammar bound to its columns."""
    known = Knowledge() if knowledge is None else load_knowledge(knowledge, list(X.columns))
    if any(miv.name == target for miv in known.mivs):
        raise XaikitError(f"{knowledge}: the MIV {target!r} has the name of the target; rename it")
    while target in X.columns:  # as when the default, y, is also a column
        target += "_"
    whole = replace(pose(X, y, task, known, sample_weight), target=target).in_order()
    return whole, bind(load_grammar(grammar or "default", whole.names), whole)


def start_search(
    judging: Problem,
    language: Language,
    random: np.random.Generator,
    time_limit: float | None,
    jobs: int | None,
    effort: float,
    progress: Progress,
) -> Search:
    """Load the kernels, and start the clock."""
    if not 0 < effort < math.inf or not (time_limit is None or time_limit > 0):
        raise XaikitError("the time limit and the effort must be above 0")
    load_kernels(progress)
    seen = len(judging) if len(judging) < 40 else int(_SEEN_SHARE * len(judging))
    deadline, jobs = time.monotonic() + (time_limit or math.inf), None if jobs is None or jobs < 1 else jobs
    return Search(judging, seen, language, random, jobs, deadline, effort, [constant(judging)])


def until_stopped(run: Callable[[], None]) -> str | None:
    """Run a search. Returns what cut it short, if anything: "time" or "interrupt"."""
    try:
        with one_blas_thread():
            run()
    except (OutOfTime, KeyboardInterrupt) as stop:
        return "time" if isinstance(stop, OutOfTime) else "interrupt"
    return None


def _judging_rows(problem: Problem, random: np.random.Generator) -> np.ndarray:
    """All rows, shuffled; from a large table a sample, in which rare classes have more than their share."""
    order = random.permutation(len(problem))
    if problem.classes and len(order) > JUDGING_ROWS:
        rank_in_class = pd.Series(order).groupby(problem.y[order]).cumcount().to_numpy()
        is_spare = rank_in_class >= JUDGING_ROWS // (8 * len(problem.classes))
        return random.permutation(order[np.argsort(is_spare, kind="stable")[:JUDGING_ROWS]])
    return order[:JUDGING_ROWS]


def _run(search: Search, curves: list[Curves], progress: Progress) -> None:
    """A quick look for a law, then a sum of curves, then a longer look if a law seems near.

    The curves are kept apart from the other candidates, from which the search for a law takes its leads.
    """
    kind = rules if search.problem.classes else laws
    exact = rules.RuleSearch(search) if search.problem.classes else laws.LawSearch(search)
    progress(_STAGE, 0.0)
    exact.run(kind.FIRST_STAGES)
    if search.is_solved():
        return
    progress(_STAGE, 0.3)
    if search.start("curve"):
        objective = Objective.of(search.problem)
        for total in CurveSearch(search, objective, OF_DATA).run():
            curves.append(Curves.of(total, objective, search.problem))
    if not search.start("curve") or min(c.share for c in (*curves, *search.candidates)) < _NEAR_LAW:
        SumSearch(search).run()
    best = min((c for c in search.candidates if c.terms), key=Candidate.lenient_cost, default=None)
    if isinstance(exact, laws.LawSearch) and best and best.share < CLOSE:
        exact.consider(best.head.expressions[0])  # a law of more terms than evolution puts in one genome
    if isinstance(exact, laws.LawSearch):
        exact.refine(progress)
    if search.problem.classes and _sum_is_far_ahead([*search.candidates, *curves]):
        return
    progress(_STAGE, 0.6)
    exact.run(kind.LATER_STAGES[:1])
    for turn in range(_MOST_TURNS):
        if search.is_solved() or not (before := min(search.candidates, key=Candidate.cost)).is_lawlike:
            return
        # Few wrong rows are no sign of a law where a sum does as well: the classes are merely easy to part.
        if search.problem.classes and choose([*search.candidates, *curves], search.problem).terms:
            return
        progress(_STAGE, 0.7 + 0.1 * turn)
        exact.run(kind.LATER_STAGES if turn else kind.LATER_STAGES[1:])
        # A long formula that fits closely is most likely an approximation of a law still to be found.
        best = min(search.candidates, key=Candidate.cost)
        if best.share > CLOSE or (best.cost() > before.cost() - 20 and best.length < _LONG_LENGTH):
            return


def _average(chosen: Curves, search: Search, curves: list[Curves]) -> None:
    assert chosen.source is not None
    curves.append(Curves.of(bagged(chosen.source, search), Objective.of(search.problem), search.problem))


def _sum_is_far_ahead(candidates: list[Candidate]) -> bool:
    """It wins at its full length, and no rules look like a law. For numbers, that rules no law out."""
    best_rules = min((c for c in candidates if not c.terms), key=Candidate.cost)
    return bool(min(candidates, key=Candidate.cost).terms) and not best_rules.is_lawlike
