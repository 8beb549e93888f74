"""What each kind of plugin other than an explainer must do. A test here raises if it does not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.extras import TORCH_EXTRA
from xaikit.core.game import Imputer
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.modality import ModelAndData, RunConfig
from xaikit.core.runs import run_with_repeats
from xaikit.data.tables.table import Table
from xaikit.evaluation.scoring import scores_of
from xaikit.explainers.shap import Shap
from xaikit.metrics.agreement import AgreementMetric
from xaikit.pipeline.flow import evaluate
from xaikit.pipeline.resolve import Plan, explainers_for, with_defaults
from xaikit.plugins.registry import Registry, takes
from xaikit.testing import explainers


def gives_one_table(load: Callable[[None], Any]) -> None:
    table, again = load(None), load(None)
    if not isinstance(table, Table):
        raise XaikitError(f"it gives {type(table).__name__}; build a table with xaikit.Table.of")
    if not (table.X.equals(again.X) and np.array_equal(table.y, again.y)):
        raise XaikitError("two calls give different rows")


def learns_both_tasks(make: Callable[..., Any]) -> None:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    for y in (X["a"], (X["a"] > 0).astype(int)):
        table = Table.of(X.assign(y=y), "y", name="check")
        matrix = table.schema.encode(table.X)
        model = make(table.schema, table.task, 0).fit(matrix, table.y)
        predicted = model.predict(matrix) if table.task == "regression" else model.predict_proba(matrix)[:, 1]
        if not np.corrcoef(predicted, table.y)[0, 1] > 0.5:
            raise XaikitError(f"it does not learn a {table.task} on one column")


def prefers_equal_explanations(metric: AgreementMetric) -> None:
    a, b = np.random.default_rng(0).normal(size=(2, 50, 6))
    a[0], a[1] = 0, 1
    same, unrelated = metric(a, a, 3), metric(a, b, 3)
    if any(np.shape(scores) != (50,) or not np.isfinite(scores).all() for scores in (same, unrelated)):
        raise XaikitError("it must give one finite score for each row, also for ties and zeros")
    if not same.mean() > unrelated.mean():
        raise XaikitError("equal explanations must score higher than unrelated ones")
    if not np.allclose(unrelated, metric(a[:, ::-1], b[:, ::-1], 3)):
        raise XaikitError("its score depends on the order of the columns")


def scores_each_row_within_its_bounds(check: Any) -> None:
    for case in _cases(check):
        _scores(check, case, Shap())
        _scores(check, case, _Fixed(lambda shape, _: np.zeros(shape)))


def tells_explanations_apart(check: Any) -> None:
    """A check that gives every answer the same score could never fail."""
    for case in _cases(check):
        noise = _Fixed(lambda shape, seed: np.random.default_rng(seed).normal(size=shape))
        good, bad = _scores(check, case, Shap()), _scores(check, case, noise)
        if good is not None and bad is not None and np.allclose(good, bad, equal_nan=True):
            raise XaikitError("it gives Shapley values and noise the same scores")


def gives_the_output_when_nothing_is_removed(imputer: Imputer) -> None:
    for case in _cases(imputer):
        rows = np.arange(len(case.rows))[::-1]
        values = imputer.game(case)(rows, np.ones((len(rows), 2, len(case.features)), dtype=bool))
        if np.shape(values) != (len(rows), 2):
            raise XaikitError(f"its game gives the shape {np.shape(values)}, not (rows, coalitions)")
        if not np.allclose(values, case.model(case.rows)[rows, case.outputs[rows]][:, None], atol=1e-5):
            raise XaikitError("with every feature kept, its game must give the row's own output")


def removes_features_repeatably(imputer: Imputer) -> None:
    for case in _cases(imputer):
        rows = np.arange(len(case.rows))
        coalitions = np.random.default_rng(0).random((len(rows), 8, len(case.features))) < 0.5
        first, again = (imputer.game(case)(rows, coalitions) for _ in range(2))
        if not (np.isfinite(first).all() and np.allclose(first, again)):
            raise XaikitError("two games of one case must give the same finite values; draw from case.seed")
        if np.allclose(first, first[:, :1]):
            raise XaikitError("removing features changes nothing")


def leaves_tables_alone(modality: Any) -> None:
    """Unless it is the one that takes whatever no other does."""
    table = pd.DataFrame({"size": [1.0, 2.0], "colour": ["red", "green"]})
    is_fallback = type(modality) is type(Registry.installed().instance("modality", "table"))
    if not is_fallback and (modality.accepts(table) or modality.accepts(np.ones((2, 2)))):
        raise XaikitError("it accepts an ordinary table, and so would take over every run")


def explains_its_own_example(modality: Any) -> None:
    if not hasattr(modality, "example"):
        raise XaikitError("it needs a method example(), which gives a small model and its data")
    model, data = modality.example()
    if not modality.accepts(data):
        raise XaikitError("it does not accept its own example")
    plan = Plan.of(explainers_for(["shap"], Registry.installed()), Registry.installed())
    comparison = evaluate(modality.prepare(model, data, None, RunConfig(rows=5)), plan)
    comparison.check_shapes()
    shap = comparison.explanations["shap"]
    if not np.allclose(shap.values.sum(axis=1) + shap.base, comparison.rows.output, atol=1e-5):
        raise XaikitError("its Shapley values do not add up to the model's output; see Case.imputer")


@dataclass(frozen=True)
class _Fixed:
    values: Callable[[tuple[int, int], int], np.ndarray]

    traits: ClassVar = Traits(None)

    def explain(self, case: Case) -> Explanation:
        return Explanation(self.values((len(case.rows), len(case.features)), case.seed))


def _cases(plugin: Any) -> Iterator[Case]:
    """A table and, where torch is installed, images, if the check or imputer takes them."""
    if takes(plugin, "table"):
        yield explainers.usual_case()
    if takes(plugin, "image") and all(map(find_spec, TORCH_EXTRA)):
        from xaikit.testing import images

        yield images.usual_case()


def _scores(check: Any, case: Case, explainer: Any) -> np.ndarray | None:
    run = replace(run_with_repeats("example", explainer, case), subject=ModelAndData.of(case, "example"))
    scores = scores_of(run, with_defaults(check))
    return None if scores is None else scores.rows
