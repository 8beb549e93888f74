"""What drives a model, and which of those statements hold whichever question is asked.

It rests on the judges' own estimates, so it is the same whichever explainers ran.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core import records
from xaikit.evaluation.verdict import NEAR_EQUAL
from xaikit.explainers.neighbourhood import Neighbourhood

NAMED = 0.15
"""A feature is a driver if it has this much of the top feature's weight under some question."""
NAMED_WITHOUT_DIRECTION = 0.3
CONFIRMED = 0.06
"""It is disputed if it has less than this under another."""
ONE_WAY = 0.5
"""A direction is stated where effects that way exceed those against by this share of them all."""
RELATED = 0.3

_NO_WEIGHT = {
    "reliance": "the model does not lean on it",
    "evidence": "it tells little about the outcome",
    "sensitivity": "a small change to it does little",
}


def find_drivers(
    estimates: Mapping[str, np.ndarray],
    neighbourhood: Neighbourhood,
    dependence: np.ndarray,
    levels: Mapping[int, Sequence[str]],
) -> list[records.Driver]:
    """The drivers, weightiest first.

    `estimates` holds, for each question, the answer under two seeds as (2, rows, features). `dependence` is
    between features, and `levels` gives each row's value of each feature that is a category.
    """
    case = neighbourhood.case
    # The product of two seeds' answers keeps only what both have found.
    weights = {
        name: np.sqrt((first * second).mean(axis=0).clip(0)) for name, (first, second) in estimates.items()
    }
    weights = {name: weight for name, weight in weights.items() if weight.any()}
    relative = pd.DataFrame({name: weight / weight.max() for name, weight in weights.items()})
    drivers = []
    for j in relative.mean(axis=1).sort_values(ascending=False, kind="stable").index:
        own, main = relative.loc[j], str(relative.loc[j].idxmax())
        if own.max() < NAMED:
            continue
        main = "reliance" if own.get("reliance", 0) >= NAMED else main
        # Of many classes, take the one with the clearest trend: a class in the middle of a range has none.
        effects = estimates[main][:, :, j].sum(axis=0)
        trends = np.abs(effects) if j in levels else effects * _sides(main, neighbourhood, j, None)
        output = int(pd.Series(trends).groupby(case.outputs).sum().abs().idxmax())
        rows = case.outputs == output
        level, sides = _level(estimates[main][:, rows, j], levels[j], rows) if j in levels else (None, None)
        directions = {
            name: _direction(estimates[name][:, rows, j] * _sides(name, neighbourhood, j, sides)[rows])
            for name in own.index[own >= CONFIRMED]
        }
        # A forest wiggles along every column, which is no reason to name one.
        if own.max() < NAMED_WITHOUT_DIRECTION and directions[main] == "mixed":
            continue
        reason = _dispute(own, directions, dependence[j], relative, case.features)
        drivers.append(
            records.Driver(
                feature=case.features[j],
                status="disputed" if reason else "agreed",
                direction=directions[main],
                level=level,
                explained_class=case.model.classes[output] if case.model.classes else None,
                shares={name: float(weight[j] / weight.sum()) for name, weight in weights.items()},
                reason=reason,
            )
        )
    return drivers


def _level(values: np.ndarray, levels: Sequence[str], rows: np.ndarray) -> tuple[str, np.ndarray]:
    """The category that adds most to the output, or takes most from it; and 1 where a row has it, else -1."""
    totals = pd.Series(values.sum(axis=0)).groupby(np.asarray(levels)[rows]).sum()
    level = str(totals.idxmax() if totals.max() >= -totals.min() / 2 else totals.idxmin())
    has_it = np.asarray(levels) == level
    return level, np.where(has_it, 1.0, -1.0 * (len(set(levels)) == 2))


def _sides(question: str, neighbourhood: Neighbourhood, j: int, of_level: np.ndarray | None) -> np.ndarray:
    """What to multiply a feature's values by, so that a positive product means "up"."""
    if of_level is not None:
        return of_level
    is_slope = ~neighbourhood.swapped[:, j] & (question == "sensitivity")
    return np.where(is_slope, 1.0, neighbourhood.offsets[:, j])


def _direction(trends: np.ndarray) -> Any:
    """`trends` is (seeds, rows). Both seeds must point the same way."""
    mean = trends.mean(axis=0)
    if abs(mean.sum()) <= ONE_WAY * np.abs(mean).sum() or trends.sum(axis=1).prod() <= 0:
        return "mixed"
    return "up" if mean.sum() > 0 else "down"


def _dispute(
    own: pd.Series,
    directions: Mapping[str, str],
    dependence: np.ndarray,
    relative: pd.DataFrame,
    features: Sequence[str],
) -> str | None:
    if twins := [features[j] for j in np.argsort(-dependence) if dependence[j] >= NEAR_EQUAL]:
        others = ", ".join(twins[:3]) + (f" and {len(twins) - 3} more" if len(twins) > 3 else "")
        return f"it says nearly the same as {others}, so their shares depend on the question"
    if len(lacking := own.index[own < CONFIRMED]):
        borrowed = dependence * (dependence >= RELATED) * np.asarray(relative.get("reliance", 0))
        via = f" (it goes with {features[borrowed.argmax()]})" * bool(
            lacking[0] == "reliance" and borrowed.any()
        )
        return f"it counts for another question, yet {_NO_WEIGHT[lacking[0]]}{via}"
    ways = {direction: question for question, direction in list(directions.items())[::-1]}
    if "up" not in ways or "down" not in ways:
        return None
    if "evidence" in (ways["up"], ways["down"]):
        return "its direction is reversed when related columns move with it"
    return "higher values raise the output in one range, and lower it in another"
