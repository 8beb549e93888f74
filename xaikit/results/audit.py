"""A result's scores row by row, and split into subgroups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core import records
from xaikit.core.errors import XaikitError
from xaikit.data.tables.table import find_column
from xaikit.metrics.audit import additivity, seed_error
from xaikit.metrics.grades import grade
from xaikit.metrics.intervals import Scores

MOST_GROUPS = 10


def row_index(record: records.Comparison) -> pd.Index:
    """JSON has made lists of a MultiIndex's tuples."""
    return pd.Index([tuple(name) if isinstance(name, list) else name for name in record.rows.ids])


def audit_table(record: records.Comparison, questions: Sequence[str]) -> pd.DataFrame:
    scores = {(score.explainer, score.check): score.rows for score in record.checks if score.rows is not None}
    output, tables = record.rows.output, []
    for name, one in record.explanations.items():
        if one.white_box is not None or record.rows.hidden:
            continue
        contributions = one.values if one.unit == "contribution" else one.converted
        gap, adds_up = (
            (np.nan * output, False)
            if contributions is None or one.base is None
            else additivity(one.base, contributions, output)
        )
        columns = {
            "row": row_index(record).to_flat_index(),
            "explainer": name,
            **{question: scores.get((name, question), np.nan) for question in questions},
            "gap": gap,
            "adds_up": adds_up,
            "seed_error": seed_error(scores.get((name, "seed_stability"), np.nan)),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def split_scores(
    record: records.Comparison, questions: Sequence[str], rows: pd.DataFrame, column: Any
) -> pd.DataFrame:
    codes, groups = pd.factorize(_subgroups(rows, column), sort=True, use_na_sentinel=False)
    lines = []
    for code, group in enumerate(groups):
        for score in record.checks:
            if score.check in questions and score.rows is not None:
                own = score.rows[(codes == code) & ~np.isnan(score.rows)]
                if len(own):
                    estimate = Scores(own).estimate((-1, 1), heavy_tails=True)
                    figures = (estimate.mean, estimate.low, estimate.high, grade(estimate.mean))
                    lines.append((group, score.explainer, score.check, len(own), *figures))
    return pd.DataFrame(
        lines, columns=["group", "explainer", "question", "rows", "mean", "low", "high", "grade"]
    )


def _subgroups(rows: pd.DataFrame, column: Any) -> pd.Series:
    if isinstance(column, str):
        values = rows[find_column(rows, column, "column")]
    elif isinstance(column, pd.Series) and column.index.is_unique and rows.index.isin(column.index).all():
        values = column.loc[rows.index]
    elif not isinstance(column, pd.Series) and np.shape(column) == (len(rows),):
        values = pd.Series(column)
    else:
        raise XaikitError("split by a feature's name, or by a Series whose index holds every explained row")
    is_measured = values.dtype.kind in "iuf" and values.nunique() > MOST_GROUPS
    return pd.qcut(values, 4, duplicates="drop") if is_measured else values
