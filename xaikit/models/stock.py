"""The stock black boxes. They take the encoded matrix; trees split on category codes directly."""

from typing import Any

from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Task
from xaikit.models.encoder import Encoder


def random_forest(schema: Schema, task: Task, seed: int) -> Any:
    return (RandomForestClassifier if task == "classification" else RandomForestRegressor)(random_state=seed)


def tree(schema: Schema, task: Task, seed: int) -> Any:
    return (DecisionTreeClassifier if task == "classification" else DecisionTreeRegressor)(random_state=seed)


def boosting(schema: Schema, task: Task, seed: int) -> Any:
    kind = HistGradientBoostingClassifier if task == "classification" else HistGradientBoostingRegressor
    # Early stopping splits by class, which fails on a class with one row.
    return kind(early_stopping=False, random_state=seed)


def linear(schema: Schema, task: Task, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline

    estimator = LogisticRegression(max_iter=1000) if task == "classification" else Ridge()
    return make_pipeline(Encoder(schema), estimator)


def mlp(schema: Schema, task: Task, seed: int) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    settings = {"learning_rate_init": 0.003, "alpha": 0.1, "max_iter": 300, "random_state": seed}
    if task == "classification":
        return make_pipeline(Encoder(schema), MLPClassifier(**settings))
    network = TransformedTargetRegressor(MLPRegressor(**settings), transformer=StandardScaler())
    return make_pipeline(Encoder(schema), network)
