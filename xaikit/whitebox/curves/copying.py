"""A readable copy of a model, learned from its answers on real rows and on mixes of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from xaikit.core.progress import Progress, silent
from xaikit.core.threads import within_jobs
from xaikit.whitebox.curves.objective import Objective
from xaikit.whitebox.curves.search import OF_COPY, CurveSearch
from xaikit.whitebox.curves.writing import Curves
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import ClassLabel
from xaikit.whitebox.search.choosing import FrontModel, assemble, pareto_front
from xaikit.whitebox.search.discover import discover, prepare, start_search, until_stopped
from xaikit.whitebox.search.problem import Task, mixed_rows

ROWS, ROWS_PER_COLUMN = 16_000, 2000
_REAL_SHARE = 0.1
_RARE = 0.15
_MOST_CELLS = 4_000_000
_MOST_ANSWERS = 40_000
_STAGE = "Copying the black box"


@dataclass(frozen=True)
class Copy:
    model: WhiteBox
    front: tuple[FrontModel, ...]
    stopped: str | None


@np.errstate(all="ignore")
@within_jobs
def copy_model(
    answer: Callable[[pd.DataFrame], np.ndarray],
    X: pd.DataFrame,
    *,
    classes: Sequence[ClassLabel] = (),
    are_scores: bool = False,
    target: str = "y",
    seed: int = 0,
    grammar: str | Path | None = None,
    knowledge: str | Path | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Copy:
    """`answer` gives (rows, classes) probabilities, or scores whose softmax they are, or (rows, 1) values."""
    progress(_STAGE, 0.0)
    random = np.random.default_rng(seed % (1 << 64))
    count = min(ROWS, ROWS_PER_COLUMN * X.shape[1], _MOST_ANSWERS // max(1, len(classes)))
    real = X.take(random.permutation(len(X))[: int(_REAL_SHARE * count)])
    if len(classes) == 2 and not are_scores and answer(real).mean(axis=0).min() < _RARE:
        count *= 3  # most rows say little about a rare class, which would leave the copy unsteady
    count = max(1000, len(real), min(count, _MOST_CELLS // X.shape[1]))
    table = pd.concat([real, mixed_rows(X, count - len(real), random)], ignore_index=True)
    table = table.take(random.permutation(count))
    answers = answer(table)
    task: Task = "classification" if classes else "regression"
    # The real rows give the ranges, and the categories that are common enough to be named.
    whole, language = prepare(
        X, np.resize(np.array(classes or [0.0]), len(X)), task, target, grammar, knowledge
    )
    if "curve" not in language.forms:
        y = np.array(classes)[answers.argmax(axis=1)] if classes else answers[:, 0]
        options = {"grammar": grammar, "knowledge": knowledge, "time_limit": time_limit, "jobs": jobs}
        plain = discover(table, y, task=task, target=target, seed=seed, progress=progress, **options)  # type: ignore[arg-type]
        return Copy(plain.model, plain.front, plain.stopped)
    order = sorted(range(len(classes)), key=classes.__getitem__)
    answers = answers[:, order or [0]]
    y = answers.argmax(axis=1) if classes else answers[:, 0]
    problem = replace(whole, table=table, y=y, classes=tuple(sorted(classes)))
    search = start_search(problem, language, random, time_limit, jobs, 1.0, progress)
    objective, copies = _objective(answers, are_scores=are_scores), list(search.candidates)

    def run() -> None:
        for total in CurveSearch(search, objective, OF_COPY).run():
            copies.append(Curves.of(total, objective, problem))
            progress(_STAGE, len(copies) / (len(copies) + 4))

    stopped = until_stopped(run) if np.ptp(answers, axis=0).max() > 1e-12 * np.abs(answers).max() else None
    model = assemble(copies[-1], problem)
    model = replace(model, ranges=tuple(filter(None, (whole.range_of(span.name) for span in model.ranges))))
    front = pareto_front([*copies[:4], *copies[4:-1:3]], model, problem.take(np.arange(min(count, 2000))))
    progress(_STAGE, 1.0)
    return Copy(model, front, stopped)


def _objective(answers: np.ndarray, *, are_scores: bool) -> Objective:
    targets, weights = np.ascontiguousarray(answers.T), np.ones(len(answers))
    if len(targets) == 1:
        return Objective(targets, "identity", weights, is_copy=True)
    if are_scores:
        targets = targets[1:] - targets[0] if len(targets) == 2 else targets - targets.mean(axis=0)
        return Objective(targets, "identity", weights, is_copy=True)
    targets = targets.clip(1e-12, 1) / targets.clip(1e-12, 1).sum(axis=0)
    return Objective(targets[1:] if len(targets) == 2 else targets, "logistic", weights, is_copy=True)
