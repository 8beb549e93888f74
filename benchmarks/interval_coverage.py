"""How often a 95% interval holds the truth, over fresh rows and seeds for one model and background.

python benchmarks/interval_coverage.py [--runs 300] [--rows 100]

The truth is the mean of the figure over all runs.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import xaikit

FEATURES = 6


def figures(result: xaikit.Result) -> list[dict]:
    data = result.data
    return [
        *(
            {**r, "figure": f"{r['metric']}, k={r['k']}"}
            for r in data["agreement"]
            if r["k"] in (1, 3, FEATURES)
        ),
        *({**r, "figure": f"{r['explainer']}: {r['check']}"} for r in data["checks"]),
        *({**r, "figure": f"ladder: {step}"} for step, r in data["ladder_detail"]["steps"].items()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--rows", type=int, default=100)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, FEATURES))
    y = X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] / 2 > 0
    model, records = RandomForestClassifier(10, random_state=0).fit(X[:200], y[:200]), []
    for seed in range(options.runs):
        rows = rng.normal(size=(options.rows, FEATURES))
        records += figures(
            xaikit.compare(
                model, X, y, rows=rows, background=X[:100], explainers="lime,shap", seed=seed, jobs=1
            )
        )
    table = pd.DataFrame(records)
    by_figure = table.groupby("figure", sort=False)["mean"]
    table["covered"] = by_figure.transform("mean").between(table["low"], table["high"])
    varying = table[by_figure.transform("std") > 1e-12]
    print(varying.groupby("figure", sort=False)["covered"].mean().round(3).to_string())


if __name__ == "__main__":
    main()
