"""What a comparison on a table is about: the split, the black box and the case."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core import records
from xaikit.core.errors import XaikitError, listed
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.modality import LocalFit, ModelAndData, Reference, RunConfig
from xaikit.core.runs import Run, other_seeds
from xaikit.data.tables.table import Table
from xaikit.evaluation.questions.removal import Evidence, Reliance
from xaikit.evaluation.questions.sensitivity import Sensitivity
from xaikit.explainers.neighbourhood import Neighbourhood
from xaikit.explainers.summed import for_groups
from xaikit.imputers.conditional import copula_of, rows_for_copula
from xaikit.imputers.copula import MOST_ROWS
from xaikit.metrics import performance
from xaikit.modalities.table import judging
from xaikit.modalities.table.dependence import between_features, dependence_record
from xaikit.modalities.table.drivers import find_drivers
from xaikit.modalities.table.enrichment import enrichment_record
from xaikit.modalities.table.reasoning import reasoning_record
from xaikit.modalities.table.reference import find_reference
from xaikit.modalities.table.selection import Selection
from xaikit.modalities.table.subject import Subject
from xaikit.models.adapters.invariant import verify
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.black_box import BlackBox
from xaikit.models.groups import feature_of_columns, grouped, grouping_of
from xaikit.whitebox.expression.syntax import show_number

ENOUGH_TO_JUDGE = 500


@dataclass(frozen=True, kw_only=True)
class TableComparison(ModelAndData):
    columns: Case
    """The case in the table's own columns. It is `case` too, unless there are groups."""
    subject: Subject
    training: Table
    held_out: Table
    selection: Selection
    config: RunConfig
    data_rows: pd.Index | None = None
    """All the rows as the user gave them, to which attributions from elsewhere belong."""

    @classmethod
    def of_split(
        cls, subject: Subject, training: Table, held_out: Table, selection: Selection, config: RunConfig
    ) -> "TableComparison":
        config.progress("training the black box", 0.0)
        model, schema = subject.make_model(training, config.progress), training.schema
        for frame, own in (
            (selection.explained, selection.own_rows),
            (selection.background, selection.own_background),
        ):
            model = subject.check(model, frame) if own is None else verify(model, schema, own)
        rows = schema.encode(selection.explained)
        columns = Case(
            model,
            rows,
            outputs=outputs_to_explain(model, rows, config.explained_class),
            background=schema.encode(selection.background),
            features=schema.names,
            discrete=schema.discrete,
            seed=config.seed,
            training=training,
            jobs=config.jobs,
            progress=config.progress,
            remember=config.remember,
        )
        case = grouped(columns, config.groups)
        is_unknown = (np.isnan(rows) & selection.explained.notna()).any()
        if subject.is_stock and is_unknown.any():
            raise XaikitError(
                f"the rows hold values of {listed(is_unknown.index[is_unknown])} that the data lacks"
            )
        # A fitted model was not trained here, so no part of the table is more held out than another.
        # A large table's training sample favours rare classes, so it cannot join in.
        is_whole = len(training.y) + len(held_out.y) == len(subject.table.y)
        scored = [held_out, training] if is_whole and not subject.is_stock else [held_out]
        values = cells(selection.explained, case).to_numpy(dtype=object).tolist()
        return cls(
            case=case,
            dataset=_dataset_record(subject.table, training, scored, case),
            black_box=_black_box_record(columns, scored, subject.is_stock),
            rows=records.Rows.of(
                case,
                ids=selection.ids,
                values=values,
                actual=selection.actual,
                labels=selection.labels,
                predicted=model.predict(rows).tolist() if model.classes else None,
                counts_lines=selection.counts_lines,
                is_chosen=selection.is_chosen,
            ),
            columns=columns,
            subject=subject,
            training=training,
            held_out=held_out,
            selection=selection,
            config=config,
        )

    def adapt(self, explainer: Explainer) -> Explainer:
        """Attributions from elsewhere are told which of their rows are explained."""
        if hasattr(explainer, "for_rows"):
            data_rows = self.data_rows if self.selection.in_data else pd.Index([])
            explainer = explainer.for_rows(
                data_rows, self.selection.explained.index, self.selection.is_chosen
            )
        return for_groups(explainer, self.case)

    def case_for_judging(self, *, realistic: bool) -> Case:
        """A realistic game is fitted on, and draws from, rows that no explainer's has."""
        columns, count = self.columns, judging.draws_for(self.case, realistic=realistic)
        if realistic:
            # Twice over, since a copula is fitted on the first half of its training rows.
            twice = self._unseen.take(np.tile(np.arange(len(self._unseen.y)), 2))
            columns = replace(columns, training=twice, seed=other_seeds(columns.seed, 9)[-1])
            if self.selection.own_background is None:
                columns = replace(columns, background=self._unseen.schema.encode(self._unseen.X))
        background = judging.representative(columns.background, columns.discrete, count, columns.seed)
        return grouped(replace(columns, background=background), self.config.groups)

    def players(self) -> np.ndarray:
        return self._players

    def as_contributions(self, explanation: Explanation) -> np.ndarray:
        return self._neighbourhood.as_contributions(explanation)

    def local_fit(self) -> LocalFit:
        return judging.local_fit(self._neighbourhood)

    def retrained(self, training: Table) -> BlackBox:
        return self.subject.make_model(training, self.config.progress)

    def reference(self, runs: Mapping[str, Run]) -> Reference | None:
        reference, grouping = find_reference(self.columns, runs, self.held_out), grouping_of(self.case)
        if reference is None or grouping is None:
            return reference
        unread = np.bincount(grouping.feature_of, ~reference.unread) == 0
        better, member = reference.better_values, np.eye(len(unread))[grouping.feature_of]
        return replace(
            reference,
            unread=unread,
            model=reference.model and grouping.wrap(reference.model),
            better_values=None if better is None else better @ member,
        )

    def sections(self, runs: Mapping[str, Run], conflict: np.ndarray) -> dict[str, Any]:
        self.case.progress("what drives the model", 0.0)
        copula, real = copula_of(self.case), self._unseen.schema.encode(self._unseen.X)
        sections: dict[str, Any] = {
            "drivers": self._drivers(next(iter(runs.values())), between_features(copula, self.case)),
            "dependence": dependence_record(copula, self.case, real),
        }
        run = next((run for run in runs.values() if run.explanation.white_box is not None), None)
        if run is None or (white_box := run.explanation.white_box) is None:
            return sections
        # A user's own model is never trained again, and the terms of its copy would teach a model nothing.
        if self.subject.is_stock and self.case is self.columns and run.explanation.white_box_kind != "copy":
            sections["enrichment"] = enrichment_record(self, runs, white_box, self._retrained)
        explained = self.selection.explained
        return sections | {
            "reasoning": reasoning_record(white_box, explained, self.training.X, conflict, self.case.progress)
        }

    @cached_property
    def _unseen(self) -> Table:
        """Training rows that no explainer draws on, with the held-out ones if those are few."""
        used = max(
            rows_for_copula(self.training),
            len(self.case.background) * (self.selection.own_background is None),
        )
        rest = self.training.take(np.arange(used, min(len(self.training.y), used + MOST_ROWS)))
        if len(rest.y) >= ENOUGH_TO_JUDGE:
            return rest
        X, y = pd.concat([rest.X, self.held_out.X]), np.concatenate([rest.y, self.held_out.y])
        return replace(rest, X=X, y=y, times=None).take(
            np.random.default_rng(self.case.seed).permutation(len(y))
        )

    @cached_property
    def _players(self) -> np.ndarray:
        return judging.players_of(self.case)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood.of(self.case)

    def _drivers(self, run: Run, dependence: np.ndarray) -> list[records.Driver]:
        estimates = {}
        for check in (Reliance(), Evidence(), Sensitivity()):
            # A model that fails on a judge's rows is named in the result by that question's check.
            with suppress(XaikitError):
                if (answer := check.judges_answer(run)) is not None:
                    estimates[check.question] = answer
        are_categories = [column.categories is not None for column in self.training.schema.columns]
        shown = cells(self.selection.explained, self.case)
        levels = {
            int(j): [str(value) if pd.notna(value) else "(gap)" for value in shown.iloc[:, j]]
            for j in np.unique(feature_of_columns(self.case)[are_categories])
        }
        return find_drivers(estimates, self._neighbourhood, dependence, levels)

    def _retrained(self, change: Any) -> "TableComparison":
        def changed(frame: pd.DataFrame) -> pd.DataFrame:
            return change(replace(self.training, X=frame)).X

        subject, selection = replace(self.subject, table=change(self.training)), self.selection
        selection = replace(
            selection, explained=changed(selection.explained), background=changed(selection.background)
        )
        return self.of_split(subject, subject.table, change(self.held_out), selection, self.config)


def cells(frame: pd.DataFrame, case: Case) -> pd.DataFrame:
    """The rows with a column for each feature. A group's cell lists its columns' values."""
    if (grouping := grouping_of(case)) is None:
        return frame
    parts = {name: frame.loc[:, grouping.feature_of == j] for j, name in enumerate(grouping.features)}
    return pd.DataFrame(
        {
            name: part.iloc[:, 0].array
            if part.shape[1] == 1
            else [", ".join(map(_short_text, row)) for row in part.itertuples(index=False)]
            for name, part in parts.items()
        },
        frame.index,
    )


def _short_text(value: Any) -> str:
    return show_number(float(f"{value:.7g}")) if isinstance(value, float) else str(value)


def _black_box_record(case: Case, scored: list[Table], trained_here: bool) -> records.BlackBox:
    score = {}
    if scored[0].labelled:
        predicted = np.concatenate([case.model.predict(part.schema.encode(part.X)) for part in scored])
        truth = np.concatenate([part.y for part in scored])
        score = performance.score(truth, predicted, scored[0].task).named("test_score")
        if case.model.classes:
            score["commonest_share"] = float(pd.Series(truth).value_counts(normalize=True).max())
    return records.BlackBox(name=case.model.name, **score, trained_here=trained_here, scale=case.model.scale)


def _dataset_record(table: Table, training: Table, scored: list[Table], case: Case) -> records.Dataset:
    digest = pd.util.hash_pandas_object(table.X.assign(**{table.target: table.y}), index=False).to_numpy()
    return records.Dataset(
        name=table.name,
        rows=len(table.y),
        features=list(case.features),
        target=table.target,
        task=table.task,
        classes=list(case.model.classes),
        training_rows=len(training.y),
        held_out_rows=sum(len(part.y) for part in scored),
        background_rows=len(case.background),
        hash=sha256(digest).hexdigest()[:16],
        notes=[*case.model.notes, *table.notes],
    )
