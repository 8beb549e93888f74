"""What every explainer of tables must do. A check raises if it does not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.runs import first_rows, run_explainer
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table, Task
from xaikit.models.black_box import BlackBox

ROWS = 12
WEIGHTS = np.array([1.0, 0.0, -4.0, 2.0])


def usual_case() -> Case:
    return _case(_numbers(), lambda rows: softmax(3 * rows[:, :3] * rows[:, 1:], axis=1), ("x", "y", "z"))


def gives_a_finite_value_for_each_row_and_feature(explainer: Explainer) -> None:
    run_explainer(explainer, usual_case())
    run_explainer(explainer, first_rows(_line(), 1))


def takes_categories_flags_gaps_and_constants(explainer: Explainer) -> None:
    def model(rows: np.ndarray) -> np.ndarray:
        if not (np.isin(rows[:, 1], [0, 1, 2]).all() and np.isin(rows[:, 2], [0, 1]).all()):
            raise XaikitError("it was given a value between two categories; see Case.discrete")
        return np.nan_to_num(rows[:, 0]) + (rows[:, 1] == 1) * rows[:, 2]

    rng = np.random.default_rng(0)
    number = np.where(np.arange(200) % 7, rng.normal(size=200), np.nan)
    columns = {
        "number": number,
        "colour": rng.choice(list("rgb"), 200),
        "flag": rng.integers(0, 2, 200),
        "one": 1.0,
    }
    run_explainer(explainer, _case(pd.DataFrame(columns), model))


def gives_one_answer_for_one_seed(explainer: Explainer, make: Callable[[], Case] = usual_case) -> None:
    case = make()
    first = run_explainer(explainer, case)
    if not _equal(first, run_explainer(explainer, case)):
        raise XaikitError("two runs differ; draw random numbers from case.seed")
    if first.deterministic and not _equal(first, run_explainer(explainer, replace(case, seed=1))):
        raise XaikitError("it calls itself deterministic, but another seed gives other values")


def leaves_its_inputs_untouched(explainer: Explainer, make: Callable[[], Case] = usual_case) -> None:
    def contents(case: Case) -> dict[str, Any]:
        names = ("rows", "outputs", "background", "discrete", "regions")
        training = case.training and np.column_stack([case.training.X, case.training.y])
        return {name: getattr(case, name) for name in names} | {"training": training}

    used, fresh = make(), contents(make())
    explainer.explain(used)
    for name, array in contents(used).items():
        if not np.array_equal(array, fresh[name]):
            raise XaikitError(f"it changed case.{name}; work on a copy")


def knows_the_answer_for_a_linear_model(explainer: Explainer) -> None:
    """The bounds pass any sound method, and catch mixed-up columns, rows and signs."""
    case = _line()
    found = run_explainer(explainer, case)
    size = np.abs(found.values).mean(axis=0)
    if size.argmax() != 2 or size[1] > size[2] / 5:
        raise XaikitError(f"for the weights {WEIGHTS.tolist()}, its mean sizes are {size.round(2).tolist()}")
    if found.unit in ("slope", "gradient") and (found.values[:, 2] >= 0).any():
        raise XaikitError("its slope for the weight -4 is not negative")
    if found.contributions is not None:
        expected = WEIGHTS * (case.rows - case.background.mean(axis=0))
        if np.abs(found.contributions - expected).sum() > 0.7 * np.abs(expected).sum():
            raise XaikitError("its contributions are far from weight × (value − mean); is its unit another?")


def explains_the_class_that_it_is_asked_for(explainer: Explainer) -> None:
    case = _case(_numbers(), lambda rows: softmax(np.outer(rows @ WEIGHTS / 4, [-1, 1]), axis=1), (0, 1))
    first, second = (
        run_explainer(explainer, replace(case, outputs=np.full(ROWS, output))) for output in (0, 1)
    )
    if first.unit != "importance" and (first.values * second.values).sum() >= 0:
        raise XaikitError("two opposite classes get the same signs; see Case.outputs")


OF_RIGHT_ANSWERS = (knows_the_answer_for_a_linear_model, explains_the_class_that_it_is_asked_for)
CHECKS = (
    gives_a_finite_value_for_each_row_and_feature,
    takes_categories_flags_gaps_and_constants,
    gives_one_answer_for_one_seed,
    leaves_its_inputs_untouched,
    *OF_RIGHT_ANSWERS,
)


def _equal(a: Explanation, b: Explanation) -> bool:
    return np.allclose(a.values, b.values, rtol=1e-7, atol=1e-10)


def _numbers() -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))


def _line() -> Case:
    return _case(_numbers(), lambda rows: rows @ WEIGHTS)


def _case(X: pd.DataFrame, function: Callable[[np.ndarray], np.ndarray], classes: tuple = ()) -> Case:
    model, schema = BlackBox("toy", function, classes), Schema.of(X)
    matrix = schema.encode(X)
    task: Task = "classification" if classes else "regression"
    training = Table("check", X[ROWS:], model.predict(matrix[ROWS:]), "y", task, schema)
    rows, background = matrix[:ROWS], matrix[ROWS : ROWS + 100]
    return Case(
        model, rows, model(rows).argmax(axis=1), background, schema.names, schema.discrete, 0, training
    )
