"""Cross-validated accuracy or R² on real tables, beside a forest, a tree of equal size and a linear model.

Usage: python benchmarks/whitebox/real_tables.py DATA_FOLDER [--seed N] [--only NAME ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from xaikit.data.tables.reader import read_table
from xaikit.whitebox import discover

BUNDLED = {"iris": True, "wine": True, "breast_cancer": True, "digits": True, "diabetes": False}
FILES = {  # name: (target, is a classification, columns left out)
    "tables/seeds": ("variety", True, []),
    "tables/penguins": ("species", True, []),
    "tables/titanic": ("survived", True, ["alive"]),
    "tables/banknote": ("class", True, []),
    "untidy/telco-churn": ("Churn", True, ["customerID"]),
    "tables/mpg": ("mpg", False, ["name"]),
    "tables/abalone": ("rings", False, []),
    "tables/diamonds": ("price", False, []),
}


def tables(folder):
    for name, has_classes in BUNDLED.items():
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, X, y.to_numpy(), has_classes
    for name, (target, has_classes, left_out) in FILES.items():
        frame = read_table(folder / f"{name}.csv")
        yield (
            Path(name).name,
            frame.drop(columns=[target, *left_out]),
            np.array(frame[target].tolist()),
            has_classes,
        )


def folds(X, y, has_classes, seed):
    for train, test in (StratifiedKFold if has_classes else KFold)(5, shuffle=True, random_state=seed).split(
        X, y
    ):
        yield X.iloc[train], y[train], X.iloc[test], y[test], has_classes, seed


def score_fold(fold):
    X, y, X_test, y_test, has_classes, seed = fold
    found = discover(X, y, task="classification" if has_classes else "regression", seed=seed, jobs=1)
    metric = accuracy_score if has_classes else r2_score
    scores = {"white box": metric(y_test, found.model.predict(X_test))}
    leaves = max(2, found.model.complexity // 3 + 1)  # a split is three nodes: a column, < and a number
    peers = {
        "forest": (RandomForestClassifier if has_classes else RandomForestRegressor)(random_state=0),
        "tree": (DecisionTreeClassifier if has_classes else DecisionTreeRegressor)(
            max_leaf_nodes=leaves, random_state=0
        ),
        "linear": LogisticRegression(max_iter=2000) if has_classes else LinearRegression(),
    }
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(X)
    for name, peer in peers.items():
        scores[name] = metric(y_test, peer.fit(encoder.transform(X), y).predict(encoder.transform(X_test)))
    return scores | {"complexity": found.model.complexity, "seconds": found.seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        means = {
            name: pd.DataFrame(pool.map(score_fold, folds(X, y, has_classes, options.seed))).mean()
            for name, X, y, has_classes in tables(options.folder)
            if not options.only or name in options.only
        }
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
