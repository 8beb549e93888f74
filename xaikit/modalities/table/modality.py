"""Tables, as the pipeline sees them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xaikit.core.interface import Explainer, Explanation
from xaikit.core.modality import Modality, ModelAndData, RunConfig
from xaikit.core.runs import run_explainer
from xaikit.data.sources import Source, from_memory
from xaikit.modalities.table.case import table_case
from xaikit.modalities.table.comparison import TableComparison
from xaikit.modalities.table.sampling import sampled_split
from xaikit.modalities.table.subject import Subject, subject_of
from xaikit.models.request import OutputRequest
from xaikit.plugins.registry import Registry


class Tables(Modality):
    def accepts(self, data: Any) -> bool:
        """Whatever no other modality takes is read as a table, or refused with the cause."""
        return True

    def default_explainers(self, data: Any) -> Sequence[str]:
        return ("lime", "shap", "ge")

    def prepare(self, model: Any, data: Any, y: Any, config: RunConfig) -> ModelAndData:
        subject, source = subject_for(model, data, y, config)
        table, training, held_out = sampled_split(subject.table, config.seed)
        comparison = TableComparison.of_split(replace(subject, table=table), training, held_out, config)
        return replace(comparison, data_rows=source.frame.index)

    def explain(self, model: Any, rows: Any, explainer: Explainer, config: RunConfig) -> Explanation:
        options = {name: getattr(config, name) for name in ("seed", "jobs", "progress")}
        case, frame = table_case(model, rows, config.background, _request(config), **options)
        return replace(run_explainer(explainer, case), rows=frame)

    def example(self) -> tuple[Any, Any]:
        return (lambda rows: rows[:, 0] * rows[:, 1]), np.random.default_rng(0).normal(size=(40, 3))


def subject_for(model: Any, data: Any, y: Any, config: RunConfig) -> tuple[Subject, Source]:
    request, source, given = _request(config), data, None
    if not isinstance(data, Source):
        request, y = request.with_labels(y)
        source, given = from_memory(data, y, target=config.target, task=config.task), data
    options = {name: getattr(config, name) for name in ("drop", "keep", "seed", "jobs")}
    return subject_of(model, source, Registry.installed(), request, given=given, **options), source


def _request(config: RunConfig) -> OutputRequest:
    return OutputRequest(config.output, config.explained_class, config.explained_target)
