"""Applies every check to every explainer's run, and keeps one's failure from the others."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from xaikit.core import records
from xaikit.core.check import Check
from xaikit.core.errors import describe
from xaikit.core.interface import Case, Explanation
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run, first_rows, parts_of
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
    is_exact = getattr(check, "is_exact", lambda _: False)(run)
    return Scores(rows, np.array(reruns) if reruns else None, is_exact)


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
    if run.case.row_features is not None:
        return _scored_in_parts(run, check)
    if (given := check.score(run)) is None:
        return None
    scores = np.asarray(given, dtype=float)
    if scores.ndim != 1 or not 0 < len(scores) <= len(run.case.rows) or np.isinf(scores).any():
        raise ValueError("it must give one finite score for each row, or NaN where it has none")
    low, high = check.bounds or (-np.inf, np.inf)
    if (scores < low - 1e-9).any() or (scores > high + 1e-9).any():
        raise ValueError(f"its scores leave its bounds, {low:g} to {high:g}")
    return scores


def _scored_in_parts(run: Run, check: Check) -> np.ndarray:
    """Each row is scored on its own features, so its score does not depend on the longest row."""
    scores = np.full(len(run.case.rows), np.nan)
    for positions, part in run.shared(_parts, run):
        if (own := _checked_scores(part, check)) is not None:
            scores[positions[: len(own)]] = own
    return scores


def _parts(case: Case, run: Run) -> list[tuple[np.ndarray, Run]]:
    """`case` has all the explained rows, and `run` may have only the first."""
    subject, parts = run.subject, []
    most = (subject and subject.most_scored_features) or len(case.features)
    for positions, part in parts_of(case):
        width, own = len(part.features), positions[positions < len(run.case.rows)]
        if width > most or not len(own):
            continue
        repeats = (_cut(repeat, own, width) for repeat in run.repeats)
        cut = replace(
            run,
            case=first_rows(part, len(own)),
            explanation=_cut(run.explanation, own, width),
            repeats=tuple(repeat for repeat in repeats if len(repeat.values)),
            subject=subject and replace(subject, case=part),
            memory=run.memory.setdefault(("part", width), {}),
        )
        parts.append((own, cut))
    return parts


def _cut(explanation: Explanation, positions: np.ndarray, width: int) -> Explanation:
    rows = positions[positions < len(explanation.values)]
    converted, base, words = explanation.converted, explanation.base, explanation.words
    return replace(
        explanation,
        values=explanation.values[rows, :width],
        converted=None if converted is None else converted[rows, :width],
        base=None if base is None else base[rows],
        words=None if words is None else [words[row] for row in rows],
        row_features=None,
    )
