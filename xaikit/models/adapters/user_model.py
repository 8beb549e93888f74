"""Wraps a user's fitted model or function as a `BlackBox` on the encoded matrix."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables.limits import MAX_CLASSES
from xaikit.data.tables.table import Task
from xaikit.models.adapters import invariant
from xaikit.models.adapters.answers import main_part, with_one_target
from xaikit.models.adapters.codes import code_columns
from xaikit.models.adapters.inputs import Feed, columns_read, feeds
from xaikit.models.adapters.invariant import Adapter, answers_for
from xaikit.models.adapters.outputs import Evidence, Reading, positions_among, read_outputs
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.adapters.rows import Rows, stacked
from xaikit.models.adapters.spellings import changes, spellings, unseen_values
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.pipelines import with_compiled_form
from xaikit.models.compiled.structure import PROBED_ROWS
from xaikit.models.request import OutputRequest
from xaikit.models.scales import on_scale

DECIDED_ROWS = 20


@dataclass(frozen=True)
class _Fit:
    """A feed that has reproduced the model's answers on some of the user's rows."""

    feed: Feed
    sample: np.ndarray
    answer: Any
    notes: tuple[str, ...]


def wrap(
    predictor: Predictor,
    tables: Sequence[Rows],
    request: OutputRequest,
    *,
    labels: pd.Series | None = None,
    task: Task | None = None,
) -> tuple[BlackBox, Adapter]:
    """The model on the requested scale, fed the kind of table that it was made for.

    `tables` are all the rows that it will be asked about, in the same columns. `labels` belong to the first.
    """
    if not predictor.inputs.takes_arrow_text:
        tables = [table.without_arrow_text() for table in tables]
    order = _sampling_order(len(tables[0].shown), labels)
    labels = None if labels is None else labels.iloc[order]
    sampled = tables[0].take(order[:PROBED_ROWS])

    def black_box(exact: Collection[str]) -> tuple[BlackBox, Adapter, np.ndarray]:
        with warnings.catch_warnings(action="ignore"):  # of feeds that are tried and not used
            fit = _find_feed(predictor, tables, sampled, exact)
        others = [fit.feed.schema.encode(fit.feed.shown(one).iloc[:PROBED_ROWS]) for one in tables[1:]]
        model, adapter = _black_box(fit, sampled, others, request, labels, task)
        model = with_compiled_form(model, fit.feed, fit.sample, request.scale)
        return model, adapter, np.vstack([fit.sample, *others])

    model, adapter, sample = black_box(())
    # A compiled form that reproduces the model has shown all this already.
    if model.structure is None:
        invariant.check_rows_are_independent(adapter.feed, sample)
        if exact := code_columns(adapter.feed, sample):
            model, adapter, sample = black_box(exact)
            note = f"{model.name} tells whole numbers from those near them, so it gets only whole ones in"
            model = replace(model, notes=(*model.notes, f"{note} {listed(exact)}."))
    return on_scale(model, request.scale, sample[: len(sampled.shown)]), adapter


def _sampling_order(count: int, labels: pd.Series | None) -> np.ndarray:
    """Shuffled, because a table's first rows often hold one class only, and with each class early on."""
    if labels is None and count <= PROBED_ROWS:
        return np.arange(count)
    order = np.random.default_rng(0).permutation(count)
    if labels is None or labels.nunique() > MAX_CLASSES:
        return order
    codes = pd.factorize(labels)[0][order]
    return order[np.argsort(pd.Series(codes).groupby(codes).cumcount().to_numpy(), kind="stable")]


def _find_feed(predictor: Predictor, tables: Sequence[Rows], sampled: Rows, exact: Collection[str]) -> _Fit:
    """The first feed that gives the model's own answers on `sampled`."""
    read = columns_read(predictor, list(sampled.shown.columns), by_name=sampled.named)
    untouched = cache(lambda: invariant.untouched_answers(predictor, sampled.select(read)))
    shown = stacked([table.shown for table in tables])
    own = stacked([table.select(read).own() for table in tables])
    failures: list[Exception] = []
    disagreement = None
    tried: pd.DataFrame | None = None
    for spelling in spellings(predictor, own, shown[read], from_file=sampled.from_file):
        spelled = spelling(own, shown[read])
        if tried is not None and spelled.equals(tried):
            continue
        tried = spelled
        for feed in feeds(predictor, sampled, shown, spelling, spelled, exact):
            sample = feed.schema.encode(feed.shown(sampled))
            try:
                is_same = invariant.is_fed_untouched(feed, sampled, inputs := feed(sample))
                answer = predictor.call(inputs)
                found = main_part(answer, len(sample))
                if (expected := found if is_same else untouched()) is None:
                    expected = invariant.own_answers(feed, sampled)
            except Exception as error:
                failures.append(error)
                continue
            if invariant.agree(expected, found, predictor.tolerance):
                unseen = unseen_values(predictor, spelled, is_accepted=is_same or untouched() is not None)
                return _Fit(feed, sample, answer, (*changes(predictor, own, spelled), *unseen))
            disagreement = disagreement or invariant.disagreement(feed, sampled, sample, expected)
    # Values that the model does not know at all are a plainer cause than its own complaint.
    unseen_values(predictor, spelled, is_accepted=untouched() is not None)
    if disagreement is not None:
        raise disagreement
    raise invariant.failure(predictor, failures[0]) from failures[0]


def _black_box(
    fit: _Fit,
    sampled: Rows,
    others: list[np.ndarray],
    request: OutputRequest,
    labels: pd.Series | None,
    task: Task | None,
) -> tuple[BlackBox, Adapter]:
    sample, few = fit.sample, fit.sample[:DECIDED_ROWS]
    predictor, decided = fit.feed.predictor, _decided(fit.feed, few)
    predictor, is_picked = with_one_target(predictor, fit.answer, decided, len(sample), request)
    if not is_picked and labels is None and str(request.target) not in ("None", "0"):
        raise XaikitError(f"the model {predictor.name} predicts one target, so leave explained_target out")
    feed = replace(fit.feed, predictor=predictor)
    raw = predictor.call(feed(sample)) if is_picked else main_part(fit.answer, len(sample))
    last_step = predictor.last_step(feed(few)) if predictor.gives == "unknown" else None
    # Without labels, only a function's own answers show its classes, and some may be in the other rows alone.
    more = (
        [answers_for(feed, one) for one in others] if predictor.gives == "unknown" and labels is None else []
    )
    reading = read_outputs(predictor, Evidence(np.vstack([raw, *more]), labels, task, request, last_step))
    adapter = Adapter(feed, sampled.take(np.arange(1)), [(sample, raw)])

    def asking(call: Callable[[Any], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
        def ask(matrix: np.ndarray) -> np.ndarray:
            return call(feed(matrix))

        return _once_for_each_row(ask) if feed.schema.discrete.any() else ask

    ask = asking(predictor.call)

    def function(matrix: np.ndarray) -> np.ndarray:
        known = adapter.remembered(matrix)
        return reading.convert(ask(matrix) if known is None else known)

    notes = (*predictor.notes, *reading.notes, *fit.notes)
    model = BlackBox(
        predictor.name, function, reading.classes, predictor.source, notes=notes, adapter=adapter
    )
    if reading.classes and (scores := predictor.call if reading.are_scores else predictor.scores):
        model = replace(model, scores=asking(lambda inputs: scores(inputs).astype(float)))
    if (decide := predictor.decide) is not None and _are_labels(decided, reading, is_picked=is_picked):
        rule = asking(lambda inputs: positions_among(decide(inputs)[:, 0], reading.own_classes))
        model = replace(model, decide=rule)
    return model, adapter


def _decided(feed: Feed, matrix: np.ndarray) -> np.ndarray | None:
    """The model's own labels for some rows, if it has a rule of its own."""
    if feed.predictor.decide is None:
        return None
    return answers_for(replace(feed, predictor=replace(feed.predictor, call=feed.predictor.decide)), matrix)


def _are_labels(decided: np.ndarray | None, reading: Reading, *, is_picked: bool) -> bool:
    """Outside scikit-learn, `predict` may give anything, such as the probabilities again."""
    if decided is None or is_picked:
        return is_picked
    try:
        positions_among(decided[:, 0], reading.own_classes)
    except XaikitError:
        return False
    return True


def _once_for_each_row(predict: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Swapping a category for the same one changes nothing, so an explainer's batch is full of copies."""

    def predict_distinct(matrix: np.ndarray) -> np.ndarray:
        hashes = np.zeros(len(matrix), dtype=np.uint64)
        for column in matrix.astype(float, copy=False).T:
            hashes = pd.util.hash_array((hashes + 1) ^ column.view(np.uint64))
        codes, distinct = pd.factorize(hashes)
        chosen = np.empty(len(distinct), dtype=np.intp)
        chosen[codes] = np.arange(len(matrix))
        return predict(matrix[chosen])[codes]

    return predict_distinct
