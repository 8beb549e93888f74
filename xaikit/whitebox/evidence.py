"""How well a white box holds on a table: scores, intervals, a paired test, exceptions and dependencies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.tree import Expression, names
from xaikit.whitebox.fitting.misfit import misfit
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Formula

RESAMPLES = 1000
_MOST_DRAWN = 5000  # more rows are resampled in random groups, which spreads their mean just as far
_FAR = 4.0  # root mean squared errors, for a formula that is no law


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% percentile interval over resampled rows."""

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


def bootstrap_score(model: WhiteBox, X: pd.DataFrame, y: np.ndarray, *, seed: int = 0) -> Interval:
    """Accuracy or R². With no wrong row, resampling shows no spread, so the interval is binomial."""
    share = _loss_share(_losses(model, X, y), model, y, seed)
    if model.classes and share.value == 0:
        return Interval(1.0, 0.025 ** (1 / len(y)), 1.0)
    return Interval(1 - share.value, 1 - share.high, 1 - share.low)


def paired_test(
    first: WhiteBox, second: WhiteBox, X: pd.DataFrame, y: np.ndarray, *, seed: int = 0
) -> PairedTest:
    """Whether one model is better than the other on the same rows."""
    if bool(first.classes) != bool(second.classes):
        raise XaikitError("a classifier cannot be tested against a regression")
    lead = _losses(second, X, y) - _losses(first, X, y)
    if first.classes:
        from scipy.stats import binomtest

        wins, differing = int((lead > 0).sum()), int((lead != 0).sum())
        p_value = binomtest(wins, differing).pvalue if differing else 1.0
    else:
        random = np.random.default_rng(seed)
        flipped = np.array([lead @ random.choice((-1.0, 1.0), len(lead)) for _ in range(RESAMPLES - 1)])
        p_value = (1 + np.sum(np.abs(flipped) >= abs(lead.sum()) * (1 - 1e-12))) / RESAMPLES
    return PairedTest(_loss_share(lead, first, y, seed), float(p_value))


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
    holds = 1 - len(exceptions(model, X, y)) / len(X)
    return (
        *of_mivs,
        checked(model.target, "output", model.head.expressions, pd.factorize(np.asarray(y))[0], holds),
    )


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


def _losses(model: WhiteBox, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    if len(X) != len(y) or not len(y):
        raise XaikitError(f"there are {len(X)} rows and {len(y)} targets")
    predicted, y = model.predict(X), np.asarray(y)
    return 1.0 * (predicted != y) if model.classes else np.clip(predicted - y, -1e150, 1e150) ** 2


def _loss_share(losses: np.ndarray, model: WhiteBox, y: np.ndarray, seed: int) -> Interval:
    """The mean loss; for a regression, over the target's variance."""
    random = np.random.default_rng(seed)
    away = np.zeros(len(y)) if model.classes else np.asarray(y, dtype=float) - np.mean(y)
    sums = np.array([np.ones(len(y)), losses, away, away**2])
    if len(y) > _MOST_DRAWN:
        groups = random.permutation(len(y)) % _MOST_DRAWN
        sums = np.array([np.bincount(groups, line) for line in sums])
    size = sums.shape[1]
    counts = [np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)]
    rows, loss, first, second = sums @ np.column_stack([np.ones(size), *counts])
    spread = second - first**2 / rows
    value, *resampled = loss / np.where(spread > 1e-12 * second, spread, rows)
    return Interval(float(value), *np.quantile(resampled, [0.025, 0.975]).tolist())
