"""How often the verdict and the drivers are right, on cases where the right answer is known.

python benchmarks/verdicts.py [--seeds 20] [--cases impostors,twins]
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

import xaikit


def table(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.DataFrame(np.random.default_rng(seed).uniform(1, 5, size=(400, 5)), columns=list("abcuv"))
    return X, (X["a"] * X["b"] > 3 * X["c"]).rename("label")


def forest(X: pd.DataFrame, y: pd.Series, seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(15, random_state=seed).fit(X, y)


def shap_of(model: object, X: pd.DataFrame) -> np.ndarray:
    return xaikit.explain(model, X[:40], background=X[300:340], jobs=1).values


def impostors(seed: int) -> bool:
    """Noise, reversed values and two other models' values are not trusted, and the model's own are.

    A score does not depend on the other explainers, so this also shows what each gets alone.
    """
    X, _ = table(seed)
    model = RandomForestRegressor(15, random_state=seed).fit(X, X["a"] * X["b"] - 3 * X["c"])
    own = shap_of(model, X)
    given = {
        "noise": np.random.default_rng(seed).normal(size=own.shape) * own.std(),
        "reversed": -own,
        "unrelated model": shap_of(lambda rows: 3 * rows["u"] - rows["v"] * rows["c"], X),
        "similar model": shap_of(lambda rows: 3 * (rows["a"] + rows["b"] - rows["c"]), X),
        "own": own,
    }
    result = xaikit.compare(model, X, rows=X[:40], background=X[300:340], explainers=given, seed=seed, jobs=1)
    scores = result.scores.query("explainer in ['noise', 'reversed', 'unrelated model']")
    doubted = [name for name, one in result.explanations.items() if one.doubt]
    return (
        result.verdict["trust"] == ["own"] and set(scores["grade"]) == {"poor"} and doubted == list(given)[:4]
    )


def drivers_of(X: pd.DataFrame, y: pd.Series, seed: int) -> dict[str, tuple[str, str]]:
    model = ("random-forest", "linear", "mlp", "boosting")[seed % 4]
    drivers = xaikit.compare(model, X, y, explainers="shap", rows=50, seed=seed, jobs=1).drivers
    return {one.feature: (one.status, one.direction) for one in drivers.itertuples()}


def independent_causes(seed: int) -> bool:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(600, 6)), columns=list("abcuvw"))
    drivers = drivers_of(X, 3 * X["a"] - 2 * X["b"] + X["c"] + 0.5 * rng.normal(size=600), seed)
    return drivers == {"a": ("agreed", "up"), "b": ("agreed", "down"), "c": ("agreed", "up")}


def twins(seed: int) -> bool:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(600, 5)), columns=["a", "twin", "b", "u", "v"])
    X["twin"] = X["a"] + 0.1 * X["twin"]
    drivers = drivers_of(X, 2 * X["a"] - 1.5 * X["b"] + 0.5 * rng.normal(size=600), seed)
    statuses = {name: status for name, (status, _) in drivers.items()}
    return statuses == {"a": "disputed", "twin": "disputed", "b": "agreed"} and drivers["b"][1] == "down"


def bad_rows_auc(seed: int) -> float:
    """SHAP's values, with those of a tenth of the rows dealt out anew."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
    model = RandomForestRegressor(15, random_state=seed).fit(X, X @ np.linspace(3, 0, 8) + X["x0"] * X["x1"])
    values, is_bad = (
        xaikit.explain(model, X[:100], background=X[300:], jobs=1).values,
        np.arange(100) % 10 == 0,
    )
    values[is_bad] = rng.permuted(values[is_bad], axis=1)
    result = xaikit.compare(model, X, rows=X[:100], background=X[300:], explainers={"given": values}, jobs=1)
    return roc_auc_score(is_bad, -result.row_scores.query("question == 'reliance'")["score"])


def bad_rows(seed: int) -> bool:
    return bad_rows_auc(seed) >= 0.95


def shortcut(seed: int) -> bool:
    """The model was trained where `u` gave the label away. Here it does not."""
    X, y = table(seed + 1000)
    model = forest(X.assign(u=X["u"] / 2 + 2.3 * y), y, seed)
    verdict = xaikit.compare(model, *table(seed), explainers="shap,ge", seed=seed, jobs=1).verdict
    return (verdict["shortcut"] or {}).get("features") == ["u"]


CASES: dict[str, Callable[[int], bool]] = {
    case.__name__: case for case in (impostors, independent_causes, twins, bad_rows, shortcut)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cases", default=",".join(CASES))
    options = parser.parse_args()
    for name in options.cases.split(","):
        wrong = [seed for seed in range(options.seeds) if not CASES[name](seed)]
        print(
            f"{name}: right in {options.seeds - len(wrong)} of {options.seeds}; wrong in {wrong}", flush=True
        )
