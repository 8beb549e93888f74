"""Applies every check to every explainer's run, and keeps one's failure from the others."""

from collections.abc import Mapping

import numpy as np

from xaikit.core import records
from xaikit.core.check import Check
from xaikit.core.errors import describe
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run
from xaikit.metrics.intervals import Scores

Scoreboard = dict[str, dict[str, Scores]]
"""By explainer, and then by check."""


def score_runs(
    subject: ModelAndData, runs: Mapping[str, Run], checks: Mapping[str, Check], failures: dict[str, str]
) -> Scoreboard:
    """Why a check failed is added to `failures`."""
    board: Scoreboard = {}
    for name, run in runs.items():
        for label, check in checks.items():
            if run.explanation.white_box is not None and not check.scores_white_box:
                continue
            subject.case.progress(f"{name}: {check.title.lower()}", 0.0)
            try:
                if (scores := scores_of(run, check)) is not None:
                    board.setdefault(name, {})[label] = scores
            except Exception as error:
                failures[f"check {label} of {name}"] = describe(error)
    for label, check in checks.items():
        for name, rows in getattr(check, "baselines", lambda _: {})(subject).items():
            if rows is not None:
                board.setdefault(name, {})[label] = Scores(rows)
    return board


def scores_of(run: Run, check: Check) -> Scores | None:
    if (rows := _checked_scores(run, check)) is None or np.isnan(rows).all():
        return None
    again = [_checked_scores(rerun, check) for rerun in run.reruns] if check.scores_repeats else []
    reruns = [scores for scores in again if scores is not None]
    return Scores(rows, np.array(reruns) if reruns else None)


def check_records(board: Scoreboard, checks: Mapping[str, Check], rows: int) -> list[records.CheckScore]:
    return [
        records.CheckScore(
            **vars(scores.estimate(checks[label].bounds, heavy_tails=True)),
            explainer=name,
            check=label,
            rows=np.pad(scores.rows, (0, rows - len(scores.rows)), constant_values=np.nan),
        )
        for name, own in board.items()
        for label, scores in own.items()
    ]


def _checked_scores(run: Run, check: Check) -> np.ndarray | None:
    if (given := check.score(run)) is None:
        return None
    scores = np.asarray(given, dtype=float)
    if scores.ndim != 1 or not 0 < len(scores) <= len(run.case.rows) or np.isinf(scores).any():
        raise ValueError("it must give one finite score for each row, or NaN where it has none")
    low, high = check.bounds or (-np.inf, np.inf)
    if (scores < low - 1e-9).any() or (scores > high + 1e-9).any():
        raise ValueError(f"its scores leave its bounds, {low:g} to {high:g}")
    return scores
