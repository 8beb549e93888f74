"""Users' own models on real tables with categories and gaps: are they explained rightly, and how fast?

    PYTHONPATH=tests python benchmarks/own_models.py FOLDER [kinds|speed|generated]

FOLDER holds titanic.csv, penguins.csv, mpg.csv and diamonds.csv.
"""

import sys
import time
from pathlib import Path

import generated_models
import numpy as np
import shap
import zoo
from oracles import default_output
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import xaikit
from xaikit.data.tables.reader import read_table
from xaikit.data.tables.schema import Schema

TABLES = {"titanic": ("survived", ["alive"]), "penguins": ("species", []), "mpg": ("mpg", ["name"])}


def kinds(folder: Path) -> None:
    print(f"{'table':<10}{'model':<23}{'SHAP sum error':>15}{'LIME / SHAP':>13}{'seconds':>9}")
    for name, (target, dropped) in TABLES.items():
        X = read_table(folder / f"{name}.csv").drop(columns=dropped)
        y = X.pop(target)
        for kind in zoo.KINDS:
            fitted = kind(X, y, name == "mpg")
            started = time.perf_counter()
            result = xaikit.compare(fitted.model, fitted.X, y, explainers="lime,shap", rows=30)
            seconds = time.perf_counter() - started
            lime, exact = (one.contributions.ravel() for one in result.explanations.values())
            error, slope = zoo.shap_error(fitted, result), lime @ exact / (exact @ exact)
            print(f"{name:<10}{kind.__name__:<23}{error:>15.0e}{slope:>13.2f}{seconds:>9.1f}", flush=True)


def speed(folder: Path) -> None:
    """SHAP of a pipeline in its original columns, which the shap library needs coded as numbers."""
    print(f"{'table':<10}{'last step':<24}{'xaikit s':>9}{'shap s':>9}{'ratio':>7}{'gap':>8}")
    for name, (target, dropped) in (TABLES | {"diamonds": ("price", [])}).items():
        X = read_table(folder / f"{name}.csv").drop(columns=dropped).sample(frac=1, random_state=0)[:3000]
        y = X.pop(target)
        forest = RandomForestRegressor if name in ("mpg", "diamonds") else RandomForestClassifier
        for last in (
            forest(random_state=0),
            Ridge() if name in ("mpg", "diamonds") else LogisticRegression(),
        ):
            ours, theirs, gap = side_by_side(make_pipeline(zoo.encoder(X), last).fit(X, y), X)
            figures = f"{ours:>9.2f}{theirs:>9.2f}{theirs / ours:>7.1f}{gap:>8.0e}"
            print(f"{name:<10}{type(last).__name__:<24}{figures}")


def generated(folder: Path, count: int = 1000) -> None:
    """Models drawn from wrappers, encoders, dtypes, containers and libraries. A wrong answer raises."""
    refused = 0
    for seed in range(count):
        drawn = generated_models.draw(seed)
        if (message := generated_models.refusal(drawn)) is not None:
            refused += 1
            print(seed, drawn.recipe, message, flush=True)
    print(f"{count - refused:,} of {count:,} models were explained exactly, and {refused} refused")


def side_by_side(model, X, rows=50):
    schema, predict = Schema.of(X), zoo.usual_outputs(model)
    matrix = schema.encode(X)
    library = shap.Explainer(lambda batch: predict(schema.restore(batch)), matrix[-100:], seed=0)
    runs = (
        lambda count: xaikit.explain(model, X[:count], background=X[-100:], jobs=1).values,
        lambda count: library(matrix[:count], silent=True).values,
    )
    seconds, values = [], []
    for run in runs:
        run(1)  # Both compile on their first call.
        started = time.perf_counter()
        values.append(run(rows))
        seconds.append(time.perf_counter() - started)
    if values[1].ndim == 3:
        values[1] = values[1][np.arange(rows), :, list(map(default_output, predict(X[:rows])))]
    return *seconds, np.abs(values[0] - values[1]).sum() / np.abs(values[1]).sum()


if __name__ == "__main__":
    for part in sys.argv[2:] or ["kinds", "speed", "generated"]:
        {"kinds": kinds, "speed": speed, "generated": generated}[part](Path(sys.argv[1]))
