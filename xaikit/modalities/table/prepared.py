"""An explainer that is set up once, and then asked about a row or a few at a time."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.progress import silent
from xaikit.core.runs import run_explainer
from xaikit.core.threads import at_most
from xaikit.modalities.table.case import table_case
from xaikit.modalities.table.quick_rows import QuickRows, RowEncoder
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.pipelines import Encoded
from xaikit.models.request import OutputRequest
from xaikit.models.routes import Route

KEPT_SETUPS = 8
MOST_LEVELS = 10_000
CLOSE_CALL = 1e-4
"""Where two classes are this near, rounding may decide between them, so the model itself is asked."""


@dataclass(frozen=True)
class _Setup:
    """A case that has passed the checks on some rows, and so serves all rows of their kind."""

    case: Case
    encoder: RowEncoder
    answer: Callable[[Case], Explanation]


class PreparedExplainer:
    """What `xaikit.prepare` gives. Calls from several threads take turns.

    The first rows of a kind are checked against the model as `xaikit.explain` checks them. A kind is a
    container with its dtypes, and whatever the rows hold that the background lacks, such as a new category.
    """

    def __init__(
        self,
        model: Any,
        background: Any,
        explainer: Explainer,
        request: OutputRequest,
        seed: int,
        jobs: int | None,
    ) -> None:
        self._arguments = model, background, explainer, request, seed, jobs
        self._case_for = partial(
            table_case, model, background=background, request=request, seed=seed, jobs=jobs, progress=silent
        )
        self._explainer, self._label, self._lock = explainer, request.label, Lock()
        self._jobs = jobs
        self._setups: dict[Hashable, _Setup] = {}
        case, _ = self._case_for(background)
        if (levels := _rows_with_all_levels(case.model, background)) is not None:
            with suppress(XaikitError):
                case, _ = self._case_for(background, also=[levels])
                self._case_for = partial(self._case_for, also=[levels])
        self._usual = RowEncoder.of(case)
        if isinstance(background, pd.DataFrame | np.ndarray):
            self.explain(background[:1])

    def explain(self, rows: Any) -> Explanation:
        """Explain one row or several, as `xaikit.explain` would.

        Parameters
        ----------
        rows
            A dict, a Series, a list or an array for one row; or a table.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> explainer.explain({"age": 41, "income": 52_000, "region": "north"}).values[0]
        """
        quick = QuickRows.of(rows, self._usual)
        with self._lock, at_most(self._jobs):
            if quick is not None and (setup := self._setups.pop(quick.kind, None)) is not None:
                self._setups[quick.kind] = setup
                if (matrix := setup.encoder.encode(quick)) is not None:
                    # The full checks name the cause better, or get past it, as with a class not yet met.
                    with suppress(XaikitError):
                        return self._answer(setup, matrix, quick.frame())
            case, frame = self._case_for(rows)
            if quick is None or (encoder := RowEncoder.of(case).having_met(quick, case.rows)) is None:
                return replace(run_explainer(self._explainer, case), rows=frame)
            prepare = getattr(self._explainer, "prepare", None)
            answer = partial(run_explainer, self._explainer) if prepare is None else prepare(case)
            quick_case = case if prepare is None else replace(case, model=_from_compiled_form(case.model))
            self._setups[quick.kind] = setup = _Setup(quick_case, encoder, answer)
            if len(self._setups) > KEPT_SETUPS:
                del self._setups[next(iter(self._setups))]
            return self._answer(setup, case.rows, frame)

    __call__ = explain

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def _answer(self, setup: _Setup, matrix: np.ndarray, frame: pd.DataFrame) -> Explanation:
        outputs = outputs_to_explain(setup.case.model, matrix, self._label)
        case = replace(setup.case, rows=matrix, outputs=outputs)
        return replace(setup.answer(case).about(case), rows=frame)


def _from_compiled_form(model: BlackBox) -> BlackBox:
    """The model, with a single row answered by its compiled form. A forest's own call takes milliseconds."""
    if (structure := model.structure) is None or model.adapter is None:
        return model
    everything = Route.through(np.ones((1, len(model.adapter.feed.schema.columns))))
    each = np.arange(max(len(model.classes), 1))

    def function(rows: np.ndarray) -> np.ndarray:
        if len(rows) > 1:
            return model.function(rows)
        return structure.walk(rows[None].repeat(len(each), axis=0), rows, everything, each).reshape(1, -1)

    def decide(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 1:
            second, best = np.sort(outputs := function(rows)[0])[-2:]
            if best - second > CLOSE_CALL:
                return outputs.argmax(keepdims=True)
        return model.predicted_outputs(rows)

    # A threshold of the model's own lies in a wrapper, or between two classes.
    picks_likeliest = len(each) > 2 and not isinstance(structure, Encoded)
    return replace(model, function=function, decide=decide if picks_likeliest else model.decide)


def _rows_with_all_levels(model: BlackBox, background: Any) -> pd.DataFrame | None:
    """Rows with each text category that the model knows, since a small background lacks the rare ones."""
    if model.adapter is None or not isinstance(background, pd.DataFrame):
        return None
    feed, columns = model.adapter.feed, {}
    for place, known in feed.predictor.inputs.levels.items():
        own, texts = (
            background.iloc[:, feed.read[place]],
            [level for level in known if isinstance(level, str)],
        )
        if own.dtype != "category" and 0 < len(texts) <= MOST_LEVELS and set(own.dropna()) < set(texts):
            columns[feed.read[place]] = texts
    if not columns:
        return None
    rows = background.iloc[np.zeros(max(map(len, columns.values())), int)].reset_index(drop=True)
    for j, texts in columns.items():
        cells = np.resize(np.array(texts, dtype=object), len(rows))
        rows.isetitem(j, pd.Series(cells, dtype=rows.dtypes.iloc[j]))
    return rows
