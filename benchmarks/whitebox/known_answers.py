"""The white-box search on tables whose answer is known: the discriminant, Iris, real laws, noise and size.

Usage: python benchmarks/whitebox/known_answers.py DATA_FOLDER [--only NAME ...]
"""

import argparse
import resource
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import RepeatedStratifiedKFold

from xaikit.core.progress import silent
from xaikit.whitebox import discover, exceptions
from xaikit.whitebox.search.island import load_kernels

SEEDS = range(20)


def quadratics(rows, limit, signed, random):
    """Integer coefficients, with a third of the rows for each count of roots. Only a is never 0."""
    values = np.arange(-limit if signed else 1, limit + 1)
    a, c = (grid.ravel() for grid in np.meshgrid(values[values != 0], values))
    b = np.sqrt(np.maximum(4 * a * c, 0)).round().astype(int)
    tangent = np.column_stack([a, b * random.choice([-1 if signed else 1, 1], len(b)), c])
    drawn = random.choice(values, (40 * rows, 3))
    table = np.vstack(
        [random.choice(tangent[(b * b == 4 * a * c) & (b <= limit)], rows), drawn[drawn[:, 0] != 0]]
    )
    roots = np.sign(table[:, 1] ** 2 - 4 * table[:, 0] * table[:, 2]) + 1
    kept = np.concatenate([np.flatnonzero(roots == count)[: (rows + count) // 3] for count in range(3)])
    return pd.DataFrame(table[kept], columns=list("abc")), roots[kept]


def discriminant(_):
    for signed in (True, False):
        right, seconds = 0, []
        for seed in SEEDS:
            random = np.random.default_rng(seed)
            found = discover(*quadratics(100, 20, signed, random), task="classification", seed=seed)
            X, y = quadratics(10_000, 200, signed, random)
            right += "= b^2 - 4*a*c\n" in str(found.model) and (found.model.predict(X) == y).all()
            seconds.append(found.seconds)
        print(f"from the root count, {signed=}: {right} of {len(SEEDS)}, median {np.median(seconds):.3f} s")
    texts = Counter()
    for seed in SEEDS:
        X, _ = quadratics(100, 20, seed % 2, np.random.default_rng(seed))
        d = (X.b**2 - 4 * X.a * X.c).to_numpy()
        texts[str(discover(X, d, task="regression", target="d", grammar="arithmetic", seed=seed).model)] += 1
    print("from the d column, with the paper's grammar:", dict(texts))


def iris(_):
    def small(found):  # Model 1, written as we write ours, has complexity 9
        return min((point for point in found.front if point.complexity <= 9), key=lambda point: point.error)

    X, y = load_iris(return_X_y=True)
    X = pd.DataFrame(X, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    best = [small(discover(X, y, task="classification", seed=seed)) for seed in range(5)]
    print("errors at complexity 9 or less, by seed:", [round(point.error * 150) for point in best])
    print(best[0].model)
    scores = []
    for train, test in RepeatedStratifiedKFold(n_repeats=2, random_state=0).split(X, y):
        found = discover(X.iloc[train], y[train], task="classification")
        scores.append(
            [np.mean(m.predict(X.iloc[test]) == y[test]) for m in (small(found).model, found.model)]
        )
    print("cross-validated accuracy of that model, and of the chosen one:", np.mean(scores, axis=0).round(3))


def real_laws(folder):
    for name, target in (("seeds", "compactness"), ("diamonds", "depth")):
        frame = pd.read_csv(folder / "tables" / f"{name}.csv")
        X, y = frame.drop(columns=target), frame[target].to_numpy()
        models = [discover(X, y, task="regression", target=target, seed=seed).model for seed in range(5)]
        print(dict(Counter(str(model).splitlines()[0] for model in models)))
    listed = exceptions(models[0], X, y).index
    bad = X.index[(200 * X.z / (X.x + X.y) - y).abs() > 1]
    print(
        f"{len(listed)} exceptions, with {bad.isin(listed).sum()} of the {len(bad)} rows off by more than 1"
    )


def noise(_):
    constants = 0
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        rows, columns = ((50, 5), (200, 10), (1000, 20), (300, 50), (100, 3))[seed % 5]
        X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
        y, task = (
            (random.normal(size=rows) ** (seed % 4), "regression")  # cubed, it has heavy tails
            if seed % 2
            else (random.integers(2 + seed % 4 // 2, size=rows), "classification")
        )
        constants += not discover(X, y, task=task, seed=seed).model.inputs
    print(f"a constant on {constants} of {len(SEEDS)} tables of pure noise")


def large(_):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(1, 5, (100_000, 50))).add_prefix("x")
    law = (X.x3 * X.x17 / (X.x8 + X.x41)).to_numpy()
    lawless = (np.sin(X.iloc[:, :20]).sum(axis=1) + X.x1 * X.x2).to_numpy() + random.normal(size=len(X))
    for name, y, task in (
        ("noisy law", law + 0.05 * law.std() * random.normal(size=len(X)), "regression"),
        ("no law", lawless, "regression"),
        ("no law, 5 classes", pd.qcut(lawless, 5, labels=False), "classification"),
    ):
        began = time.perf_counter()
        found = discover(X, y, task=task)
        print(f"{name}: {len(found.front)} on the front, {time.perf_counter() - began:.1f} s")
        print(str(found.model).splitlines()[0])
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (discriminant, iris, real_laws, noise, large)}
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    load_kernels(silent)
    for name in options.only:
        print(f"\n# {name}", flush=True)
        parts[name](options.folder)
