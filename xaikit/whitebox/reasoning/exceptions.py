"""The rows of a table that a model gets wrong, and the components that would account for each."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.whitebox.reasoning.diagnosis import Diagnosis, diagnosed, show_set
from xaikit.whitebox.reasoning.domains import OTHER, Value
from xaikit.whitebox.reasoning.forward import show_value
from xaikit.whitebox.reasoning.solving.premises import FLOAT_ERROR
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import Points, System, Tolerance

_SHOWN = 10
_USUAL_ERRORS = 3
"""A regression with no tolerance is allowed this many times the error that 9 rows in 10 stay under."""


@dataclass(frozen=True)
class ExceptionalRow:
    row: Any
    """Its label in the table's index."""
    observed: dict[str, Value]
    predicted: dict[str, Value]
    diagnosis: Diagnosis

    def __str__(self) -> str:
        wrong = (
            f"{name} is {show_value(value)}, the model gives {show_value(self.predicted[name], 'undefined')}"
            for name, value in self.observed.items()
        )
        blamed = " or ".join(map(show_set, self.diagnosis.diagnoses)) or "unknown"
        return f"row {self.row}: {'; '.join(wrong)} → {blamed}"


@dataclass(frozen=True)
class Exceptions:
    rows: int
    """Those in which something that the model computes was measured."""
    count: int
    """The rows that depart from the model."""
    exceptions: tuple[ExceptionalRow, ...]
    """Those that were diagnosed, the furthest off first."""
    notes: tuple[str, ...] = ()

    @property
    def blame(self) -> dict[tuple[str, ...], int]:
        """For each set of faults, how many of the diagnosed rows it accounts for."""
        return dict(
            Counter(faults for one in self.exceptions for faults in one.diagnosis.diagnoses).most_common()
        )

    def __str__(self) -> str:
        lines = [f"{self.count} of {self.rows} rows depart from the model."]
        if self.exceptions:
            lines.append(f"Of the {len(self.exceptions)} diagnosed, each set of faults would account for:")
            lines += [f"  {count:>5}  {show_set(faults)}" for faults, count in self.blame.items()]
            lines += ["The first of them:", *(f"  {one}" for one in self.exceptions[:_SHOWN])]
        return "\n".join([*lines, *self.notes])


def exceptions_in(
    system: System, table: pd.DataFrame, budget: Budget, most: int, max_faults: int | None
) -> Exceptions:
    """The model is run on all rows at once, and only the rows that depart from it go to the solver."""
    named = [name for name, domain in system.inputs.items() if OTHER in domain.levels and name in table]
    system = system.within(table[named])
    columns = _encoded(system, table)
    points = system.run({name: columns[name] for name in system.inputs}, len(table))
    measured = {name: values for name, values in columns.items() if name not in system.inputs}
    system, notes = _with_usual_tolerance(system, measured, points)
    excess = {name: _excess(system, name, values, points.encoded[name]) for name, values in measured.items()}
    furthest = np.max(list(excess.values()), axis=0)
    suspects = np.argsort(-furthest, kind="stable")[: np.count_nonzero(furthest)]
    found: list[ExceptionalRow] = []
    cleared = 0
    for row in suspects:
        if len(found) >= most or budget.is_spent:
            notes += (f"The other {len(suspects) - cleared - len(found)} were not diagnosed.",)
            break
        observed = {
            name: float(values[row])
            for name, values in columns.items()
            # An empty cell was not observed, unless the model has its own way with a gap.
            if not np.isnan(values[row]) or system.domains[name].gaps
        }
        diagnosis = diagnosed(system, observed, budget, max_faults)
        if diagnosis.status == "consistent":
            cleared += 1
            continue
        wrong = [name for name in measured if excess[name][row]]
        seen, predicted = (
            {name: system.domains[name].decode(source[name][row]) for name in wrong}
            for source in (measured, points.encoded)
        )
        found.append(ExceptionalRow(table.index[row : row + 1].tolist()[0], seen, predicted, diagnosis))
    checked = np.count_nonzero(~np.isnan(list(measured.values())).all(axis=0))
    return Exceptions(int(checked), len(suspects) - cleared, tuple(found), notes)


def _encoded(system: System, table: pd.DataFrame) -> dict[str, np.ndarray]:
    titles = {str(title).casefold(): title for title in table.columns}
    found = {name: name if name in table else titles.get(name.casefold()) for name in system.domains}
    found = {name: title for name, title in found.items() if title == name or title not in system.domains}
    if lacking := [name for name in system.inputs if found.get(name) is None]:
        raise XaikitError(f"the table lacks inputs of the model: {listed(lacking)}")
    if all(title is None or name in system.inputs for name, title in found.items()):
        raise XaikitError(
            f"the table has no column to check the model against, such as {system.outputs[0]!r}"
        )
    return {
        name: system.domains[name].encode_column(name, table[title])
        for name, title in found.items()
        if title is not None
    }


def _with_usual_tolerance(
    system: System, measured: dict[str, np.ndarray], points: Points
) -> tuple[System, tuple[str, ...]]:
    """An evolved regression is seldom exact, so without a tolerance every row would be an exception."""
    box = system.box
    if box is None or box.classes or box.target in system.tolerances or box.target not in measured:
        return system, ()
    errors = np.abs(measured[box.target] - points.encoded[box.target])
    errors = errors[np.isfinite(errors)]
    amount = float(f"{_USUAL_ERRORS * np.quantile(errors, 0.9):.2g}") if len(errors) else 0.0
    note = (
        f"No tolerance was given for {box.target}, so it is {amount:g}: "
        f"{_USUAL_ERRORS} times the error that 9 rows in 10 stay under."
    )
    return replace(system, tolerances={**system.tolerances, box.target: Tolerance(amount)}), (note,)


def _excess(system: System, name: str, measured: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """How far each row lies outside the tolerance; 0 inside it, and where nothing was measured."""
    if system.domains[name].levels:
        return (~np.isnan(measured) & (measured != predicted)).astype(float)
    allowed = system.tolerances.get(name, Tolerance()).around(measured) + FLOAT_ERROR * np.abs(measured)
    excess = np.nan_to_num(np.abs(measured - predicted) - allowed, nan=np.finfo(float).tiny)
    return np.where(np.isnan(measured), 0, np.maximum(excess, 0))
