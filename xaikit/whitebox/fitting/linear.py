"""Least squares and multinomial logistic regression on a few terms."""

from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.fitting.misfit import plain_misfit
from xaikit.whitebox.parts import softmax
from xaikit.whitebox.search.problem import Problem

_RIDGE = 0.4  # on standardised terms: keeps weights finite when the classes can be separated
_OUTPUTS = 4  # the worst-fitted classes that a new term is scored on


@dataclass(frozen=True)
class LinearFit:
    design: np.ndarray
    """(1 + terms, rows): ones, then each term standardised."""
    unscale: np.ndarray
    """Turns weights of the design into weights of the terms as they are."""
    weights: np.ndarray
    """(outputs, 1 + terms). There is one output for each class, or one for a regression."""
    precision: np.ndarray
    """The inverse covariance of the flattened weights."""
    residuals: np.ndarray
    variances: np.ndarray
    nats: float
    """The misfit per row."""

    def basis(self, rows: np.ndarray) -> np.ndarray:
        return term_basis(self.design[:, rows], self.residuals[:, rows], self.variances[:, rows])


def term_basis(design: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """What the TERM kernel needs to score a new term against a fit."""
    worst = np.argsort(-(residuals**2).sum(axis=1), kind="stable")
    outputs = []
    for output in worst[: 1 if len(worst) == 2 else _OUTPUTS]:
        spread = np.sqrt(variances[output] + 1e-4 * variances[output].max() + 1e-300)
        known = np.linalg.qr((design * spread).T)[0].T
        residual = residuals[output] / spread
        outputs.append([spread, residual - (known @ residual) @ known, *known])
    return np.array(outputs)


def fit_linear(
    terms: list[np.ndarray], problem: Problem, start: np.ndarray | None = None, ridge: float = _RIDGE
) -> LinearFit:
    """`start` holds weights for the first few terms."""
    design = np.array([np.ones(len(problem)), *terms])
    means, spreads = design.mean(axis=1), design.std(axis=1)
    means[0], spreads[spreads == 0] = 0.0, 1.0
    design = (design - means[:, None]) / spreads[:, None]
    unscale = np.diag(1 / spreads)
    unscale[0] -= means / spreads
    if problem.classes:
        return _logistic(design, unscale, problem, start, ridge)
    gram = design @ design.T + 1e-9 * len(problem) * np.eye(len(design))
    weights = np.linalg.solve(gram, design @ (problem.y - problem.y.mean()))
    weights[0] += problem.y.mean()
    fit = weights @ design
    nats = plain_misfit(problem.y, fit).nats
    inverse = np.full((1, len(problem)), np.exp(-2 * nats))
    return LinearFit(
        design, unscale, weights[None], gram * inverse[0, 0], (problem.y - fit) * inverse, inverse, nats
    )


def _logistic(
    design: np.ndarray, unscale: np.ndarray, problem: Problem, start: np.ndarray | None, penalty: float
) -> LinearFit:
    """Newton's method. The first class's weights stay 0."""
    classes, (width, rows) = len(problem.classes), design.shape
    wanted = np.arange(classes)[:, None] == problem.y
    centring = np.eye(classes - 1) - 1 / classes  # so that the ridge treats all classes alike
    ridge = np.kron(centring, np.diag([0.1 * penalty, *[2 * penalty] * (width - 1)]))

    def judge(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances, free = softmax(weights @ design), weights[1:].ravel()
        return -np.log(chances[problem.y, np.arange(rows)] + 1e-300).sum() + free @ ridge @ free / 2, chances

    weights = np.zeros((classes, width))
    if start is not None:
        weights[:, : start.shape[1]] = start
    loss, chances = judge(weights)
    for _ in range(30):
        spread = (chances[1:, None, :] * design).reshape(-1, rows)
        precision = ridge - spread @ spread.T
        for k, block in enumerate((spread @ design.T).reshape(-1, width, width)):
            precision[k * width : (k + 1) * width, k * width : (k + 1) * width] += block
        gradient = ((wanted - chances)[1:] @ design.T).ravel() - ridge @ weights[1:].ravel()
        step = np.linalg.solve(precision, gradient)
        if step @ gradient < 0.05:
            break
        for shrink in (1, 0.4, 0.1, 0.02, 0.002):
            trial = weights + shrink * np.vstack([np.zeros(width), step.reshape(-1, width)])
            if (judged := judge(trial))[0] < loss:
                weights, (loss, chances) = trial, judged
                break
        else:
            break
    return LinearFit(
        design, unscale, weights, precision, wanted - chances, chances * (1 - chances), loss / rows
    )
