"""Sampled Shapley values of plain functions: their error, calls, time, and how often their intervals hold.

    pip install shapiq
    python benchmarks/sampled.py [--functions forest,mlp] [--features 20,100] [--rows 100] [--shapiq]

`plain` is one permutation and its reverse for each background row. The error is the mean absolute error over
the mean absolute value, on the first rows. The truth is brute force for sums of small terms, the shap
library's exact values for the forest, and else a long run of a loop written here.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from itertools import product
from math import factorial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import xaikit
from xaikit.explainers.shapley.estimators import permuted
from xaikit.imputers.walks import in_pieces

CHECKED_ROWS = 16
LONG_RUN = 200
Function = Callable[[np.ndarray], np.ndarray]
TERMS: list[Function] = [
    lambda t: t[:, 0] * t[:, 1] * t[:, 2] + t[:, 3],
    lambda t: 2 * np.sin(t[:, 0] + t[:, 1] * t[:, 2]) * (t[:, 3] > 0),
    lambda t: 2 * t.max(axis=1),
    lambda t: 2 * np.tanh(t.sum(axis=1)),
]
MODELS = {
    "forest": lambda: RandomForestRegressor(20, max_depth=7, max_features=0.3, random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=30, max_leaf_nodes=12, learning_rate=0.2),
    "mlp": lambda: MLPClassifier((64,), max_iter=80, random_state=0),
    "logistic": LogisticRegression,
}


def sum_of_terms(columns: int, rows: np.ndarray, background: np.ndarray) -> tuple[Function, Callable]:
    """Terms of four features each, over the first `columns`. The later terms count less."""
    terms = [(slice(j, j + 4), TERMS[j // 4 % 4], 1 / (1 + j / 16)) for j in range(0, columns - 3, 4)]

    def truth() -> np.ndarray:
        values = np.zeros(rows.shape)
        for (own, term, weight), kept in product(terms, product([False, True], repeat=4)):
            mixed = np.where(kept, rows[:, None, own], background[:, own])
            worth = weight * term(mixed.reshape(-1, 4)).reshape(len(rows), -1).mean(axis=1)
            shares = [
                (2 * flag - 1) * factorial(n := sum(kept) - flag) * factorial(3 - n) / 24 for flag in kept
            ]
            values[:, own] += np.outer(worth, shares)
        return values

    return lambda table: sum(weight * term(table[:, own]) for own, term, weight in terms), truth


def long_run(function: Function, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    rng, values, features = np.random.default_rng(1), np.zeros(rows.shape), rows.shape[1]
    for (place, row), _ in product(enumerate(rows), range(LONG_RUN)):
        ranks = rng.random(background.shape).argsort(axis=1)
        for own in (ranks, features - 1 - ranks):
            mixed = np.where(own[:, None] < np.arange(features + 1)[:, None], row, background[:, None])
            steps = np.diff(function(mixed.reshape(-1, features)).reshape(len(background), -1))
            values[place] += np.take_along_axis(steps, own, axis=1).mean(axis=0) / (2 * LONG_RUN)
    return values


def problem(
    name: str, features: int, count: int, seed: int = 5
) -> tuple[Function, Callable, np.ndarray, np.ndarray]:
    X, y = make_classification(2000, features, n_informative=features // 3, n_redundant=0, random_state=seed)
    X /= X.std(axis=0)
    rows, checked, background = X[:count], X[:CHECKED_ROWS], X[-100:]
    if name in ("terms", "sparse"):
        columns = features if name == "terms" else features // 4
        return *sum_of_terms(columns, checked, background), rows, background
    model = MODELS[name]().fit(X[500:], y[500:])
    if name == "forest":
        import shap

        return (
            model.predict,
            lambda: shap.TreeExplainer(model, background).shap_values(checked),
            rows,
            background,
        )

    def probability(table: np.ndarray) -> np.ndarray:
        return model.predict_proba(table)[:, 1]

    return probability, lambda: long_run(probability, checked, background), rows, background


class Plain:
    def explain(self, case: xaikit.Case) -> xaikit.Explanation:
        game, features, rng = xaikit.game_of(case), len(case.features), np.random.default_rng(case.seed)
        points = 200 * features
        return xaikit.Explanation(
            in_pieces(lambda rows: permuted(game, rows, features, 100, rng), game, case, points, "")
        )


def shapiq_values(function: Function, rows: np.ndarray, background: np.ndarray) -> dict[str, np.ndarray]:
    """Each coalition costs a call for each background row, so equal calls buy 2 × features + 1 of them."""
    from shapiq import approximator

    features, values = rows.shape[1], {}
    for name in (
        "KernelSHAP",
        "UnbiasedKernelSHAP",
        "PermutationSamplingSV",
        "SVARM",
        "StratifiedSamplingSV",
    ):
        for options in ({"pairing_trick": True}, {}) if "KernelSHAP" in name else ({},):
            estimator, estimates = getattr(approximator, name)(features, random_state=0, **options), []
            for row in rows:

                def game(kept: np.ndarray, row: np.ndarray = row) -> np.ndarray:
                    mixed = np.where(np.atleast_2d(kept)[:, None], row, background)
                    return function(mixed.reshape(-1, features)).reshape(len(mixed), -1).mean(axis=1)

                estimates.append(estimator.approximate(2 * features + 1, game).get_n_order_values(1))
            values[f"{name}{', paired' * bool(options)}"] = np.array(estimates)
    return values


def measure(name: str, features: int, options: argparse.Namespace) -> str:
    function, oracle, rows, background = problem(name, features, options.rows, options.seed)
    if options.keep and not (path := options.keep / f"{name}-{features}-{options.seed}.npy").exists():
        np.save(path, oracle())
    truth, calls = (np.load(path) if options.keep else oracle())[: len(rows)], []

    def counting(table: np.ndarray) -> np.ndarray:
        calls.append(len(table))
        return function(np.asarray(table))

    def error(values: np.ndarray) -> float:
        return np.abs(values[: len(truth)] - truth).mean() / np.abs(truth).mean()

    line = f"{name:9}{features:4}"
    for label, explainer in {"plain": Plain(), "shap": options.explainer}.items():
        calls.clear()
        started = time.process_time()
        answer = xaikit.explain(counting, rows, explainer=explainer, background=background, jobs=1)
        seconds = time.process_time() - started
        line += f" | {label} {error(answer.values):.4f} {sum(calls) / len(rows):6.0f} calls {seconds:5.2f} s"
    inexact = np.abs(truth) > 0
    holds = (np.abs(answer.values[: len(truth)] - truth) <= 1.96 * answer.error[: len(truth)] + 1e-7)[inexact]
    line += f" | {holds.mean():.0%} hold{', surrogate' * ('surrogate' in answer.method)}"
    if options.shapiq:
        errors = {
            key: error(values)
            for key, values in shapiq_values(function, rows[: len(truth)], background).items()
        }
        line += f" | shapiq {min(errors.values()):.3f} ({min(errors, key=errors.__getitem__)})"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", default=",".join(["terms", "sparse", *MODELS]))
    parser.add_argument("--features", default="20,50,100")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--seed", type=int, default=11, help="of the data; the surrogate was tuned on seed 5")
    parser.add_argument("--explainer", default="shap")
    parser.add_argument("--shapiq", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the true values, to use them again")
    options = parser.parse_args()
    function, _, rows, background = problem("terms", 12, 30)
    xaikit.explain(function, rows, background=background)  # loads the kernels
    for name, features in product(options.functions.split(","), options.features.split(",")):
        print(measure(name, int(features), options), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
