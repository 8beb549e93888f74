"""The MD-XAI paper's experiments on the number of real roots (its sections 2.2 and 2.4)."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.tree import DecisionTreeRegressor

from xaikit.core.progress import Progress
from xaikit.data.tables.quadratic import equations
from xaikit.papers.figure import Figure
from xaikit.pipeline.explain import explain
from xaikit.whitebox import discover

# The paper gives no range. Its linear fit is no better than the mean, which needs signed coefficients,
# and this is the smallest such range with enough one-root triples for 200 distinct, balanced rows.
LARGEST_COEFFICIENT = 12
ROWS = 100
INPUTS = {"Table 2: errors without d": list("abc"), "Table 4: errors with d": list("abcd")}
MEASURES = ("RMSE, train", "NRMSE, train", "RMSE, test", "NRMSE, test")
PUBLISHED = {
    ("abc", "linear regression"): ("0.8267", "0.8026", "0.8239", "0.8368"),
    ("abc", "decision tree"): ("0.5431", "0.5273", "0.8142", "0.8224"),
    ("abc", "random forest"): ("0.2284", "0.2218", "0.5883", "0.5942"),
    ("abcd", "linear regression"): ("0.4778", "0.4639", "0.5779", "0.5837"),
    ("abcd", "decision tree"): ("0.0000", "0.0000", "0.0000", "0.0000"),
    ("abcd", "random forest"): ("0.0408", "0.0396", "0.0333", "0.0336"),
}

Split = tuple[pd.DataFrame, pd.DataFrame]


def rerun(seeds: range, progress: Progress) -> Iterator[Figure]:
    splits = [_split(seed) for seed in seeds]
    forests = {}
    for section, inputs in INPUTS.items():
        progress(section, 0.0)
        fitted = [_fitted(training, inputs, seed) for seed, (training, _) in enumerate(splits)]
        forests["".join(inputs)] = [models["random forest"] for models in fitted]
        for name in fitted[0]:
            errors = np.array(
                [_errors(models[name], split, inputs) for models, split in zip(fitted, splits, strict=True)]
            )
            for measure, paper, runs in zip(
                MEASURES, PUBLISHED["".join(inputs), name], errors.T, strict=True
            ):
                yield Figure.of(section, f"{name}, {measure}", paper, runs)
    a, b, c = 5, 9, 4
    yield Figure.of("Table 3", f"d for ({a}, {b}, {c})", "16", [b * b - 4 * a * c])
    progress("LIME against SHAP", 0.0)
    yield from _explanations(splits, forests)
    yield from _searches(splits, progress)


def _split(seed: int) -> Split:
    drawn = equations(LARGEST_COEFFICIENT, 2 * ROWS // 3 + 1, seed).sample(2 * ROWS, random_state=seed)
    return drawn[:ROWS], drawn[ROWS:]


def _fitted(training: pd.DataFrame, inputs: list[str], seed: int) -> dict[str, Any]:
    """With the stopping rules of R's rpart and randomForest, the usual back ends of caret."""
    pruning = 0.01 * training["roots"].var(ddof=0)
    models = {
        "linear regression": LinearRegression(),
        "decision tree": DecisionTreeRegressor(
            min_samples_split=20, min_samples_leaf=7, ccp_alpha=pruning, random_state=seed
        ),
        "random forest": RandomForestRegressor(min_samples_split=6, random_state=seed),
    }
    return {name: model.fit(training[inputs], training["roots"]) for name, model in models.items()}


def _errors(model: Any, split: Split, inputs: list[str]) -> list[float]:
    errors = []
    for rows in split:
        error = root_mean_squared_error(rows["roots"], model.predict(rows[inputs]))
        errors += [error, error / rows["roots"].mean()]
    return errors


def _explanations(splits: list[Split], forests: dict[str, list[Any]]) -> Iterator[Figure]:
    """The paper shows one row. It agrees if such rows are common here: one in ten before, most after."""

    def top_features(inputs: str) -> np.ndarray:
        return np.array(
            [
                [
                    np.abs(
                        explain(
                            forest, test[[*inputs]], explainer=name, background=training[[*inputs]]
                        ).values
                    ).argmax(axis=1)
                    for forest, (training, test) in zip(forests[inputs], splits, strict=True)
                ]
                for name in ("lime", "shap")
            ]
        )

    before, after = top_features("abc"), top_features("abcd")
    claims = {
        "without d: share of rows where the top features differ": (before[0] != before[1], 0.1),
        "with d: share of rows where both put d first": ((after == 3).all(axis=0), 0.5),
    }
    for claim, (holds, common) in claims.items():
        ours = Figure.of("LIME against SHAP on the forest", claim, None, holds.mean(axis=1))
        yield Figure(
            ours.section, claim, "the one shown", ours.ours, ours.spread, bool(holds.mean() >= common)
        )


def _searches(splits: list[Split], progress: Progress) -> Iterator[Figure]:
    section = "The search for the discriminant"
    jobs: dict[str, tuple[str, str, dict[str, Any], str]] = {
        "d from a, b, c, with the paper's grammar": (
            "abc",
            "d",
            {"task": "regression", "grammar": "arithmetic"},
            "b^2 - c*4*a",
        ),
        "roots from d": ("d", "roots", {"task": "classification"}, "d > 0, d == 0, d < 0"),
        "roots from a, b, c alone": ("abc", "roots", {"task": "classification"}, ""),
    }
    for title, (inputs, target, options, paper) in jobs.items():
        texts, exact = Counter[str](), 0
        for seed, (training, test) in enumerate(splits):
            progress(title, seed / len(splits))
            model = discover(
                training[[*inputs]], training[target].to_numpy(), target=target, seed=seed, **options
            ).model
            texts[str(model)] += 1
            exact += np.allclose(model.predict(test), test[target])
        spread = f"right on every test row in {exact} of {len(splits)} seeds"
        yield Figure(section, title, paper, texts.most_common(1)[0][0], spread, exact > 0 if paper else None)
