"""How steady and how close the readable copies of stock black boxes are.

Usage: python benchmarks/whitebox/copies.py DATA_FOLDER [--only NAME ...] [--seeds N] [--ceiling]
With --ceiling, 500 boosted trees of depth two are fitted too. They show what any sum of pairs can reach.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import tables, term_count
from sklearn.ensemble import HistGradientBoostingRegressor

import xaikit
from xaikit.whitebox.search.problem import mixed_rows

TABLES = ("breast_cancer", "wine", "abalone", "telco-churn", "bank", "concrete")


class Ceiling:
    """An explainer only so that it is handed the black box. It keeps the boosted trees' R² on mixed rows."""

    traits = xaikit.Traits(check_rows=0)

    def explain(self, case):
        rows = case.training.schema.encode(mixed_rows(case.training.X, 20_000, np.random.default_rng(0)))
        answers = case.model.evaluate(rows)[:, -1]
        trees = HistGradientBoostingRegressor(
            max_depth=2, max_iter=500, learning_rate=0.3, early_stopping=False
        )
        self.r2 = trees.fit(rows[:16_000], answers[:16_000]).score(rows[16_000:], answers[16_000:])
        return xaikit.Explanation(np.zeros(case.rows.shape))


def measured(model, X, y, task, seed, with_ceiling):
    explainers = {"ge": "ge"} | ({"ceiling": Ceiling()} if with_ceiling else {})
    result = xaikit.compare(model, X, y, task=task, explainers=explainers, seed=seed, jobs=1)
    white, explanation = result.data["white_box"], result.explanations["ge"]
    return {
        "copy": white["kind"] == "copy",
        "distance": white["search_distance"],
        "R²": white["mixed_fidelity"],
        "reference": white["is_reference"],
        "terms": term_count(explanation.white_box),
        "ceiling": explainers["ceiling"].r2 if with_ceiling else np.nan,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=TABLES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ceiling", action="store_true")
    options = parser.parse_args()
    for name, X, y, has_classes in tables(options.folder, options.only):
        for model in ("random-forest", "mlp"):
            task = "classification" if has_classes else "regression"
            runs = pd.DataFrame(
                measured(model, X, y, task, seed, options.ceiling and not seed)
                for seed in range(options.seeds)
            )
            print(
                name,
                model,
                runs.mean().round(3).to_dict(),
                f"worst distance {runs.distance.max():.3f}",
                flush=True,
            )
