"""Every agreement metric for every pair of explainers, with its interval, chance level and ceiling."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from xaikit.core import records
from xaikit.core.errors import describe
from xaikit.core.interface import Explanation
from xaikit.core.runs import Run
from xaikit.metrics.agreement import AgreementMetric, Ranking
from xaikit.metrics.intervals import Scores
from xaikit.plugins.hookspecs import Entry

TOP_KS = (1, 2, 3, 5, 10)
SHUFFLED_ROWS, SHUFFLES = 50, 20
# A bin weight and a contribution have the same sign. A slope's sign means something else.
_SIGN_MEANS = {"contribution": "support", "bin weight": "support", "slope": "trend", "gradient": "trend"}


@dataclass(frozen=True)
class _Ranked:
    """One explainer's runs in one unit."""

    shown: Ranking
    head: Ranking
    """The rows that were repeated."""
    repeats: list[Ranking]
    shares_noise: bool
    deterministic: bool
    sign_means: str | None
    widths: np.ndarray | None
    """Each row's number of features, where that differs from row to row."""

    def equals(self, other: "_Ranked") -> bool:
        """Whether both are without noise and, but for rounding, the same."""
        own, others = self.shown.values, other.shown.values
        is_close = np.abs(own - others).max() <= 1e-9 * np.abs(own).max()
        return self.deterministic and other.deterministic and bool(is_close)

    @cached_property
    def has_ties(self) -> bool:
        first, last = self.shown.places
        return bool((last - first > 1).any() or not self.shown.relative.all())

    @cached_property
    def shuffled(self) -> tuple[Ranking, Ranking]:
        """The first rows, many times over: as they are, and with their values dealt out anew.

        Each deal is turned through its places, under both signs, so that few of them give the exact mean.
        """
        values = self.shown.values[:SHUFFLED_ROWS]
        dealt = np.random.default_rng(0).permuted(values, axis=1)
        turns = [np.roll(dealt, turn, axis=1) for turn in range(min(values.shape[1], SHUFFLES))]
        return Ranking(np.tile(values, (2 * len(turns), 1))), Ranking(
            np.vstack([*turns, *np.negative(turns)])
        )


def agreement_records(
    runs: Mapping[str, Run], metrics: Mapping[str, Entry], failures: dict[str, str]
) -> dict[str, Any]:
    """The agreement parts of a result. Why a metric failed is added to `failures`."""
    features = next(iter(runs.values())).explanation.values.shape[1]
    views = {
        "agreement": {name: _ranked(run, converted=False) for name, run in runs.items()},
        "agreement_converted": {
            name: _ranked(run, converted=True)
            for name, run in runs.items()
            if run.explanation.contributions is not None
            and run.explanation.scale in (None, run.case.model.scale)
        },
    }
    parts: dict[str, Any] = {"metrics": {}} | {view: [] for view in views}
    for name, entry in metrics.items():
        try:
            metric = entry.load()
            ks = [k for k in TOP_KS if k <= features] if metric.uses_k else [features]
            pairs = {
                view: [record for k in ks for record in _pairs(ranked, name, metric, k, features)]
                for view, ranked in views.items()
            }
        except Exception as error:
            failures[f"metric {name}"] = describe(error)
            continue
        parts["metrics"][name] = records.Metric(entry.summary, metric.uses_k)
        for view in views:
            parts[view] += pairs[view]
    return parts


def _ranked(run: Run, *, converted: bool) -> _Ranked:
    def values(explanation: Explanation) -> np.ndarray:
        return np.asarray(explanation.contributions) if converted else explanation.values

    shown = values(run.explanation)
    return _Ranked(
        Ranking(shown),
        Ranking(shown[: run.traits.check_rows]),
        [Ranking(values(repeat)) for repeat in run.repeats],
        bool(run.reruns),
        run.explanation.deterministic,
        "support" if converted else _SIGN_MEANS.get(run.explanation.unit),
        None if run.case.row_features is None else np.array(list(map(len, run.case.row_features))),
    )


def _pairs(
    ranked: Mapping[str, _Ranked], name: str, metric: AgreementMetric, k: int, features: int
) -> list[records.Agreement]:
    widths = next((one.widths for one in ranked.values()), None)
    if widths is not None and widths.max() < 2:
        return []

    def score(a: Ranking, b: Ranking) -> np.ndarray:
        rows = min(len(a.values), len(b.values))
        if widths is not None:
            return metric.on_own_features(a.values[:rows], b.values[:rows], k, widths[:rows])
        found = np.asarray(metric.score(a.first(rows), b.first(rows), k), dtype=float)
        if found.shape != (rows,) or not np.isfinite(found).all():
            raise ValueError("it must give one finite score for each row")
        return found

    def with_itself(one: _Ranked) -> float | None:
        again = [one.head] if one.deterministic else one.repeats
        return float(np.nanmean([score(one.head, repeat) for repeat in again])) if again else None

    steadiness = {label: with_itself(one) for label, one in ranked.items()}
    untied_chance, pairs = metric.chance_level(k, features), []
    for (label_a, a), (label_b, b) in combinations(ranked.items(), 2):
        if metric.signed and (a.sign_means is None or a.sign_means != b.sign_means):
            continue
        seeds = max(len(one.repeats) * one.shares_noise for one in (a, b))
        runs = ((one.repeats if one.shares_noise else [one.shown] * seeds) for one in (a, b))
        reruns = [score(*pair) for pair in zip(*runs, strict=True)]
        # Equal answers, or a k that takes in every feature, would score the same on any other rows.
        is_exact = a.equals(b) or (metric.bounds is not None and untied_chance == metric.bounds[1])
        estimate = Scores(score(a.shown, b.shown), np.array(reruns) if reruns else None, is_exact).estimate(
            metric.bounds
        )
        if widths is not None:
            chance = _chance_on_own_features(metric, a.shown.values, b.shown.values, k, widths)
        else:
            chance = score(a.shuffled[0], b.shuffled[1]).mean() if a.has_ties or b.has_ties else untied_chance
        again = steadiness[label_a], steadiness[label_b]
        pairs.append(
            records.Agreement(
                **vars(estimate),
                a=label_a,
                b=label_b,
                metric=name,
                k=k,
                chance=round(float(chance), 12),
                ceiling=_ceiling(*again, estimate.mean),
                a_again=again[0],
                b_again=again[1],
            )
        )
    return pairs


def _ceiling(a_again: float | None, b_again: float | None, observed: float) -> float | None:
    """The most that two explainers can agree, given how each agrees with itself under another seed.

    The built-in metrics are inner products, so by Cauchy and Schwarz that is the geometric mean of the two.
    It is estimated from a few repeats, and cannot lie below an agreement that was seen.
    """
    if a_again is None or b_again is None:
        return None
    return max(float(np.sqrt(max(a_again, 0) * max(b_again, 0))), observed)


def _chance_on_own_features(
    metric: AgreementMetric, a: np.ndarray, b: np.ndarray, k: int, widths: np.ndarray
) -> float:
    """The score when each row of `b` is dealt out anew among that row's own features, under both signs."""
    rng, total = np.random.default_rng(0), 0.0
    for width in np.unique(widths[widths > 1]):
        own = widths == width
        deals = -(-SHUFFLES * SHUFFLES // width)
        rows = np.resize(np.flatnonzero(own), deals)
        dealt = rng.permuted(b[rows, :width], axis=1)
        total += own.sum() * np.mean([metric(a[rows, :width], sign * dealt, k) for sign in (1, -1)])
    return total / (widths > 1).sum()
