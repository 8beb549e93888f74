"""The answers that lie between LIME's and SHAP's on a table, each one change from the one before."""

import numpy as np

from xaikit.core.interface import Case
from xaikit.explainers.bins import Bins, bin_columns, own_share
from xaikit.explainers.shapley.independent import IndependentGame, values_of

POOL_SIZE = 4000


def rungs(case: Case, closeness: float) -> list[np.ndarray | None]:
    """See `HasLadder.rungs`. `closeness` is `Lime.closeness`."""
    columns = bin_columns(case.background, case.discrete)
    inside, in_bins = own_share(columns, case.rows), _bin_game(case, columns)
    # LIME's kernel is a product over features, so it only makes each one likelier to be in the row's
    # bin, as if it were held there with this chance. With unlimited samples, a weight is then the mean
    # gain from holding that feature, over the chance that it would have been outside.
    held = inside * (1 - closeness) / (inside + (1 - inside) * closeness).clip(1e-300)
    contribution = values_of(in_bins, case, held.clip(max=1 - 1e-9))
    unlimited = np.divide(contribution, 1 - inside, out=np.zeros_like(contribution), where=inside < 1)
    return [unlimited, contribution, values_of(in_bins, case), values_of(_own_value_game(case), case)]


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
