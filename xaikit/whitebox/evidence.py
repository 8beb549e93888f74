"""How well a white box holds on a table: scores, intervals, a paired test, exceptions and dependencies."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.data.tables.table import Task
from xaikit.metrics import performance
from xaikit.metrics.intervals import Scores, resamples
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.tree import Expression, names
from xaikit.whitebox.fitting.misfit import misfit
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Formula, Rules

_SIGN_FLIPS = 1000
_MOST_RESAMPLED = 5000  # rows
_NEAR = 0.1
_FAR = 4.0  # root mean squared errors, for a formula that is no law


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PairedTest:
    difference: Interval
    """The first model's score less the second's."""
    p_value: float
    """Two-sided: McNemar's exact test for classes, and a sign-flip test of squared errors for numbers."""


@dataclass(frozen=True)
class Dependency:
    determinants: tuple[str, ...]
    """None can be left out."""
    dependent: str
    kind: str
    holds: float
    """The share of rows on which the model gives the dependent its value. For a MIV, where it is defined."""
    repeats: int
    """Rows that share their determinants with another row: the only ones that could refute the dependency."""
    conflicts: int
    """The fewest rows to remove so that equal determinants always go with an equal dependent."""
    tolerance: float | None = None
    """For a formula that is no law, how near it must come for `holds`: a tenth of the target's spread."""


def bootstrap_score(model: WhiteBox, X: pd.DataFrame, y: np.ndarray, *, seed: int = 0) -> Interval:
    """Accuracy or R², with a 95% interval from 1,000 resamples of the rows.

    Resampling shows no spread where no row is wrong, and adds nothing on many rows. There the interval
    is that of a comparison's scores: Wilson's for accuracy, and the delta method's for R².
    """
    y, predicted, task = _checked(model, X, y)
    score, errors = performance.score(y, predicted, task), performance.row_errors(y, predicted, task)
    if len(y) > _MOST_RESAMPLED or not errors.any():
        return Interval(*astuple(score))
    weights = resamples(len(y), seed)
    losses = weights @ errors
    if task == "regression":
        away = y - y.mean()
        variances = weights @ away**2 - (weights @ away) ** 2
        losses /= np.where(variances > 1e-12 * y.var(), variances, 1.0)
    return Interval(score.mean, *np.quantile(1 - losses, [0.025, 0.975]).tolist())


def paired_test(
    first: WhiteBox, second: WhiteBox, X: pd.DataFrame, y: np.ndarray, *, seed: int = 0
) -> PairedTest:
    """Whether one model is better than the other on the same rows."""
    if bool(first.classes) != bool(second.classes):
        raise XaikitError("a classifier cannot be tested against a regression")
    lead = performance.row_errors(*_checked(second, X, y)) - performance.row_errors(*_checked(first, X, y))
    if first.classes:
        from scipy.stats import binomtest

        wins, differing = int((lead > 0).sum()), int((lead != 0).sum())
        p_value = binomtest(wins, differing).pvalue if differing else 1.0
    else:
        lead /= np.var(y) or 1.0
        random = np.random.default_rng(seed)
        flipped = np.array([lead @ random.choice((-1.0, 1.0), len(lead)) for _ in range(_SIGN_FLIPS - 1)])
        p_value = (1 + np.sum(np.abs(flipped) >= abs(lead.sum()) * (1 - 1e-12))) / _SIGN_FLIPS
    return PairedTest(Interval(*astuple(Scores(lead).estimate())), float(p_value))


def exceptions(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The rows that break the model, under X's index: wrong classes, or numbers far off, the worst first.

    For a law, far is six times its usual residual, or a row on which it is undefined.
    """
    y, predicted = np.asarray(y), model.predict(X)
    listed = pd.DataFrame({"actual": y, "predicted": predicted}, index=X.index)
    if not isinstance(model.head, Formula):
        return listed[predicted != y]
    miss = misfit(y.astype(float), model.columns(X).of(model.head.expression))
    off = np.abs(y - predicted)
    is_far = (miss.weights == 0) | (off * miss.weights > (6.0 if miss.is_lawlike else _FAR))
    return listed[is_far].iloc[np.argsort(-off[is_far], kind="stable")]


def usual_rows(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """A mask that leaves out a law's exceptions, since a few bad rows can ruin the R² of a true formula.

    It holds every row for any other model.
    """
    usual = np.ones(len(X), dtype=bool)
    if isinstance(model.head, Formula) and is_lawlike(model, X, y):
        usual[exceptions(model, X.reset_index(drop=True), y).index] = False
    return usual


def score_without_exceptions(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> dict[str, float] | None:
    """A law's R² on its usual rows, and their share; None unless the exceptions cause most of its error."""
    usual, errors = usual_rows(model, X, y), None if model.classes else (model.predict(X) - y) ** 2
    if errors is None or not usual.any() or errors[usual].sum() >= errors.sum() / 2:
        return None
    return {"score": float(1 - errors[usual].mean() / (y[usual].var() or 1)), "share": float(usual.mean())}


def dependencies(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> tuple[Dependency, ...]:
    """The minimal functional dependency of each MIV and of the output, checked on the rows."""
    columns, inner = model.columns(X), {miv.name for miv in model.mivs}
    keys = {name: pd.factorize(X[name])[0] for name in model.inputs}
    keys |= {name: pd.factorize(columns.numbers(name))[0] for name in inner}

    def checked(
        name: str, kind: str, parts: tuple[Expression, ...], values: np.ndarray, holds: float
    ) -> Dependency:
        read = list(dict.fromkeys(read for part in parts for read in names(part)))
        for spare in reversed(read.copy()):
            repeats, conflicts = _agreement([keys[other] for other in read if other != spare], values)
            if repeats >= 0.8 * len(X) and not conflicts and np.ptp(values):
                read.remove(spare)
        sources = dict.fromkeys(sorted("MIV" if other in inner else "inputs" for other in read))
        kind = f"{' and '.join(sources) or 'nothing'} → {kind}"
        return Dependency(
            tuple(read), name, kind, holds, *_agreement([keys[other] for other in read], values)
        )

    of_mivs = [
        checked(m.name, "MIV", (m.expression,), keys[m.name], _defined(columns, m.name)) for m in model.mivs
    ]
    output = checked(
        model.target,
        "output",
        model.head.expressions,
        pd.factorize(np.asarray(y))[0],
        1 - len(exceptions(model, X, y)) / len(X),
    )
    if isinstance(model.head, Formula) and not is_lawlike(model, X, y):
        # Exceptions are measured against the formula's own errors, so even a poor formula has few.
        tolerance = _NEAR * float(np.std(y))
        holds = float(np.mean(np.abs(model.predict(X) - y) <= tolerance))
        output = replace(output, holds=holds, tolerance=tolerance)
    return (*of_mivs, output)


def is_lawlike(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> bool:
    """Whether it is a formula or rules, and so nearly right that its misses are exceptions to it."""
    if isinstance(model.head, Formula):
        return misfit(np.asarray(y, dtype=float), model.columns(X).of(model.head.expression)).is_lawlike
    return isinstance(model.head, Rules) and bool(np.mean(model.predict(X) != np.asarray(y)) < _NEAR)


def _defined(columns: Columns, name: str) -> float:
    return float(np.isfinite(columns.numbers(name)).mean())


def _agreement(keys: list[np.ndarray], values: np.ndarray) -> tuple[int, int]:
    """The repeats and conflicts of `Dependency`, from codes of the determinants and the dependent."""
    group = np.zeros(len(values), np.int64)
    for key in keys:
        group = pd.factorize(group * (len(values) + 1) + key + 1)[0]
        if group.max() + 1 == len(values):
            return 0, 0
    sizes = np.bincount(group)
    pair = pd.factorize(group * (len(values) + 1) + values + 1)[0]
    commonest = np.zeros(len(sizes), np.int64)
    np.maximum.at(commonest, group, np.bincount(pair)[pair])
    return int(sizes[sizes > 1].sum()), int(len(values) - commonest.sum())


def _checked(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, Task]:
    """The targets, the predictions and the task, as the functions of `performance` take them."""
    if len(X) != len(y) or not len(y):
        raise XaikitError(f"there are {len(X)} rows and {len(y)} targets")
    if model.classes:
        return np.asarray(y), model.predict(X), "classification"
    return np.asarray(y, dtype=float), model.predict(X).clip(-1e70, 1e70), "regression"
