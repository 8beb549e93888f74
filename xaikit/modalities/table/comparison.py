"""What a comparison on a table is about: the split, the black box and the case."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core import records
from xaikit.core.interface import Case, Explainer
from xaikit.core.modality import ModelAndData, Reference, RunConfig
from xaikit.core.runs import Run
from xaikit.data.tables.table import Table
from xaikit.metrics import performance
from xaikit.modalities.table.enrichment import enrichment_record
from xaikit.modalities.table.reasoning import reasoning_record
from xaikit.modalities.table.reference import find_reference
from xaikit.modalities.table.subject import Subject
from xaikit.models.adapters.outputs import outputs_to_explain

DEFAULT_ROWS = DEFAULT_BACKGROUND = 100


@dataclass(frozen=True, kw_only=True)
class TableComparison(ModelAndData):
    subject: Subject
    training: Table
    held_out: Table
    explained: pd.DataFrame
    config: RunConfig
    data_rows: pd.Index | None = None
    """All the rows as the user gave them, to which attributions from elsewhere belong."""

    @classmethod
    def of_split(
        cls, subject: Subject, training: Table, held_out: Table, config: RunConfig
    ) -> "TableComparison":
        """The first held-out rows, against the first training rows. Both are already shuffled."""
        config.progress("training the black box", 0.0)
        model, schema = subject.make_model(training, config.progress), training.schema
        explained = held_out.X.iloc[: config.rows or DEFAULT_ROWS]
        background = training.X.iloc[: config.background or DEFAULT_BACKGROUND]
        for used in (explained, background):
            model = subject.check(model, used)
        rows = schema.encode(explained)
        case = Case(
            model,
            rows,
            outputs=outputs_to_explain(model, rows, config.explained_class),
            background=schema.encode(background),
            features=schema.names,
            discrete=schema.discrete,
            seed=config.seed,
            training=training,
            jobs=config.jobs,
            progress=config.progress,
            remember=config.remember,
        )
        return cls(
            case=case,
            dataset=_dataset_record(subject.table, training, held_out, case),
            black_box=_black_box_record(case, held_out, subject.is_stock),
            rows=records.Rows.of(
                case,
                ids=explained.index.tolist(),
                values=explained.to_numpy(dtype=object).tolist(),
                actual=held_out.y[: len(rows)].tolist(),
            ),
            subject=subject,
            training=training,
            held_out=held_out,
            explained=explained,
            config=config,
        )

    def adapt(self, explainer: Explainer) -> Explainer:
        """Attributions from elsewhere are told which of their rows are explained."""
        if hasattr(explainer, "for_rows"):
            return explainer.for_rows(self.data_rows, self.explained.index)
        return explainer

    def reference(self, runs: Mapping[str, Run]) -> Reference | None:
        return find_reference(self.case, runs, self.held_out)

    def sections(self, runs: Mapping[str, Run], conflict: np.ndarray) -> dict[str, Any]:
        run = next((run for run in runs.values() if run.explanation.white_box is not None), None)
        if run is None or (white_box := run.explanation.white_box) is None:
            return {}
        # A user's own model is never trained again, and the terms of its copy would teach a model nothing.
        retrains = self.subject.is_stock and run.explanation.white_box_kind != "copy"
        enrichment = enrichment_record(self, runs, white_box, self._retrained) if retrains else None
        reasoning = reasoning_record(white_box, self.explained, self.training.X, conflict, self.case.progress)
        return {"enrichment": enrichment, "reasoning": reasoning}

    def _retrained(self, change: Any) -> "TableComparison":
        subject = replace(self.subject, table=change(self.training))
        return self.of_split(subject, subject.table, change(self.held_out), self.config)


def _black_box_record(case: Case, held_out: Table, trained_here: bool) -> records.BlackBox:
    scored = {}
    if held_out.labelled:
        predicted = case.model.predict(held_out.schema.encode(held_out.X))
        scored = performance.score(held_out.y, predicted, held_out.task).named("test_score")
    return records.BlackBox(name=case.model.name, **scored, trained_here=trained_here, scale=case.model.scale)


def _dataset_record(table: Table, training: Table, held_out: Table, case: Case) -> records.Dataset:
    digest = pd.util.hash_pandas_object(table.X.assign(**{table.target: table.y}), index=False).to_numpy()
    return records.Dataset(
        name=table.name,
        rows=len(table.y),
        features=list(case.features),
        target=table.target,
        task=table.task,
        classes=list(case.model.classes),
        training_rows=len(training.y),
        held_out_rows=len(held_out.y),
        background_rows=len(case.background),
        hash=sha256(digest).hexdigest()[:16],
        notes=[*case.model.notes, *table.notes],
    )
