"""A labelled table, checked once, and its split into training and held-out rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from xaikit.data.schema import Schema
from xaikit.errors import XaikitError, unknown_name

Task = Literal["classification", "regression"]

MIN_ROWS = 20
HELD_OUT_SHARE = 0.3
MOST_NUMERIC_CLASSES = 10


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    target: str
    task: Task
    schema: Schema
    notes: tuple[str, ...] = ()
    """What was guessed or left out, for the summary."""

    @classmethod
    def of(cls, frame: pd.DataFrame, target: str, *, name: str, task: Task | None = None) -> "Table":
        """Check `frame`, and take the column `target` as what to predict."""
        target = find_column(frame, target, "target")
        labelled = frame[frame[target].notna()]
        X, y = labelled.drop(columns=target), labelled[target]
        if X.shape[1] == 0:
            raise XaikitError(f"{name} has no column besides the target {target!r}")
        if len(X) < MIN_ROWS:
            raise XaikitError(f"too few rows: {name} has {len(X)} with a target, and {MIN_ROWS} are needed")
        if y.nunique() == 1:
            raise XaikitError(f"the target {target!r} has a single class ({y.iloc[0]}); two are needed")
        unlabelled = len(frame) - len(X)
        notes = (f"{unlabelled} rows with no {target} were left out.",) if unlabelled else ()
        return cls(name, X, np.asarray(y.tolist()), target, task or guess_task(y), Schema.of(X), notes)

    def take(self, positions: np.ndarray) -> "Table":
        return replace(self, X=self.X.iloc[positions], y=self.y[positions])

    def split(self, seed: int) -> tuple["Table", "Table"]:
        """Training and held-out rows, each shuffled, with every class in proportion.

        Copies of one row stay on one side, so that no held-out row has been seen. The exception is
        a table made mostly of copies, whose next rows would be copies too.
        """
        order = np.random.default_rng(seed).permutation(len(self.y))
        group, _ = pd.factorize(pd.util.hash_pandas_object(self.X, index=False).to_numpy()[order])
        if group.max() + 1 < len(order) / 2:
            group = np.arange(len(order))
        _, first_row = np.unique(group, return_index=True)
        strata = self.y[order][first_row] if self.task == "classification" else np.zeros(len(first_row))
        by_stratum = pd.Series(strata).groupby(strata, sort=False)
        quota = np.round(by_stratum.transform("size") * HELD_OUT_SHARE)
        held_out = (by_stratum.cumcount() < quota).to_numpy()[group]
        if held_out.sum() < 2:
            raise XaikitError(f"too few rows of each class of {self.target!r} to hold any out")
        # Taking the first rows of each class leaves the classes in runs, so shuffle again.
        rng = np.random.default_rng([seed, 1])
        return self.take(rng.permutation(order[~held_out])), self.take(rng.permutation(order[held_out]))


def find_column(frame: pd.DataFrame, name: str, role: str) -> str:
    """The column that the user means, whatever its letter case."""
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if column.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise unknown_name(role, name, frame.columns)
    return alike[0]


def guess_task(y: pd.Series) -> Task:
    if y.dtype.kind not in "iuf":
        return "classification"
    few = y.nunique() <= MOST_NUMERIC_CLASSES
    return "classification" if few and (y % 1 == 0).all() else "regression"
