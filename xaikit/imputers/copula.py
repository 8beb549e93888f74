"""How a table's columns depend on each other: a Gaussian copula, with categories and gaps as indicators."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

MOST_ROWS = 4000
MOST_LEVELS = 16
"""The rarer categories of a column count as one."""
MOST_IN_A_BLOCK = 64
"""A wide table is cut into blocks of columns that depend on each other, so that time stays linear."""
ALREADY_NORMAL = 0.985
"""A column that correlates this well with its normal scores is only standardised, which adds no noise."""
KNOTS, WIDEST_SCORE = 257, 4.0

NUMBER, CATEGORY, GAP = range(3)


class Variable(NamedTuple):
    """A column's number or category, or whether its number is missing."""

    column: int
    kind: int
    known: np.ndarray
    """A number's distinct values, or the commonest categories."""
    scores: np.ndarray
    """The latent score of each distinct number. Empty where the column is only standardised."""
    mean: float = 0.0
    spread: float = 1.0

    def latent(self, values: np.ndarray) -> np.ndarray:
        """(rows, width)"""
        if self.kind == GAP:
            return np.eye(2)[np.isnan(values).astype(int)]
        if self.kind == CATEGORY:
            same = (values[:, None] == self.known) | (np.isnan(values[:, None]) & np.isnan(self.known))
            return np.eye(len(self.known))[np.where(same.any(axis=1), same.argmax(axis=1), -1)]
        if len(self.scores):
            return np.nan_to_num(np.interp(values, self.known, self.scores))[:, None]
        return np.nan_to_num((values - self.mean) / self.spread)[:, None]


@dataclass(frozen=True)
class Copula:
    variables: tuple[Variable, ...]
    rows: np.ndarray
    """The rows that it was fitted on."""

    @classmethod
    def of(cls, rows: np.ndarray, discrete: np.ndarray) -> "Copula":
        rows = rows[:MOST_ROWS]
        variables = (_variables(j, rows[:, j], bool(flag)) for j, flag in enumerate(discrete))
        return cls(tuple(variable for own in variables for variable in own), rows)

    def latent(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([variable.latent(rows[:, variable.column]) for variable in self.variables])

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each variable's latent inputs start, and where the last one's end."""
        return np.cumsum([0, *(len(one.known) if one.kind != NUMBER else 1 for one in self.variables)])

    @cached_property
    def columns(self) -> np.ndarray:
        """The column that each latent input comes from."""
        return np.repeat([variable.column for variable in self.variables], np.diff(self.starts))

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The latent inputs' mean and covariance."""
        latent = self.latent(self.rows)
        mean = latent.mean(axis=0)
        return mean, (latent - mean).T @ (latent - mean) / len(latent)

    @cached_property
    def covariance(self) -> np.ndarray:
        """With a ridge that grows as the rows become too few for the inputs."""
        covariance = self.moments[1]
        ridge = 1e-5 + 0.5 * (min(len(covariance), MOST_IN_A_BLOCK) / len(self.rows)) ** 2
        return covariance + np.diag(ridge * covariance.diagonal() + 1e-9)

    @cached_property
    def dependence(self) -> np.ndarray:
        """(columns, columns): rank correlation between numbers, Cramér's V between categories; 0 to 1."""
        mean, covariance = self.moments
        kinds = np.repeat([variable.kind for variable in self.variables], np.diff(self.starts))
        # A category's indicators are scaled as in the chi-squared statistic.
        scale = np.sqrt(np.where(kinds == CATEGORY, mean, covariance.diagonal())).clip(1e-12)
        member = np.eye(self.rows.shape[1])[self.columns] * (kinds != GAP)[:, None]
        squares = member.T @ (covariance / np.outer(scale, scale)) ** 2 @ member
        freedom = squares.diagonal().clip(1e-12)
        by_chance = np.outer(freedom, freedom) / len(self.rows)
        dependence = np.sqrt(((squares - by_chance) / np.minimum.outer(freedom, freedom)).clip(0, 1))
        return dependence * (1 - np.eye(len(dependence)))

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        """Sets of columns. Those of a narrow table are all one; a wide one's closest columns join first."""
        widths = np.bincount(self.columns)
        if widths.sum() <= MOST_IN_A_BLOCK:
            return [np.arange(len(widths))]
        block = np.arange(len(widths))
        first, second = np.nonzero(np.triu(self.dependence) > 4 / np.sqrt(len(self.rows)))
        for pair in np.argsort(-self.dependence[first, second], kind="stable")[: 50 * len(widths)]:
            a, b = block[first[pair]], block[second[pair]]
            if a != b and widths[a] + widths[b] <= MOST_IN_A_BLOCK:
                block[block == b], widths[a] = a, widths[a] + widths[b]
        return [np.flatnonzero(block == label) for label in np.unique(block)]

    def remoteness(self, rows: np.ndarray) -> np.ndarray:
        """Each row's Mahalanobis distance from the fitted rows' centre."""
        centred, total = self.latent(rows) - self.moments[0], np.zeros(len(rows))
        for block in self.blocks:
            inputs = np.flatnonzero(np.isin(self.columns, block))
            weights = np.linalg.solve(self.covariance[np.ix_(inputs, inputs)], centred[:, inputs].T)
            total += (weights.T * centred[:, inputs]).sum(axis=1)
        return np.sqrt(total.clip(0))

    def quantiles(self, variable: Variable) -> np.ndarray:
        """A number's value at evenly spaced latent scores."""
        scores, values = np.linspace(-WIDEST_SCORE, WIDEST_SCORE, KNOTS), self.rows[:, variable.column]
        if not len(variable.scores):
            return variable.mean + variable.spread * scores
        return np.quantile(values[~np.isnan(values)], ndtr(scores))

    def positions(self, variable: Variable, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Where numbers lie on the scale of `quantiles`. A tied one lies anywhere among its equals."""
        if not len(variable.scores):
            return variable.latent(values)[:, 0]
        known = np.sort(column := self.rows[:, variable.column])[: np.count_nonzero(~np.isnan(column))]
        below, above = (known.searchsorted(values, side) for side in ("left", "right"))
        shares = (below + rng.random(len(values)) * (above - below) + 0.5) / (len(known) + 1)
        return np.where(np.isnan(values), 0.0, ndtri(shares))


def _variables(column: int, values: np.ndarray, discrete: bool) -> list[Variable]:
    known, nothing = values[~np.isnan(values)], np.empty(0)
    if discrete or len(known) == 0 or np.ptp(known) == 0:
        levels, counts = np.unique(values, return_counts=True)
        return [Variable(column, CATEGORY, levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]], nothing)]
    scores = ndtri(rankdata(known) / (len(known) + 1))
    distinct, first = np.unique(known, return_index=True)
    is_normal = np.corrcoef((known - known.mean()) / known.std(), scores)[0, 1] > ALREADY_NORMAL
    number = Variable(
        column, NUMBER, distinct, nothing if is_normal else scores[first], known.mean(), known.std()
    )
    return [number] if len(known) == len(values) else [number, Variable(column, GAP, np.zeros(2), nothing)]
