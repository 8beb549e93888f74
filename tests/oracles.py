"""Slow, plain answers to test against. Nothing here uses xaikit."""

from itertools import combinations
from math import factorial

import numpy as np
from lime.lime_tabular import LimeTabularExplainer


def shapley_of_game(worth, players):
    """Shapley's own formula. `worth` takes a tuple of players."""
    known = {
        group: worth(group) for size in range(players + 1) for group in combinations(range(players), size)
    }
    values = np.zeros(players)
    for group, value in known.items():
        for player in set(range(players)) - set(group):
            weight = factorial(len(group)) * factorial(players - len(group) - 1) / factorial(players)
            values[player] += weight * (known[tuple(sorted((*group, player)))] - value)
    return values


def default_output(outputs):
    return 1 if np.size(outputs) == 2 else np.argmax(outputs)


def brute_force_shap(predict, rows, background):
    """Of the second class of two, or else of each row's predicted class or value."""

    def explain(row):
        output = default_output(predict(row[None]))

        def worth(group):
            mixed = background.copy()
            mixed[:, list(group)] = row[list(group)]
            return np.reshape(predict(mixed), (len(mixed), -1))[:, output].mean()

        return shapley_of_game(worth, len(row))

    return np.array([explain(row) for row in rows])


def stock_lime(model, rows, background, seed, samples=5000, num_features=None, **settings):
    """The lime library, seeded anew for each row."""
    classifies = hasattr(model, "predict_proba")
    predict = model.predict_proba if classifies else model.predict
    values = np.zeros(rows.shape)
    for i, row in enumerate(rows):
        mode = "classification" if classifies else "regression"
        explainer = LimeTabularExplainer(background, mode=mode, random_state=seed, **settings)
        label = default_output(predict(row[None])) if classifies else 1
        found = explainer.explain_instance(
            row, predict, labels=[label], num_features=num_features or len(row), num_samples=samples
        )
        for feature, weight in found.local_exp[label]:
            values[i, feature] = weight
    return values
