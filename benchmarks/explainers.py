"""xaikit's `lime` and `shap` beside their peers, on the same rows, model and background.

    pip install lightshap shapiq woodelf-explainer xgboost lightgbm catboost
    python benchmarks/explainers.py lime|shap [--models forest,mlp] [--features 4,30]

Everything runs on one thread and is timed in CPU seconds, after a warm-up call. A peer that would take
minutes is timed on the first rows and scaled up. Errors are relative mean absolute errors on those rows,
against the stock library's exact values, or a long run of a loop that shares no code with xaikit.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import xaikit

ROWS = 100
CHECKED_ROWS = 5
MODELS: dict[str, Callable[[], Any]] = {
    "forest": lambda: RandomForestClassifier(random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "xgboost": lambda: import_module("xgboost").XGBClassifier(n_jobs=1),
    "lightgbm": lambda: import_module("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1),
    "catboost": lambda: import_module("catboost").CatBoostClassifier(
        thread_count=1, verbose=0, allow_writing_files=False
    ),
    "mlp": lambda: make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    "linear": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
}


@dataclass(frozen=True)
class Job:
    model: Any
    background: np.ndarray

    def probability(self, rows: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(np.asarray(rows))[:, 1]

    def ours(self, explainer: str, *, hidden: bool = False) -> Callable[[np.ndarray], np.ndarray]:
        """Values for class 1, as the peers give. `hidden` hands the model over as a plain function."""

        def explain(rows: np.ndarray) -> np.ndarray:
            model = self.probability if hidden else self.model
            return xaikit.explain(model, rows, explainer=explainer, background=self.background, jobs=1).values

        return explain

    def lime(self, rows: np.ndarray) -> np.ndarray:
        explainer = LimeTabularExplainer(self.background, feature_selection="none")
        values = np.empty(rows.shape)
        for i, row in enumerate(rows):
            explainer.random_state = explainer.discretizer.random_state = np.random.RandomState(0)
            for feature, weight in explainer.explain_instance(row, self.model.predict_proba).local_exp[1]:
                values[i, feature] = weight
        return values

    def shap_explainer(self, rows: np.ndarray) -> np.ndarray:
        return shap.Explainer(self.probability, self.background, seed=0)(rows, silent=True).values

    def long_run(self, rows: np.ndarray) -> np.ndarray:
        """The shap library's exact values for up to ten features, and else a long run of a plain loop."""
        from sampled import long_run

        if rows.shape[1] <= 10:
            return shap.ExactExplainer(self.probability, self.background)(rows, silent=True).values
        return long_run(self.probability, rows, self.background)

    def tree_explainer(self, rows: np.ndarray) -> np.ndarray:
        explainer = shap.TreeExplainer(self.model, self.background, feature_perturbation="interventional")
        return explainer.shap_values(rows, check_additivity=False)[..., 1]

    def lightshap(self, rows: np.ndarray) -> np.ndarray:
        from lightshap import explain_any

        return explain_any(self.probability, rows, self.background, random_state=0, verbose=False).shap_values

    def shapiq(self, rows: np.ndarray) -> np.ndarray:
        from shapiq import TabularExplainer

        explainer = TabularExplainer(
            self.probability, self.background, index="SV", max_order=1, random_state=0
        )
        budget = min(2 ** rows.shape[1], 500)  # shap.Explainer's own budget
        return np.array([explainer.explain(row, budget=budget).get_n_order_values(1) for row in rows])

    def woodelf(self, rows: np.ndarray) -> np.ndarray:
        from woodelf import WoodelfExplainer

        explainer = WoodelfExplainer(self.model, pd.DataFrame(self.background).rename(columns=str))
        values = np.asarray(explainer.shap_values(pd.DataFrame(rows).rename(columns=str), verbose=False))
        return -values  # it explains class 0


def timed(explain: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> tuple[float, np.ndarray]:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        explain(rows[:2])
        seconds: list[float] = []
        while sum(seconds) < 0.5:
            started = time.process_time()
            values = explain(rows)
            seconds.append(time.process_time() - started)
    return float(np.median(seconds)) * ROWS / len(rows), values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("explainer", choices=["lime", "shap"])
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--features", default="4,30,100")
    parser.add_argument("--skip", default="", help="peers to leave out")
    options = parser.parse_args()
    for name in options.models.split(","):
        for features in map(int, options.features.split(",")):
            X, y = make_classification(
                1000 + ROWS, features, n_informative=max(features // 3, 3), n_redundant=0, random_state=0
            )
            rows, model = X[:ROWS], MODELS[name]().fit(X[ROWS:], y[ROWS:])
            few = ROWS if features <= 4 else CHECKED_ROWS
            if options.explainer == "lime":
                job = Job(model, X[ROWS:])
                truth, peers = job.lime(rows[:CHECKED_ROWS]), {"lime": (job.lime, ROWS)}
            else:
                job = Job(model, X[ROWS : 2 * ROWS])
                oracle = job.tree_explainer if name == "forest" else job.long_run
                truth = oracle(rows[:CHECKED_ROWS])
                peers = {"lightshap": (job.lightshap, few), "shapiq": (job.shapiq, few)}
                if name == "forest":
                    peers |= {"TreeExplainer": (job.tree_explainer, ROWS), "woodelf": (job.woodelf, ROWS)}
                else:
                    peers["shap.Explainer"] = (job.shap_explainer, ROWS)
                    peers["xaikit, as a function"] = (job.ours("shap", hidden=True), ROWS)
            ours = 0.0
            for label, (explain, count) in {"xaikit": (job.ours(options.explainer), ROWS), **peers}.items():
                if label not in options.skip.split(","):
                    seconds, values = timed(explain, rows[:count])
                    ours = ours or seconds
                    error = np.abs(values[:CHECKED_ROWS] - truth).mean() / np.abs(truth).mean()
                    print(
                        f"{name:9}{features:4} {label:22}{seconds:9.3f} s {seconds / ours:7.1f}x",
                        f"error {error:.1e}",
                        flush=True,
                    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
