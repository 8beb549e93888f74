"""A Gaussian process over coalitions of regions, through the answers that the model gave on some of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit, logit, ndtr

from xaikit.core.threads import slices
from xaikit.models.image.coalitions import (
    MOST_PLANNED_REGIONS,
    NUGGET,
    every_coalition,
    kernel,
    most_telling,
    numbered,
    smoothed,
    value_weights,
)

DECAYS = (0.6, 1.2, 2.4, 4.8)
"""Candidates for how fast two coalitions' outputs part, as they come to differ in every region."""
LEAST_SHARE = 0.05
"""So much of the decay is spread evenly, since a region that seemed idle may not be."""
LOGIT_EPS = 1e-4
"""A probability's distance from 0 or 1 counts as at least this share of the largest such distance."""
PAIRS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Values:
    """LIME's values and then SHAP's, each set scaled to a length of 1, with their covariance."""

    means: np.ndarray
    covariance: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """The expected length of the error in LIME's values, and in SHAP's."""
        return np.sqrt(self.covariance.diagonal().clip(0).reshape(2, -1).sum(axis=1))

    def closest_race(self) -> tuple[float, np.ndarray]:
        """By how much another region is expected to beat the top one, and the difference of those two."""
        count = len(self.means) // 2
        tops = (self.means.reshape(2, count).argmax(axis=1) + np.array([0, count])).repeat(count)
        contrasts = np.eye(2 * count) - np.eye(2 * count)[tops]
        spreads = np.sqrt(((contrasts @ self.covariance) * contrasts).sum(axis=1).clip(1e-24))
        leads = contrasts @ self.means / spreads
        regrets = spreads * (leads * ndtr(leads) + np.exp(-(leads**2) / 2) / np.sqrt(2 * np.pi))
        return float(regrets.max()), contrasts[regrets.argmax()]


class GaussianProcess:
    """Call it on (coalitions, regions) flags. Where the model was asked, it repeats the answer.

    Probabilities are interpolated as logits, on which regions act far more nearly additively. `answers`
    is (coalitions,), or (coalitions, outputs) where no error is asked for. The size of its errors is
    measured by leaving each answer out in turn.
    """

    def __init__(self, asked: np.ndarray, answers: np.ndarray, *, probabilities: bool) -> None:
        self.asked, self.answers, self.probabilities = asked, answers, probabilities
        targets = _logits(answers) if probabilities else answers
        self.mean = targets.mean(axis=0)
        self.centred = targets - self.mean
        self.decays, self.weights = _best_fit(asked, self.centred)

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        if self.asked.shape[1] <= MOST_PLANNED_REGIONS:
            return self._table[numbered(shown)]
        outputs = np.empty((len(shown), *self.answers.shape[1:]))
        for part in slices(len(shown), PAIRS_AT_ONCE // len(self.asked)):
            likeness = kernel(shown[part], self.asked, self.decays)
            outputs[part] = self._linked(likeness @ self.weights + self.mean)
            here, there = np.nonzero(likeness > np.exp(-self.decays.min() / 2))
            outputs[part][here] = self.answers[there]
        return outputs

    @cached_property
    def output_error(self) -> float:
        """How far it misses an answer that is left out, as a share of the answers' own spread."""
        guesses = self._linked(self.centred + self.mean - self.weights * self._left_out_variances)
        return float(np.sqrt(np.mean((guesses - self.answers) ** 2)) / (self.answers.std() or 1))

    @cached_property
    def values(self) -> Values:
        """For up to `MOST_PLANNED_REGIONS`."""
        means, targets, prior, known = self._linearised
        return Values(means, targets.T @ prior - known.T @ known)

    @cached_property
    def _linearised(self) -> tuple[np.ndarray, ...]:
        """Near its mean, the values follow linearly from the process.

        Gives the values, those linear weights, their covariance with each coalition, and the part of it
        that the answers explain.
        """
        weights = value_weights(self.asked.shape[1])
        means = self._table @ weights
        lengths = np.linalg.norm(means.reshape(2, -1), axis=1).clip(1e-100).repeat(len(means) // 2)
        targets = weights * (self._spreads[:, None] / lengths)
        prior = smoothed(targets, self.decays)
        return means / lengths, targets, prior, self._whitened(prior[numbered(self.asked)])

    @cached_property
    def _table(self) -> np.ndarray:
        """The output on every coalition, in the order of `numbered`."""
        table = self._linked(self._latent)
        table[numbered(self.asked)] = self.answers
        return table

    @cached_property
    def _latent(self) -> np.ndarray:
        table = np.zeros((2 ** self.asked.shape[1], *self.answers.shape[1:]))
        table[numbered(self.asked)] = self.weights
        return smoothed(table, self.decays) + self.mean

    @cached_property
    def _spreads(self) -> np.ndarray:
        """For each coalition, how far its output moves when the process moves by one prior deviation."""
        if not self.probabilities:
            return np.full(len(self._latent), self._scale)
        shrinkage = self._shrinkage()
        chances = expit(self._latent * shrinkage)
        return self._scale * chances * (1 - chances) * shrinkage

    def _shrinkage(self) -> np.ndarray:
        """The mean of an unsure logit's sigmoid is the sigmoid of a smaller logit (MacKay, 1992)."""
        return 1 / np.sqrt(1 + np.pi / 8 * self._scale**2 * self._variances())

    def _variances(self) -> np.ndarray:
        """Of each coalition, as a share of the prior's. A typical one stands for all."""
        return np.median(self._left_out_variances, keepdims=True)

    @cached_property
    def _scale(self) -> float:
        return float(np.sqrt(np.mean(self.weights**2 * self._left_out_variances)))

    @cached_property
    def _left_out_variances(self) -> np.ndarray:
        return 1 / (self._whitened(np.eye(len(self.asked))) ** 2).sum(axis=0)

    @cached_property
    def _lower(self) -> np.ndarray:
        return _cholesky(self.asked, self.decays)

    def _whitened(self, covariances: np.ndarray) -> np.ndarray:
        return solve_triangular(self._lower, covariances, lower=True, check_finite=False)

    def _linked(self, latent: np.ndarray) -> np.ndarray:
        return expit(latent) if self.probabilities else latent.copy()


class PlanningProcess(GaussianProcess):
    """It also knows how sure it is of each coalition, which takes milliseconds and so suits a slow model."""

    def next_coalitions(self, count: int, *, race_weight: float = 0.0) -> np.ndarray:
        """Those that tell most about the values, and with `race_weight` about which region is on top."""
        _, _, prior, known = self._linearised
        covariances = prior - self._explained.T @ known
        race = race_weight * covariances @ self.values.closest_race()[1]
        taken = numbered(self.asked).tolist()
        chosen = most_telling(
            np.column_stack([covariances, race]), self._explained, self.decays, taken, count
        )
        return every_coalition(self.asked.shape[1])[chosen]

    def doubts(self) -> np.ndarray:
        """The standard error of each coalition's output, as a share of the outputs' range."""
        return (self._spreads * np.sqrt(self._variances())) / (np.ptp(self.answers) or 1)

    @cached_property
    def _table(self) -> np.ndarray:
        table = self._linked(self._latent * (self._shrinkage() if self.probabilities else 1))
        table[numbered(self.asked)] = self.answers
        return table

    def _variances(self) -> np.ndarray:
        return (1 - np.einsum("ij,ij->j", self._explained, self._explained)).clip(0)

    @cached_property
    def _explained(self) -> np.ndarray:
        """(asked, every coalition): its columns' products are the covariance that the answers explain."""
        return self._whitened(kernel(self.asked, every_coalition(self.asked.shape[1]), self.decays))


def _logits(chances: np.ndarray) -> np.ndarray:
    low = (LOGIT_EPS * chances.max(axis=0)).clip(1e-300)
    high = 1 - (LOGIT_EPS * (1 - chances).max(axis=0)).clip(1e-7)  # the answers may be float32
    return logit(chances.clip(low, high))


def _cholesky(asked: np.ndarray, decays: np.ndarray) -> np.ndarray:
    return cholesky(
        kernel(asked, asked, decays) + NUGGET * np.eye(len(asked)), lower=True, check_finite=False
    )


def _best_fit(asked: np.ndarray, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's decay and each answer's weight. The regions that move the output most decay fastest."""
    count, regions = asked.shape

    def fit(decays: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        lower = _cholesky(asked, decays)
        weights = cho_solve((lower, True), centred, check_finite=False)
        misfit = count / 2 * np.log((centred * weights).sum(axis=0) + 1e-300).mean()
        return misfit + np.log(lower.diagonal()).sum(), decays, weights

    _, decays, weights = even = fit(np.full(regions, DECAYS[1] / regions))
    # What that fit makes of switching each region in each asked coalition, in closed form.
    signs, columns = (2.0 * asked - 1)[:, :, None], weights.reshape(count, 1, -1)
    alike = signs * np.tensordot(kernel(asked, asked, decays), signs * columns, axes=1)
    moves = (np.cosh(decays[0]) - 1) * centred.reshape(count, 1, -1) - np.sinh(decays[0]) * alike
    sizes = np.sqrt((moves**2).mean(axis=(0, 2))) + 1e-300
    shares = (sizes / sizes.sum() + LEAST_SHARE / regions) / (1 + LEAST_SHARE)
    return min([even, *(fit(decay * shares) for decay in DECAYS)], key=lambda fitted: fitted[0])[1:]
