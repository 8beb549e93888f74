"""Why do LIME and SHAP differ? The gap between them, split by changing one thing at a time."""

from dataclasses import dataclass

import numpy as np

from xaikit.core.interface import Case
from xaikit.explainers.bins import Bins, bin_columns, own_share
from xaikit.explainers.shapley.independent import IndependentGame, values_of
from xaikit.metrics.intervals import Estimate, resamples

STEPS = ("noise", "units", "weighting", "bins", "background", "model")
POOL_SIZE = 4000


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
        swollen = np.abs(self.halves.mean(axis=0)).mean(axis=2)
        shrunk = ((np.sign(first) * second + np.sign(second) * first) / 2).mean(axis=2)
        weights = resamples(swollen.shape[1], seed)
        most, least = weights @ swollen.T, (weights @ shrunk.T).clip(0)
        if other_noise is not None and swollen[0].any():
            levels = np.log(other_noise.mean(axis=1))
            spread = levels.std(ddof=1) * np.random.default_rng(seed).standard_t(
                len(levels) - 1, len(weights)
            )
            for sizes in (most, least):
                sizes[:, 0] *= np.exp(spread.clip(-10, 10))
        mean = _share(swollen.mean(axis=1), swollen.mean(axis=1))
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


def climb(
    case: Case, closeness: float, lime: np.ndarray, shap: np.ndarray, white: np.ndarray | None
) -> Ladder:
    """From LIME's values, by way of SHAP's, to the white box's. `closeness` is `Lime.closeness`."""
    columns = bin_columns(case.background, case.discrete)
    inside = own_share(columns, case.rows)
    in_bins, own_values = _bin_game(case, columns), _own_value_game(case)

    def solve(game: IndependentGame, chance: np.ndarray | None = None) -> np.ndarray:
        return values_of(game, case.model, case.outputs, chance=chance, seed=case.seed, jobs=case.jobs)

    # LIME's kernel is a product over features, so it only makes each one likelier to be in the row's
    # bin, as if it were held there with this chance. With unlimited samples, a weight is then the mean
    # gain from holding that feature, over the chance that it would have been outside.
    held = inside * (1 - closeness) / (inside + (1 - inside) * closeness).clip(1e-300)
    contribution = solve(in_bins, held.clip(max=1 - 1e-9))
    unlimited = np.divide(contribution, 1 - inside, out=np.zeros_like(contribution), where=inside < 1)
    case.progress("ladder", 1 / 3)
    of_bins = solve(in_bins)
    case.progress("ladder", 2 / 3)
    rungs = [
        lime,
        unlimited,
        contribution,
        of_bins,
        solve(own_values),
        shap,
        *([] if white is None else [white]),
    ]
    return Ladder(np.diff(np.stack(np.broadcast_arrays(*rungs), axis=1), axis=1))


def _share(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    total = others.sum(axis=-1, keepdims=True) - others + own
    return own / np.where(total > 0, total, 1)


def _bin_game(case: Case, columns: list[Bins]) -> IndependentGame:
    """LIME's own game, with each bin stood for by evenly spaced quantiles of what LIME draws in it."""
    strata = len(case.background)
    size = strata * max(POOL_SIZE // strata, 1)
    pool, low, high = np.empty((size, len(columns))), case.rows.copy(), case.rows.copy()
    for j, bins in enumerate(columns):
        counts = np.round(bins.share * size).astype(int)
        starts, of_value = np.cumsum(counts) - counts, np.arange(len(counts)).repeat(counts)
        pool[:, j] = bins.quantile(of_value, (np.arange(size) - starts[of_value] + 0.5) / counts[of_value])
        own = bins.locate(case.rows[:, j])
        filled = counts[own] > 0
        low[filled, j], high[filled, j] = (
            pool[starts[own[filled]], j],
            pool[(starts + counts - 1)[own[filled]], j],
        )
    # A row whose bin is empty in the background keeps its own value.
    strays = np.where(own_share(columns, case.rows) == 0, case.rows, np.nan)
    return IndependentGame(np.sort(np.vstack([pool, strays]), axis=0), low, high, pool, strata)


def _own_value_game(case: Case) -> IndependentGame:
    """SHAP's game, but for the background's columns being drawn apart."""
    rows, background = case.rows, case.background
    return IndependentGame(np.sort(rows, axis=0), rows, rows, np.sort(background, axis=0), len(background))
