"""Why do LIME and SHAP differ? The gap between them, split by changing one thing at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.core import records
from xaikit.core.errors import describe
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.metrics.intervals import Estimate, resamples

STEPS = ("noise", "units", "weighting", "bins", "background", "model")


@dataclass(frozen=True)
class Ladder:
    halves: np.ndarray
    """(2, steps, rows, features): two independent estimates of each step, equal where it is exact."""

    @property
    def steps(self) -> dict[str, np.ndarray]:
        """They sum to the last answer on the ladder less LIME's, for each row and feature."""
        return dict(zip(STEPS, self.halves.mean(axis=0), strict=False))

    def shares(self, seed: int, other_noise: np.ndarray | None = None) -> dict[str, Estimate]:
        """Each step's share of the summed mean absolute steps, with a bootstrap interval over rows.

        `other_noise` is (seeds, rows): the noise step's size under other seeds. Sampling error can only
        swell an absolute step, so the low end takes each size from one half and its sign from the other.
        """
        first, second = self.halves
        upper_bias = np.abs(self.halves.mean(axis=0)).mean(axis=2)
        lower_bias = ((np.sign(first) * second + np.sign(second) * first) / 2).mean(axis=2)
        weights = resamples(upper_bias.shape[1], seed)
        most, least = weights @ upper_bias.T, (weights @ lower_bias.T).clip(0)
        if other_noise is not None and upper_bias[0].any():
            levels = np.log(other_noise.mean(axis=1))
            spread = levels.std(ddof=1) * np.random.default_rng(seed).standard_t(
                len(levels) - 1, len(weights)
            )
            for sizes in (most, least):
                sizes[:, 0] *= np.exp(spread.clip(-10, 10))
        mean = _share(upper_bias.mean(axis=1), upper_bias.mean(axis=1))
        low, high = (
            np.quantile(_share(least, most), 0.025, axis=0),
            np.quantile(_share(most, least), 0.975, axis=0),
        )
        ends = zip(
            STEPS,
            mean.tolist(),
            np.minimum(low, mean).tolist(),
            np.maximum(high, mean).tolist(),
            strict=False,
        )
        return {step: Estimate(*figures) for step, *figures in ends}


def find_ladder(
    runs: Mapping[str, Run], shapley: Callable[[], Run], reference: Reference | None, failures: dict[str, str]
) -> records.Ladder | None:
    """The ladder of the first explainer that offers one. Why one failed is added to `failures`."""
    if reference is not None and not reference.record.is_reference:
        reference = None  # its distance from the black box would say nothing about either
    for name, run in runs.items():
        if not hasattr(run.explainer, "rungs"):
            continue
        run.case.progress("ladder", 0.0)
        try:
            if (rungs := run.explainer.rungs(run.case)) is None:
                continue
            if len(rungs) != len(STEPS) - 2:
                raise ValueError(f"it must give {len(STEPS) - 2} rungs, not {len(rungs)}")
            white_box = None if reference is None else reference.values
            ladder = decompose(run.explanation.values, rungs, shapley().explanation.values, white_box)
        except Exception as error:
            failures[f"ladder of {name}"] = describe(error)
            continue
        return _record(run, ladder, shapley(), reference.record.explainer if reference else shapley().name)
    return None


def decompose(
    start: np.ndarray, rungs: Sequence[np.ndarray | None], shapley: np.ndarray, white_box: np.ndarray | None
) -> Ladder:
    """From LIME's values, by way of its `rungs` and SHAP's values, to the white box's."""
    between = [shapley if rung is None else rung for rung in rungs]
    answers = [start, *between, shapley, *([] if white_box is None else [white_box])]
    twice = [np.broadcast_to(answer, (2, *start.shape)) for answer in answers]
    return Ladder(np.diff(np.stack(twice, axis=1), axis=1))


def _record(run: Run, ladder: Ladder, shapley: Run, end: str) -> records.Ladder:
    unlimited = run.explanation.values + ladder.steps["noise"]
    noise = [
        np.abs(unlimited[: len(again.case.rows)] - again.explanation.values).mean(axis=1)
        for again in run.reruns
    ]
    shares = ladder.shares(run.case.seed, np.array(noise) if noise else None)
    scale = np.abs(shapley.explanation.values).mean() or 1.0
    steps = {
        step: records.Step(**vars(shares[step]), size=np.abs(values).mean() / scale, values=values)
        for step, values in ladder.steps.items()
    }
    exact = np.array_equal(*ladder.halves) and shapley.explanation.deterministic
    return records.Ladder(start=run.name, end=end, exact=exact, steps=steps)


def _share(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    total = others.sum(axis=-1, keepdims=True) - others + own
    return own / np.where(total > 0, total, 1)
