"""The questions that a white box answers: traces, counterfactuals, abduction and diagnosis."""

from dataclasses import replace

import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.whitebox.expression.tree import Expression
from xaikit.whitebox.reasoning.abduction import Abduction, abduced, refuse_contradiction
from xaikit.whitebox.reasoning.changes import Contrast, contrast
from xaikit.whitebox.reasoning.diagnosis import Diagnosis, diagnosed
from xaikit.whitebox.reasoning.domains import Value
from xaikit.whitebox.reasoning.exceptions import Exceptions, exceptions_in
from xaikit.whitebox.reasoning.forward import Trace, traces
from xaikit.whitebox.reasoning.goals import other_than, read_goal
from xaikit.whitebox.reasoning.loading import Model, load_system
from xaikit.whitebox.reasoning.observations import Observed, Tolerances, read_observations, with_tolerances
from xaikit.whitebox.reasoning.solving.solver import DEFAULT_SECONDS, Budget
from xaikit.whitebox.reasoning.system import System


def trace(model: Model, row: Observed) -> Trace:
    """One row's way through each intermediate variable to the rule that fires.

    Parameters
    ----------
    model
        A `WhiteBox` or a fitted estimator of one, the path of a saved one or of a TOML model, or "circuit".
    row
        A value for each input, by name.

    Returns
    -------
    Trace
        Its `steps`, the `rule` that fired, and the `outputs`.

    Examples
    --------
    >>> xaikit.trace("circuit", {"A": 3, "B": 2, "C": 2, "D": 3, "E": 3}).outputs
    """
    system = load_system(model)
    return traces(system, system.run_row(read_observations(system, row).row(system)))[0]


def counterfactual(
    model: Model,
    row: Observed,
    want: Value = None,
    *,
    data: pd.DataFrame | None = None,
    time_limit: float = DEFAULT_SECONDS,
) -> Contrast:
    """The smallest change to a row that gives what is wanted, and the inputs that now prevent it.

    Parameters
    ----------
    model, row
        As for `trace`.
    want
        A class, "NAME=VALUE" or a condition such as "mpg > 30". By default, any other class.
    data
        Each input keeps to the range, the categories and the whole numbers of its column here. Without it,
        an input keeps to the range that it had in training.
    time_limit
        The solver's seconds. If they run out, the answer says what is not proved.

    Returns
    -------
    Contrast
        The `counterfactual`, and the inputs that are `sufficient` to prevent it.

    Examples
    --------
    >>> xaikit.counterfactual(box, X.iloc[0], "virginica", data=X).counterfactual.changes
    """
    system = _held(load_system(model), data)
    inputs = read_observations(system, row, () if data is None else data.columns).row(system)
    system = system.holding(inputs)
    goal = _goal(system, inputs, want)
    if goal is None:
        raise XaikitError(f"say what is wanted, such as '{system.outputs[0]} > 10': the output is no class")
    return contrast(system, inputs, goal, Budget(time_limit))


def abduce(
    model: Model,
    observed: Observed,
    want: Value = None,
    *,
    tolerance: Tolerances = None,
    data: pd.DataFrame | None = None,
    time_limit: float = DEFAULT_SECONDS,
) -> Abduction:
    """What the unobserved inputs and intermediate variables must be, if every component works.

    Parameters
    ----------
    model
        As for `trace`.
    observed
        The known values, by name.
    want, data, time_limit
        As for `counterfactual`.
    tolerance
        As for `diagnose`.

    Returns
    -------
    Abduction
        The range of each of the unobserved `variables`, and an `example` of values that fit together. Where
        every input is observed, it has that row's `trace` and `contrast` instead.

    Examples
    --------
    >>> xaikit.abduce("circuit", {"A": 3, "B": 2, "C": 2, "F": 12}).variables["D"].values
    """
    system = _held(with_tolerances(load_system(model), tolerance), data)
    observations = read_observations(system, observed, () if data is None else data.columns)
    system, budget = system.holding(observations.values), Budget(time_limit)
    if any(name not in observations.values for name in system.inputs):
        return abduced(system, observations, None if want is None else read_goal(system, want), budget)
    refuse_contradiction(system, observations, budget)
    row = observations.row(system)
    goal = _goal(system, row, want)
    return Abduction(
        trace=traces(system, system.run_row(row))[0],
        contrast=None if goal is None else contrast(system, row, goal, budget),
        notes=observations.notes,
    )


def diagnose(
    model: Model,
    observed: Observed,
    *,
    tolerance: Tolerances = None,
    max_faults: int | None = None,
    time_limit: float = DEFAULT_SECONDS,
) -> Diagnosis:
    """The minimal conflicts and minimal diagnoses of some observations (Reiter 1987).

    Parameters
    ----------
    model
        As for `trace`.
    observed
        The known values, by name. At least one must be computed by the model.
    tolerance
        One amount for every computed number, or one for each name, such as {"F": 0.5, "G": "2%"}.
    max_faults
        The most components that may be faulty at once.
    time_limit
        The solver's seconds. If they run out, the answer says how complete it is.

    Returns
    -------
    Diagnosis
        Its `status`, and the sets of components that are `conflicts` and `diagnoses`.

    Examples
    --------
    >>> seen = {"A": 3, "B": 2, "C": 2, "D": 3, "E": 3, "F": 10, "G": 12}
    >>> xaikit.diagnose("circuit", seen).diagnoses
    """
    _check_counts(max_faults=max_faults)
    system = with_tolerances(load_system(model), tolerance)
    observations = read_observations(system, observed)
    if all(name in system.inputs for name in observations.values):
        raise XaikitError(
            f"only inputs are observed; a diagnosis needs an output too: {listed(system.outputs)}"
        )
    diagnosis = diagnosed(system, observations.values, Budget(time_limit), max_faults)
    return replace(diagnosis, notes=(*diagnosis.notes, *observations.notes))


def diagnose_table(
    model: Model,
    table: pd.DataFrame,
    *,
    tolerance: Tolerances = None,
    rows: int = 500,
    max_faults: int | None = None,
    time_limit: float = DEFAULT_SECONDS,
) -> Exceptions:
    """The rows that depart from the model, and what would account for it.

    Parameters
    ----------
    model, tolerance, max_faults, time_limit
        As for `diagnose`.
    table
        Each column that is named after one of the model's variables counts as observed.
    rows
        How many of the departing rows are diagnosed, the furthest off first.

    Returns
    -------
    Exceptions
        Their `count`, the diagnosed `exceptions`, and as `blame` how many each set of faults accounts for.

    Examples
    --------
    >>> xaikit.diagnose_table("whitebox.json", table, tolerance="2%").blame
    """
    _check_counts(rows=rows, max_faults=max_faults)
    system = with_tolerances(load_system(model), tolerance)
    return exceptions_in(system, table, Budget(time_limit), rows, max_faults)


def _held(system: System, data: pd.DataFrame | None) -> System:
    return (system if data is None else system.within(data)).within_saved_ranges()


def _goal(system: System, row: dict[str, float], want: Value) -> Expression | None:
    if want is not None:
        return read_goal(system, want)
    output, *others = system.outputs
    if others or not system.domains[output].levels:
        return None
    return other_than(system, output, system.run_row(row).encoded[output][0])


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise XaikitError(f"{name.replace('_', '-')} must be at least 1")
