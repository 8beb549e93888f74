"""Exact tree SHAP and prepared explainers beside their peers.

    pip install woodelf-explainer treelite xgboost lightgbm catboost
    python benchmarks/trees.py tables [--libraries xgboost,catboost] [--depths 4,6] [--rows 100,10000]
    python benchmarks/trees.py pairs|one-row|stream

Everything runs on one thread and is timed in CPU seconds, after a warm-up call. Each time includes reading
the model, except under one-row. A peer that would take long is timed on fewer rows and scaled up, which
is marked with ~. The boosters' own values take no background, so they answer an easier question.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

import xaikit

FEATURES = 30


def table(rows: int, seed: int, features: int = FEATURES) -> pd.DataFrame:
    cells = np.random.default_rng(seed).normal(size=(rows, features))
    cells[:, 20:] = cells[:, 20:].round()
    return pd.DataFrame(cells, columns=[f"x{j}" for j in range(features)])


def fitted(library: str, depth: int | None, trees: int, features: int = FEATURES):
    X, rng = table(5000, 0, features), np.random.default_rng(1)
    y = np.sin(2 * X.x0) + X.x1 * X.x2 + 0.3 * X @ rng.normal(size=features) + rng.normal(0, 0.5, len(X))
    if library == "xgboost":
        from xgboost import XGBRegressor

        return XGBRegressor(n_estimators=trees, max_depth=depth, learning_rate=0.1, n_jobs=1).fit(X, y)
    if library == "lightgbm":
        from lightgbm import LGBMRegressor

        return LGBMRegressor(
            n_estimators=trees, max_depth=depth, num_leaves=2**depth, n_jobs=1, verbose=-1
        ).fit(X, y)
    if library == "catboost":
        from catboost import CatBoostRegressor

        quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        return CatBoostRegressor(trees, depth=depth, border_count=32, **quiet).fit(X, y)
    if library == "3-class forest":
        return RandomForestClassifier(trees, max_depth=depth).fit(
            X[:1000], pd.qcut(y[:1000], 3, labels=False)
        )
    forest = RandomForestRegressor(trees, max_depth=depth, max_features=0.3)
    return (Ridge() if library == "ridge" else forest).fit(X[:2000], y[:2000])


def own_values(model, rows: pd.DataFrame, *, pairs: bool = False) -> np.ndarray:
    if hasattr(model, "get_booster"):
        from xgboost import DMatrix

        return model.get_booster().predict(DMatrix(rows), pred_contribs=not pairs, pred_interactions=pairs)
    if hasattr(model, "booster_"):
        return model.predict(rows, pred_contrib=True)
    from catboost import Pool

    return model.get_feature_importance(Pool(rows), type="ShapValues", thread_count=1)


def seconds(work: Callable[[], object], least: float = 0.2) -> float:
    """The median of as many runs as fill the `least` time."""
    times: list[float] = []
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        while sum(times) < least:
            started = time.process_time()
            work()
            times.append(time.process_time() - started)
    return float(np.median(times))


def scaled(explain: Callable[[pd.DataFrame], object], rows: pd.DataFrame, budget: float) -> dict[int, float]:
    """Seconds by number of rows, for growing numbers until the next run would pass the budget."""
    seconds(lambda: explain(rows[:2]), 1e-9)
    times: dict[int, float] = {}
    for count in sorted({min(count, len(rows)) for count in (10, 100, 1000, 10_000, 100_000)}):
        spent = list(times.values())
        # A slope means little until the rows cost more than the fixed part.
        if len(spent) > 1 and spent[-1] > 2 * spent[0] and 10 * spent[-1] > budget:
            break
        times[count] = seconds(lambda: explain(rows[:count]))  # noqa: B023
    return times


def compare(label: str, ours: Callable, peers: dict[str, Callable], counts: list[int], budget: float) -> None:
    rows = table(max(counts), 2)
    # CatBoost changes its method as the rows grow, so its own time cannot be scaled up.
    budgets = {"own": np.inf} if label.startswith("catboost") else {}
    measured = {name: scaled(peer, rows, budgets.get(name, budget)) for name, peer in peers.items()}
    for count in counts:
        ours(rows[: min(count, 1000)])
        own, figures, best = seconds(lambda: ours(rows[:count])), [], np.inf  # noqa: B023
        for name, times in measured.items():
            (fewer, before), (more, after) = [(0, 0), *times.items()][-2:]
            time_taken = times.get(count, after + (after - before) / (more - fewer) * (count - more))
            figures.append(f"{name} {'~' * (count not in times)}{time_taken:.3g}")
            best = min(best, time_taken)
        print(
            f"{label:18}{count:8,} rows  xaikit {own:<7.3g} {best / own:5.1f}x  {', '.join(figures)}",
            flush=True,
        )


def tables(options: argparse.Namespace) -> None:
    from woodelf import WoodelfExplainer

    background = table(100, 3)

    def with_woodelf(model, rows):
        return WoodelfExplainer(model, background).shap_values(rows, verbose=False)

    def with_shap(model, rows):
        return shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False)

    for library in options.libraries.split(","):
        for depth in map(int, options.depths.split(",")):
            model = fitted(library, depth, options.trees)
            peers = {"woodelf": with_woodelf, "shap": with_shap} | (
                {} if library == "forest" else {"own": own_values}
            )
            peers = {name: partial(peer, model) for name, peer in peers.items() if name not in options.skip}
            ours = partial(xaikit.explain, model, background=background, jobs=1)
            counts = list(map(int, options.rows.split(",")))
            compare(f"{library}, depth {depth}", ours, peers, counts, options.budget)


def pairs(options: argparse.Namespace) -> None:
    from woodelf import WoodelfExplainer

    model, background = fitted("xgboost", 6, options.trees), table(100, 3)
    peers = {
        "woodelf": lambda rows: WoodelfExplainer(model, background).shap_interaction_values(
            rows, verbose=False
        ),
        "own": partial(own_values, model, pairs=True),
    }
    ours = partial(xaikit.explain, model, background=background, explainer="shap:interactions=true", jobs=1)
    compare("pairs, depth 6", ours, peers, [100, 1000, 10_000], options.budget)


def one_row(options: argparse.Namespace) -> None:
    """Each call gets a new row, as a line of an array."""
    models = [
        ("xgboost", 4, 30),
        ("xgboost", 6, 30),
        ("xgboost", 10, 30),
        ("lightgbm", 6, 30),
        ("catboost", 6, 30),
    ]
    models += [("forest", None, 30), ("3-class forest", None, 8), ("ridge", None, 4)]
    for library, depth, features in models:
        model, background = (
            fitted(library, depth, options.trees, features),
            table(100, 3, features).to_numpy(),
        )
        mode = "classification" if hasattr(model, "predict_proba") else "regression"
        lime, predict = (
            LimeTabularExplainer(background, mode=mode),
            getattr(model, "predict_proba", model.predict),
        )
        peers = {"lime": partial(lime.explain_instance, predict_fn=predict, num_features=features)}
        if library != "ridge":
            peers["shap"] = partial(shap.TreeExplainer(model, background).shap_values, check_additivity=False)
        for name, peer in peers.items():
            times = []
            for explain in (xaikit.prepare(model, background, explainer=name, jobs=1), peer):
                rows = iter(table(20_000, 4, features).to_numpy())
                explain(next(rows))
                times.append(1000 * seconds(lambda: explain(next(rows))))  # noqa: B023
            label = f"{library}, depth {depth}, {features} features"
            figures = f"xaikit {times[0]:6.2f} ms, stock {times[1]:6.1f} ms {times[1] / times[0]:5.1f}x"
            print(f"{label:42}{name}  {figures}", flush=True)


def stream(options: argparse.Namespace) -> None:
    """The whole command on a million rows, in a process of its own."""
    import pyarrow
    import pyarrow.csv
    import pyarrow.parquet

    with TemporaryDirectory() as folder:
        fitted("xgboost", 6, options.trees).save_model(model := Path(folder, "model.json"))
        for suffix, writer in (("parquet", pyarrow.parquet.ParquetWriter), ("csv", pyarrow.csv.CSVWriter)):
            data, out = Path(folder, f"rows.{suffix}"), Path(folder, f"values.{suffix}")
            with writer(data, pyarrow.Schema.from_pandas(table(1, 0))) as file:
                for seed in range(10):
                    file.write_table(pyarrow.Table.from_pandas(table(100_000, seed)))
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run([sys.executable, "-m", "xaikit", "explain", model, data, "--out", out], check=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(f"{suffix:8}{spent:6.1f} CPU s, at most {after.ru_maxrss / 1e6:.2f} GB", flush=True)


if __name__ == "__main__":
    parts = {"tables": tables, "pairs": pairs, "one-row": one_row, "stream": stream}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=parts)
    parser.add_argument("--libraries", default="xgboost,lightgbm,catboost,forest")
    parser.add_argument("--depths", default="4,6,10")
    parser.add_argument("--rows", default="100,1000,10000,100000")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--budget", type=float, default=4, help="the most seconds for a peer's rows")
    parser.add_argument("--skip", default="", help="peers to leave out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        parts[arguments.part](arguments)
