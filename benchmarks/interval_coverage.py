"""How often a 95% interval holds the truth, over fresh rows and seeds for one model and background.

python benchmarks/interval_coverage.py [--runs 300] [--rows 100] [--model NAME]

The truth is the mean of the figure over all runs.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from xaikit.pipeline.checks import run_checks
from xaikit.pipeline.lineup import line_up
from xaikit.pipeline.pairs import agreement_records
from xaikit.pipeline.trials import run_trials

from xaikit.core.interface import Case
from xaikit.core.progress import silent
from xaikit.data.tables.table import Table
from xaikit.models.adapters.wrap import train_stock
from xaikit.pipeline import findings
from xaikit.plugins.registry import Registry

FEATURES = 6


def figures(case: Case, registry: Registry) -> list[dict]:
    trials, _ = run_trials(case, line_up("lime,shap", registry))
    pairs = agreement_records(trials, registry)[0]["agreement"]
    checks = findings.check_records(run_checks(case, trials, None)[0])
    ladder = findings.ladder_records(case, trials, trials["shap"].explanation.values, None)["ladder_detail"]
    return [
        *({**r, "figure": f"{r['metric']}, k={r['k']}"} for r in pairs if r["k"] in (1, 3, FEATURES)),
        *({**r, "figure": f"{r['explainer']}: {r['check']}"} for r in checks),
        *({**r, "figure": f"ladder: {step}"} for step, r in ladder["steps"].items()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--model", default="random-forest")
    options = parser.parse_args()
    rng, registry = np.random.default_rng(0), Registry.installed()
    X = rng.normal(size=(200, FEATURES))
    frame = pd.DataFrame(X).rename(columns=str).assign(y=X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] / 2 > 0)
    table = Table.of(frame, "y", name="simulated")
    model = train_stock(options.model, table, silent, registry=registry, seed=0, jobs=1)
    template = Case(model, X, X, X[:100], table.schema.names, table.schema.discrete, jobs=1)
    records = []
    for seed in range(options.runs):
        rows = rng.normal(size=(options.rows, FEATURES))
        records += figures(
            replace(template, rows=rows, outputs=model(rows).argmax(axis=1), seed=seed), registry
        )
    found = pd.DataFrame(records)
    by_figure = found.groupby("figure", sort=False)["mean"]
    found["covered"] = by_figure.transform("mean").between(found["low"], found["high"])
    varying = found[by_figure.transform("std") > 1e-12]
    print(varying.groupby("figure", sort=False)["covered"].mean().round(3).to_string())


if __name__ == "__main__":
    main()
