"""Cross-validated accuracy or R² on real tables, beside interpret's explainable boosting machine.

Usage: python benchmarks/whitebox/real_tables.py DATA_FOLDER [--only NAME ...] [--no-peer]
The peer needs interpret-core. Times are CPU seconds for one fit on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from xaikit import WhiteBoxClassifier, WhiteBoxRegressor
from xaikit.core.progress import silent
from xaikit.data.tables.reader import read_table
from xaikit.whitebox.expression.tree import Apply, Number, operands
from xaikit.whitebox.parts import Rules
from xaikit.whitebox.search.island import load_kernels

BUNDLED = {"iris": True, "wine": True, "breast_cancer": True, "digits": True, "diabetes": False}
FILES = {  # name: (target, is a classification, columns left out)
    "tables/seeds": ("variety", True, []),
    "tables/penguins": ("species", True, []),
    "tables/titanic": ("survived", True, ["alive"]),
    "tables/banknote": ("class", True, []),
    "untidy/telco-churn": ("Churn", True, ["customerID"]),
    "tables/bank": ("y", True, []),
    "tables/mpg": ("mpg", False, ["name"]),
    "tables/abalone": ("rings", False, []),
    "tables/concrete": ("strength", False, []),
    "tables/seoul-bikes": ("Rented Bike Count", False, []),
    "untidy/air-quality": ("RH", False, []),
    "tables/diamonds": ("price", False, []),
}


def tables(folder, only):
    for name, has_classes in BUNDLED.items():
        if not only or name in only:
            X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
            yield name, X, y.to_numpy(), has_classes
    for path, (target, has_classes, left_out) in FILES.items():
        if not only or Path(path).name in only:
            frame = read_table(folder / f"{path}.csv").dropna(subset=target)
            y = np.array(frame[target].tolist())
            yield Path(path).name, frame.drop(columns=[target, *left_out]), y, has_classes


def term_count(model):
    """The rules, or the summands of the longest formula or score."""
    if isinstance(model.head, Rules):
        return len(model.head.expressions)

    def summands(expression):
        while isinstance(expression, Apply) and expression.op in ("min", "max"):
            expression = expression.args[0]
        return sum(not isinstance(part, Number) for part in operands(expression, "+", "-"))

    return max(map(summands, model.head.expressions))


def white_box(X, y, has_classes):
    fitted = (WhiteBoxClassifier if has_classes else WhiteBoxRegressor)(n_jobs=1).fit(X, y)
    return fitted, term_count(fitted.model_)


def boosting(X, y, has_classes):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if has_classes else ExplainableBoostingRegressor
    fitted = kind(outer_bags=2, n_jobs=1, random_state=0).fit(X, y)
    return fitted, len(fitted.term_names_)


def in_days(column):
    return (column - column.min()) / pd.Timedelta(days=1) if column.dtype.kind in "Mm" else column


def cross_validated(fit, X, y, has_classes):
    folds = []
    for train, test in (StratifiedKFold if has_classes else KFold)(3, shuffle=True, random_state=0).split(
        X, y
    ):
        began = time.process_time()
        fitted, terms = fit(X.iloc[train], y[train], has_classes)
        fold = {"seconds": time.process_time() - began, "terms": terms}
        fold["score"] = (accuracy_score if has_classes else r2_score)(y[test], fitted.predict(X.iloc[test]))
        if has_classes:
            chances = fitted.predict_proba(X.iloc[test])
            fold["auc"] = roc_auc_score(
                y[test], chances if chances.shape[1] > 2 else chances[:, 1], multi_class="ovr"
            )
        folds.append(fold)
    return pd.DataFrame(folds).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    load_kernels(silent)
    means = {}
    with threadpool_limits(1):
        for name, X, y, has_classes in tables(options.folder, options.only):
            figures = {"white box": cross_validated(white_box, X, y, has_classes)}
            if not options.no_peer:
                figures["peer"] = cross_validated(boosting, X.apply(in_days), y, has_classes)
            means[name] = pd.concat(figures)
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())
