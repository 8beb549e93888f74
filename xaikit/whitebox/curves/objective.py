"""What a sum is fitted to, how its misfit counts in nats, and the weights that fit best."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, xlogy

from xaikit.whitebox.fitting.description_length import EFFECTIVE_ROWS
from xaikit.whitebox.parts import softmax
from xaikit.whitebox.search.problem import Problem

Link = Literal["identity", "logistic"]

# Ridges are on standardised columns. Except for labels, they shrink with the share that is unexplained.
LABEL_RIDGE = 1.0
RIDGE = 10.0
COPY_RIDGE = 1 / 800  # for each row
COPY_ROWS = 1500
"""A copy's misfit counts as if it had this many rows, so a term must gain about 0.1% of what is left."""
COPY_FLOOR = 0.03
"""A copy's misfit counts as if this share of the black box's variance could never be explained."""


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    """(outputs, 1 + columns): the intercept, then a weight for each column."""
    scores: np.ndarray
    residuals: np.ndarray
    """Like `variances`, (outputs, rows), and multiplied by the rows' weights."""
    variances: np.ndarray
    loss: float
    """Half the deviance."""
    penalty: float
    ridge: float


@dataclass(frozen=True, eq=False)
class Objective:
    targets: np.ndarray
    """(outputs, rows): numbers, or probabilities. Of two classes, only the second has an output."""
    link: Link
    row_weights: np.ndarray
    is_copy: bool = False
    """The targets are a model's answers, which hold no noise."""

    @classmethod
    def of(cls, problem: Problem) -> "Objective":
        weights = (
            np.ones(len(problem)) if problem.weights is None else problem.weights / problem.weights.mean()
        )
        if not problem.classes:
            return cls(problem.y[None], "identity", weights)
        labels = 1.0 * (np.arange(len(problem.classes))[:, None] == problem.y)
        return cls(labels[1:] if len(labels) == 2 else labels, "logistic", weights)

    @property
    def has_labels(self) -> bool:
        return self.link == "logistic" and not self.is_copy

    @cached_property
    def constant(self) -> Fit:
        means = np.average(self.targets, axis=1, weights=self.row_weights)[:, None]
        if self.link == "logistic":
            means = means.clip(1e-9, 1 - 1e-9)
            means = np.log(means) if len(means) > 1 else np.log(means / (1 - means))
        return self._judged(means, np.ones((1, self.targets.shape[1])), np.zeros(1), 0.0)

    def take(self, rows: np.ndarray) -> "Objective":
        return replace(self, targets=self.targets[:, rows], row_weights=self.row_weights[rows])

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """In the form of the targets."""
        if self.link == "identity":
            return scores
        return expit(scores) if len(scores) == 1 else softmax(scores)

    def nats(self, loss: np.ndarray | float) -> np.ndarray:
        """For a table's own target, these are the nats of every other form of model."""
        rows = self.targets.shape[1]
        if self.is_copy:
            return COPY_ROWS / 2 * np.log(loss + COPY_FLOOR * self.constant.loss)
        if self.has_labels:
            return np.multiply(loss, min(1, EFFECTIVE_ROWS / rows))
        return min(rows, EFFECTIVE_ROWS) / 2 * np.log(2 / rows * np.maximum(loss, 1e-12 * self.constant.loss))

    def after(self, loss: float, fall: np.ndarray) -> np.ndarray:
        """The loss after the fall that a quadratic model of it promises, which may be more than there is."""
        if self.link == "identity":
            return np.maximum(loss - fall, 1e-6 * loss)
        return np.where(fall > 0, loss * np.exp(-np.maximum(fall, 0) / (loss + 1e-300)), loss - fall)

    def ridge(self, near: Fit) -> float:
        if self.has_labels:
            return LABEL_RIDGE
        share = max(near.loss / self.constant.loss, 1e-6)
        return share * (COPY_RIDGE * len(self.row_weights) if self.is_copy else RIDGE)

    def fit(self, columns: np.ndarray, ridge: float, start: np.ndarray) -> Fit:
        """Newton's method, from the weights `start`. `columns` is (columns, rows)."""
        design = np.vstack([np.ones(self.targets.shape[1]), columns])
        penalties = ridge * design.var(axis=1) + 1e-9
        penalties[0] = 1e-9 * (self.link == "logistic")
        fit = self._judged(start, design, penalties, ridge)
        for _ in range(1 if self.link == "identity" else 25):
            gradient = fit.residuals @ design.T - penalties * fit.weights
            step = self._newton_step(fit, design, penalties, gradient)
            for shrink in (1, 0.4, 0.1, 0.02):
                trial = self._judged(fit.weights + shrink * step, design, penalties, ridge)
                if trial.loss + trial.penalty < fit.loss + fit.penalty:
                    fit = trial
                    break
            if fit is not trial or np.vdot(step, gradient) < 0.002 * fit.loss:
                break
        return fit

    def _newton_step(
        self, fit: Fit, design: np.ndarray, penalties: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        inverses = np.linalg.inv(grams(design, fit.variances) + np.diag(penalties))

        def each_alone(flat: np.ndarray) -> np.ndarray:
            return (inverses @ flat.reshape(*gradient.shape, 1)).ravel()

        if self.link == "identity" or len(gradient) == 1:
            return each_alone(gradient).reshape(gradient.shape)
        chances = softmax(fit.scores)

        def hessian_times(flat: np.ndarray) -> np.ndarray:
            step = flat.reshape(gradient.shape)
            moved = chances * (step @ design)
            return (
                ((moved - chances * moved.sum(axis=0)) * self.row_weights) @ design.T + penalties * step
            ).ravel()

        hessian, guess = (
            LinearOperator((gradient.size,) * 2, product, dtype=float)
            for product in (hessian_times, each_alone)
        )
        return cg(hessian, gradient.ravel(), M=guess, rtol=0.05, maxiter=12)[0].reshape(gradient.shape)

    def _judged(self, weights: np.ndarray, design: np.ndarray, penalties: np.ndarray, ridge: float) -> Fit:
        scores, targets = weights @ design, self.targets
        means = self.predictions(scores)
        if self.link == "identity":
            variances, losses = np.ones_like(scores), (targets - scores) ** 2 / 2
        else:
            surprise = (
                np.logaddexp(0, scores) - targets * scores
                if len(scores) == 1
                else -targets * np.log(means + 1e-300)
            )
            losses = surprise + self._negative_entropy
            # Without this floor, a row that is confidently wrong would promise a gain without limit.
            variances = np.maximum(means * (1 - means), (targets - means) ** 2)
        rows = self.row_weights
        loss, penalty = max(float(losses.sum(axis=0) @ rows), 0.0), float((penalties * weights**2).sum() / 2)
        return Fit(weights, scores, (targets - means) * rows, variances * rows, loss, penalty, ridge)

    @cached_property
    def _negative_entropy(self) -> np.ndarray:
        own = xlogy(self.targets, self.targets)
        return own + xlogy(1 - self.targets, 1 - self.targets) if len(own) == 1 else own


def grams(design: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """(outputs, columns, columns): the products of the columns, weighted for each output."""
    return np.array([(scaled := design * np.sqrt(own)) @ scaled.T for own in variances])
