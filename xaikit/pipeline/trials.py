"""Runs each explainer, checks what it returns, and keeps one's failure from the others."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from xaikit.core.errors import XaikitError, describe, unknown_name
from xaikit.core.interface import Case, Explainer, Explanation, Traits, Unit, traits_of
from xaikit.metrics.intervals import Scores

SHARED_NOISE_REPEATS = 5


@dataclass(frozen=True)
class Trial:
    explainer: Explainer
    explanation: Explanation
    seconds: float
    repeats: tuple[Explanation, ...]
    """The first rows, explained again under other seeds."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.explainer)

    @property
    def reruns(self) -> tuple[Explanation, ...]:
        """The repeats that intervals must allow for: those whose noise does not average out over rows."""
        return self.repeats if self.traits.shares_noise else ()

    def scores(self, score: Callable[[Explanation], np.ndarray]) -> Scores:
        reruns = np.array([score(rerun) for rerun in self.reruns]) if self.reruns else None
        return Scores(score(self.explanation), reruns)


def run_trials(case: Case, explainers: Mapping[str, Explainer]) -> tuple[dict[str, Trial], dict[str, str]]:
    """The trials that succeeded, and why each of the others failed."""
    trials, failures = {}, {}
    for name, explainer in explainers.items():
        try:
            trials[name] = trial_of(case, name, explainer)
        except Exception as error:
            # From a built-in explainer this error means bad input, which the user must mend first.
            if isinstance(error, XaikitError) and is_built_in(explainer):
                raise
            failures[name] = describe(error)
    if not trials:
        raise XaikitError("; ".join(f"the explainer {name} failed: {why}" for name, why in failures.items()))
    return trials, failures


def run(explainer: Explainer, case: Case) -> Explanation:
    """One checked explanation. The explainer gets copies, so it cannot change what the next one sees."""
    return case.remember(_timed_run, explainer, case)[0]


def _timed_run(explainer: Explainer, case: Case) -> tuple[Explanation, float]:
    started = time.perf_counter()
    kind = "table" if case.regions is None else "image"
    if kind not in traits_of(explainer).inputs:
        raise XaikitError(f"{type(explainer).__name__} does not explain {kind}s")
    copies = {name: getattr(case, name).copy() for name in ("rows", "outputs", "background", "discrete")}
    found = explainer.explain(replace(case, **copies))
    if not isinstance(found, Explanation):
        raise TypeError(f"explain returned {type(found).__name__}, not an Explanation")
    arrays = {"values": np.asarray(found.values, dtype=float)}
    if found.converted is not None:
        arrays["converted"] = np.asarray(found.converted, dtype=float)
    expected = (len(case.rows), len(case.features))
    for array in arrays.values():
        if array.shape != expected:
            raise ValueError(f"its values have the shape {array.shape}, not (rows, features) = {expected}")
        if not np.isfinite(array).all():
            raise ValueError("its values hold NaN or infinity")
    if found.unit not in get_args(Unit):
        raise unknown_name("unit", str(found.unit), get_args(Unit))
    for name in ("base", "words"):
        if (each := getattr(found, name)) is not None and len(each) != len(case.rows):
            raise ValueError(f"its {name} must have one entry for each row")
    checked = replace(found, values=arrays["values"], converted=arrays.get("converted"))
    return checked, time.perf_counter() - started


def explanation_records(trials: Mapping[str, Trial]) -> dict[str, dict[str, Any]]:
    records = {}
    for name, trial in trials.items():
        found = trial.explanation
        records[name] = {
            "values": found.values,
            "unit": found.unit,
            "converted": found.converted,
            "base": found.base,
            "words": found.words,
            "importance": np.abs(found.comparable).mean(axis=0),
            "method": found.method,
            "seconds": trial.seconds,
        }
    return records


def first_rows(case: Case, count: int) -> Case:
    regions = None if case.regions is None else case.regions[:count]
    return replace(case, rows=case.rows[:count], outputs=case.outputs[:count], regions=regions)


def labelled(case: Case, label: str) -> Case:
    """The case, with `label` put before the stages that it reports."""
    case.progress(label, 0.0)
    return replace(case, progress=lambda stage, done: case.progress(f"{label}: {stage}", done))


def is_built_in(explainer: Explainer) -> bool:
    return type(explainer).__module__.startswith("xaikit.explainers")


def trial_of(case: Case, name: str, explainer: Explainer, *, repeat_white_box: bool = True) -> Trial:
    """A white box's repeat is a second search, which serves only the ceiling of its agreement."""
    case = labelled(case, name)
    explanation, seconds = case.remember(_timed_run, explainer, case)
    traits = traits_of(explainer)
    is_wanted = explanation.white_box is None or repeat_white_box
    count = 1 if is_wanted and traits.check_rows and not explanation.deterministic else 0
    count *= SHARED_NOISE_REPEATS if traits.shares_noise else 1
    # Not seed + 1, which is the user's next run.
    seeds = np.random.SeedSequence(case.seed).generate_state(count).tolist()
    few = labelled(first_rows(case, traits.check_rows), "another seed")
    return Trial(
        explainer, explanation, seconds, tuple(run(explainer, replace(few, seed=seed)) for seed in seeds)
    )
