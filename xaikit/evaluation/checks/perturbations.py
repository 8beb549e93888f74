"""What the checks from the literature share: noise, top features, and an output without a unit."""

import numpy as np

from xaikit.core.interface import Case
from xaikit.metrics.agreement import Ranking
from xaikit.models.groups import feature_of_columns

SWAP_CHANCE = 0.1


def perturbed(case: Case, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(samples, rows, features): the rows, with each number moved by `noise` standard deviations.

    A category, a group or a gap cannot move a little, so it sometimes takes a background row's value.
    """
    rows = case.rows[: noise.shape[1]]
    spread = np.ma.masked_invalid(case.background).std(axis=0).filled(0.0)
    # A model may be undefined past the values that it has met, such as below zero.
    met = np.vstack([case.background, case.rows])
    moved = (rows + noise * spread).clip(np.fmin.reduce(met), np.fmax.reduce(met))
    if not (is_swapped := case.discrete | (np.bincount(feature_of_columns(case)) > 1) | np.isnan(rows)).any():
        return moved
    donors = case.background[rng.integers(len(case.background), size=noise.shape), np.arange(rows.shape[1])]
    return np.where(is_swapped, np.where(rng.random(noise.shape) < SWAP_CHANCE, donors, rows), moved)


def places_by_size(values: np.ndarray, seed: int) -> np.ndarray:
    """Each feature's place in its row, from 0 for the largest absolute value. Ties go at random."""
    tie_noise = 1e-11 * np.random.default_rng(seed).random(values.shape)
    return (tie_noise - np.abs(Ranking(values).relative)).argsort(axis=1).argsort(axis=1)


def output_unit(case: Case) -> float:
    """A regression's output counts in standard deviations, so that data sets can be averaged."""
    if case.model.classes or case.modality != "table":
        return 1.0
    return float(case.model(case.background).std()) or 1.0
