"""Tables, as the pipeline sees them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Explainer, Explanation
from xaikit.core.modality import Modality, ModelAndData, RunConfig
from xaikit.core.runs import run_explainer
from xaikit.data.sources import Source, from_memory, open_dataset
from xaikit.data.tables.schema import as_frame
from xaikit.data.tables.table import MIN_ROWS, Table
from xaikit.data.texts import are_sentences, are_texts, needs_plugin
from xaikit.explainers.summed import for_groups
from xaikit.modalities.table.case import table_case
from xaikit.modalities.table.comparison import TableComparison, cells
from xaikit.modalities.table.sampling import sampled_split
from xaikit.modalities.table.selection import Selection, is_count, select
from xaikit.modalities.table.subject import Subject, subject_of
from xaikit.models.groups import grouped
from xaikit.models.request import OutputRequest
from xaikit.plugins.registry import Registry


class Tables(Modality):
    def accepts(self, data: Any) -> bool:
        """Whatever no other modality takes is read as a table, or refused with the cause."""
        return True

    def default_explainers(self, data: Any) -> Sequence[str]:
        return ("lime", "shap", "ge")

    def prepare(self, model: Any, data: Any, y: Any, config: RunConfig) -> ModelAndData:
        if are_sentences(data) or (isinstance(data, list | tuple) and are_texts(data)):
            raise needs_plugin()
        config = replace(config, rows=_opened(config.rows), background=_opened(config.background))
        has_only_background = (
            not is_count(config.background) and config.rows is None and config.row_ids is None
        )
        if has_only_background and len(data.frame if isinstance(data, Source) else as_frame(data)) < MIN_ROWS:
            # Too few rows for a table, but with a background of their own they need none.
            data, y, config = config.background, None, replace(config, rows=data, target=None)
        subject, source = subject_for(model, data, y, config)
        table, training, held_out = sampled_split(subject.table, config.seed)
        selection = select(subject, source, data, training, held_out, config)
        if subject.is_stock and selection.is_chosen and selection.in_data:
            training, selection = _without_chosen_rows(training, selection)
        comparison = TableComparison.of_split(
            replace(subject, table=table), training, held_out, selection, config
        )
        return replace(comparison, data_rows=source.frame.index)

    def explain(self, model: Any, rows: Any, explainer: Explainer, config: RunConfig) -> Explanation:
        # Beside a table as the background, strings are one row of categories.
        if are_texts(rows) and (config.background is None or are_texts(config.background)):
            raise needs_plugin()
        options = {name: getattr(config, name) for name in ("seed", "jobs", "progress")}
        case, frame = table_case(model, rows, config.background, _request(config), **options)
        case = grouped(case, config.groups)
        return replace(run_explainer(for_groups(explainer, case), case), rows=cells(frame, case))

    def example(self) -> tuple[Any, Any]:
        return (lambda rows: rows[:, 0] * rows[:, 1]), np.random.default_rng(0).normal(size=(40, 3))


def subject_for(model: Any, data: Any, y: Any, config: RunConfig) -> tuple[Subject, Source]:
    request, source, given = _request(config), data, None
    if not isinstance(data, Source):
        request, y = request.with_labels(y)
        source, given = from_memory(data, y, target=config.target, task=config.task), data
    also = [rows for rows in (config.rows, config.background) if not is_count(rows)]
    options = {name: getattr(config, name) for name in ("keep", "seed", "jobs")}
    build = partial(
        subject_of, model, source, Registry.installed(), request, given=given, also=also, **options
    )
    if config.id_column is not None and config.id_column not in (*config.drop, *config.keep):
        # An identifier is no feature, unless the user's model was fitted with it.
        with suppress(XaikitError):
            return build(drop=[*config.drop, config.id_column]), source
    return build(drop=config.drop), source


def _opened(rows: Any) -> Any:
    """A file of rows is read as the data set's is."""
    if not isinstance(rows, str | Path):
        return rows
    if not Path(rows).expanduser().is_file():
        raise XaikitError(f"cannot read {rows}: it is neither a number of rows nor a file")
    return open_dataset(rows, Registry.installed())


def _without_chosen_rows(training: Table, selection: Selection) -> tuple[Table, Selection]:
    """A stock model is not trained on the rows that are explained, unless they are most of the table."""
    others = np.flatnonzero(~training.X.index.isin(selection.explained.index))
    if len(others) < len(training.y) / 2:
        return training, selection
    training = training.take(others)
    if selection.own_background is not None:
        return training, selection
    return training, replace(selection, background=training.X.iloc[: len(selection.background)])


def _request(config: RunConfig) -> OutputRequest:
    return OutputRequest(config.output, config.explained_class, config.explained_target)
