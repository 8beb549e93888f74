"""The outcome of a comparison: its records, with tables on top."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from xaikit.core import records
from xaikit.core.interface import Explanation
from xaikit.core.storage import as_json_values, damaged, from_json_values, read_stored, unpacked
from xaikit.metrics.grades import grade
from xaikit.plugins.registry import Registry
from xaikit.results.audit import audit_table, row_index, split_scores
from xaikit.results.jobs import Job, save_job
from xaikit.results.privacy import without_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AGREEMENT_COLUMNS = ["a", "b", "metric", "k", "mean", "low", "high", "chance", "ceiling"]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `xaikit.compare` found. Print it for the findings in words; a notebook shows the report."""

    record: records.Comparison

    @classmethod
    def of(cls, record: records.Comparison) -> "Result":
        """By way of JSON, so that a result is the same whether it was computed or loaded."""
        return cls(from_json_values(as_json_values(record), records.Comparison))

    @cached_property
    def data(self) -> dict[str, Any]:
        """Exactly what `result.json` holds."""
        return as_json_values(self.record)

    def with_command(self, command: str) -> "Result":
        """The result, with the command line that repeats it."""
        return Result(replace(self.record, run=replace(self.record.run, command=command)))

    def without_rows(self) -> "Result":
        """Leave out all that is about a single row, for readers who may not see the data.

        The rows' values, names, pictures, attributions and scores go, and so does the wording of notes and
        failures. Means over the rows, the names of columns and categories, and the white box's formula stay.

        Returns
        -------
        Result

        Examples
        --------
        >>> result.without_rows().save("for-the-auditor/")
        """
        return Result(without_rows(self.record))

    @property
    def scores(self) -> pd.DataFrame:
        """How good each answer is on each question, from 0 (random) to 1 (the best possible).

        The columns are `explainer, question, mean, low, high, grade`, with a 95% interval.
        """
        table = self.checks.rename(columns={"check": "question"})
        table = table[table["question"].isin(self._questions)].reset_index(drop=True)
        return table.assign(grade=table["mean"].map(grade))

    @property
    def row_scores(self) -> pd.DataFrame:
        """The same for each row, as `row, explainer, question, score`. NaN where every answer is as good."""
        table = self.row_checks.rename(columns={"check": "question"})
        return table[table["question"].isin(self._questions)].reset_index(drop=True)

    def scores_by(self, column: Any) -> pd.DataFrame:
        """Split the scores into subgroups. All were explained against one background.

        Parameters
        ----------
        column
            A feature's name, or a Series with a value for each explained row under your own index. A number
            with over ten values is cut into quartiles.

        Returns
        -------
        DataFrame
            The columns `group, explainer, question, rows, mean, low, high, grade`.

        Examples
        --------
        >>> result.scores_by(customers["region"])
        """
        return split_scores(self.record, self._questions, self.rows, column)

    @property
    def audit(self) -> pd.DataFrame:
        """A line for each row and explainer: its score on each question, and how far it can be relied on.

        `gap` is the base value plus the contributions, less the model's output, and `adds_up` says that it
        is nil. `seed_error` is 0 if another seed gives the same values, and 1 if unrelated ones.
        """
        return audit_table(self.record, self._questions)

    @property
    def drivers(self) -> pd.DataFrame:
        """What drives the model, weightiest first, and whether that holds under every question and seed.

        The columns are `feature, status, direction, level, explained_class, reason`, and the feature's
        share of the weight under each question.
        """
        columns = ["feature", "status", "direction", "level", "explained_class", "reason", *self._questions]
        return pd.DataFrame([one | one["shares"] for one in self.data["drivers"]], columns=columns)

    @property
    def agreement(self) -> pd.DataFrame:
        """Agreement between the numbers as each explainer prints them."""
        return pd.DataFrame(self.data["agreement"], columns=_AGREEMENT_COLUMNS)

    @property
    def agreement_converted(self) -> pd.DataFrame:
        """Agreement once the numbers are all contributions."""
        return pd.DataFrame(self.data["agreement_converted"], columns=_AGREEMENT_COLUMNS)

    @property
    def explanations(self) -> dict[str, Explanation]:
        """Each explainer's answer, by its label."""
        return {name: self._explanation(one) for name, one in self.record.explanations.items()}

    @property
    def rows(self) -> pd.DataFrame:
        """The explained rows, in the order of every explanation."""
        return self._by_row(self.record.rows.values)

    @property
    def ladder(self) -> pd.DataFrame:
        """Each step's share of the gap with its interval, and its mean size over SHAP's."""
        steps = (self.data["ladder_detail"] or {"steps": {}})["steps"]
        table = pd.DataFrame(list(steps.values()), list(steps), ["mean", "low", "high", "size"])
        return table.rename(columns={"mean": "share"})

    @property
    def ladder_steps(self) -> dict[str, pd.DataFrame]:
        """Each step, for each row and feature."""
        steps = self.record.ladder_detail.steps if self.record.ladder_detail else {}
        return {name: self._by_row(step.values.copy()) for name, step in steps.items()}

    @property
    def checks(self) -> pd.DataFrame:
        """Each explainer's mean score on each check, with its 95% interval."""
        return pd.DataFrame(self.data["checks"], columns=["explainer", "check", "mean", "low", "high"])

    @property
    def row_checks(self) -> pd.DataFrame:
        """Each check's score for each row, as `row, explainer, check, score`. NaN is a row without one."""
        lines = [
            (row, score.explainer, score.check, value)
            for score in self.record.checks
            if score.rows is not None
            for row, value in zip(row_index(self.record), score.rows.tolist(), strict=True)
        ]
        return pd.DataFrame(lines, columns=["row", "explainer", "check", "score"])

    @property
    def verdict(self) -> dict[str, Any]:
        """`trust` lists the explainers that are good on the `question`, or `cannot_tell` says why."""
        return self.data["verdict"]

    @property
    def failures(self) -> dict[str, str]:
        """Each plugin that failed, and why."""
        return self.data["failures"]

    @property
    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, as Matplotlib figures: `result.figures["ladder"].savefig("ladder.svg")`."""
        from xaikit.report.page import figures

        return figures(self.data)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write `result.json` and `report.html` into `folder`, and give the report's path.

        The result of a different job (other data, target or model) is replaced only with `overwrite`.
        """
        from xaikit.report.page import render

        texts = {"result.json": json.dumps(self.data, allow_nan=False)}
        return save_job(folder, Job.of("compare", self.data), texts, render(self.data), overwrite)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.data == other.data

    def __repr__(self) -> str:
        from xaikit.report.sentences import findings

        return "\n".join(findings(self.data))

    def _repr_html_(self) -> str:
        from xaikit.report.page import render_for_notebook

        return render_for_notebook(self.data)

    @property
    def _questions(self) -> list[str]:
        return [name for name, check in self.record.check_definitions.items() if check.question == name]

    def _by_row(self, values: Any) -> pd.DataFrame:
        return pd.DataFrame(
            values if len(values) else None, row_index(self.record), self.record.dataset.features
        )

    def _explanation(self, stored: records.Attributions) -> Explanation:
        from xaikit.whitebox import WhiteBox

        labels = self.record.rows.explained_class
        return Explanation(
            stored.values.reshape(-1, len(self.record.dataset.features)).copy(),
            stored.unit,
            None if stored.converted is None else stored.converted.copy(),
            None if stored.base is None else stored.base.copy(),
            stored.method,
            words=stored.words,
            maps=unpacked(stored.maps),
            regions=unpacked(self.record.rows.regions),
            white_box=None if stored.white_box is None else WhiteBox.from_dict(stored.white_box),
            rows=self.rows,
            explained_class=None if labels is None else np.asarray(labels),
            scale=self.record.black_box.scale,
            features=tuple(self.record.dataset.features),
            row_features=self.record.rows.features,
            doubt=stored.doubt,
            error=None if stored.error is None else stored.error.copy(),
            notes=tuple(self.record.dataset.notes),
        )


def load(path: str | Path) -> Result:
    """Read back a result that any release has saved.

    Parameters
    ----------
    path
        Its `result.json`, or the folder that holds it.

    Returns
    -------
    Result

    Examples
    --------
    >>> xaikit.load("out/").agreement
    """
    data = read_stored(path, "result.json", "compare", holding="explanations", newest=records.FORMAT_VERSION)
    try:
        record = from_json_values(data, records.Comparison)
        record.check_shapes()
    except (msgspec.ValidationError, ValueError) as error:
        raise damaged(path, error) from error
    return Result(_from_format_1(record) if record.format_version == 1 else record)


def _from_format_1(record: records.Comparison) -> records.Comparison:
    """It left the scale, the checks' titles and the owner of the white box to be understood."""
    registry, explanations, white_box = Registry.installed(), dict(record.explanations), record.white_box
    if white_box is not None and white_box.explainer in explanations:
        explanations[white_box.explainer] = replace(
            explanations[white_box.explainer], white_box=white_box.model
        )
    used = {score.check for score in record.checks}
    return replace(
        record,
        format_version=records.FORMAT_VERSION,
        black_box=replace(record.black_box, scale="probability" if record.dataset.classes else "value"),
        explanations=explanations,
        check_definitions={
            name: records.CheckDefinition.of(
                registry.instance("check", name), registry.entry("check", name).summary
            )
            for name in registry.names("check")
            if name in used
        },
    )
