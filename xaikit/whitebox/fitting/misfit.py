"""How badly predictions miss, in nats a row, under the kind of noise that suits them best."""

import math
from dataclasses import dataclass

import numpy as np

EXACT = 1e-10  # residuals this small beside the target's spread are rounding
LAWLIKE = 0.2  # a formula is taken for a law when its residuals are below this share of the spread
CLOSE = 0.08  # below this share, it is worth looking harder for the law, and it is not bounded
_FAR = 6.0  # standard deviations


@dataclass(frozen=True)
class Misfit:
    nats: float
    weights: np.ndarray
    """One over each row's standard deviation; 0 for an exception."""
    share: float
    """The residuals' spread over the target's, without the exceptions."""

    @property
    def is_lawlike(self) -> bool:
        return self.share < LAWLIKE


def plain_misfit(y: np.ndarray, fit: np.ndarray) -> Misfit:
    """Noise of one size on every row, as least squares and R² assume."""
    spread = float(y.std()) or 1.0
    with np.errstate(all="ignore"):
        residuals = y - np.where(np.isfinite(fit), fit, y.mean())
        noise = min(max(math.sqrt(residuals @ residuals / len(y)), EXACT * spread), 1e150)
    return Misfit(math.log(noise), np.isfinite(fit) / noise, noise / spread)


def misfit(y: np.ndarray, fit: np.ndarray) -> Misfit:
    """A law may also have noise in proportion to its value, and a few rows that break it."""
    best = plain_misfit(y, fit)
    # Where most rows share one value, such as 0, predicting it well proves no law.
    if best.share <= EXACT or _quantile(y, 0.25) == _quantile(y, 0.75):
        return best
    with np.errstate(all="ignore"):
        residuals = np.abs(y - fit)
        residuals[~np.isfinite(residuals)] = np.inf
        magnitude = np.abs(np.where(np.isfinite(fit), fit, y))
        for scale in (np.ones(len(y)), magnitude + 0.01 * _quantile(magnitude, 0.5)):
            scaled = residuals / scale
            usual = max(_quantile(scaled, 0.85) / 1.44, EXACT * _quantile(np.abs(y) / scale, 0.85))
            kept = scaled <= _FAR * usual
            if not (usual < np.inf and kept.any() and (spread := float(y[kept].std())) > 0):
                continue
            noise = max(math.sqrt(np.mean(scaled[kept] ** 2)), EXACT * spread / scale[kept].mean())
            broken = 1 - float(kept.mean())
            nats = (1 - broken) * float(np.log(noise * scale[kept]).mean())
            if broken:
                nats += broken * (math.log(max(float(y.std()), noise * scale.mean()) / broken) + 2)
            nats = max(nats, math.log(EXACT * float(y.std())))  # or a near miss could beat an exact fit
            share = math.sqrt(np.mean(residuals[kept] ** 2)) / spread
            if share < LAWLIKE and nats < best.nats:
                best = Misfit(nats, np.where(kept, 1 / (noise * scale), 0.0), share)
    return best


def _quantile(values: np.ndarray, share: float) -> float:
    place = int(share * len(values))
    return float(np.partition(values, place)[place])
