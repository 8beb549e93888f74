"""Simple products and sums of the inputs, from which a new term or a function's argument starts."""

from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.search.refinement.fitter import Fitter, Linearisation
from xaikit.whitebox.search.refinement.signomial import Factor, Term, constant, monomial

_PRODUCTS = 1500
_WAVES = 4000  # arguments times frequencies in one periodogram
_FREQUENCY_STEP = 0.7  # radians for each standard deviation of the argument


@dataclass(frozen=True)
class Wave:
    factor: Factor
    values: np.ndarray


class Arguments:
    """Products with small whole exponents, in the table's own units. The simpler ones are the commoner."""

    def __init__(self, fitter: Fitter, random: np.random.Generator) -> None:
        self._fitter, self._random = fitter, random
        self._positives = len(fitter.inputs.positives)
        self._exponents = self._drawn(_PRODUCTS, degrees=(0.2, 0.3, 0.3, 0.15, 0.05), squares=0.2)
        self._values = self.values(self._exponents)
        self._angles = self._draw_angles()

    def sample(self, count: int, related: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The exponents and values of some products, and of those with the `related` exponents."""
        low = self._random.integers(max(1, len(self._values) - count + 1))
        related = np.pad(related, ((0, 0), (0, self._exponents.shape[1] - self._positives)))
        return (
            np.concatenate([self._exponents[low : low + count], related]),
            np.concatenate([self._values[low : low + count], self.values(related)]),
        )

    def simple(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The same of single inputs and of products of two, drawn with repeats."""
        odds = 0.15 ** np.abs(self._exponents).sum(axis=1) * np.where(self._exponents.max(axis=1) > 0, 1, 0.3)
        chosen = self._random.choice(len(odds), count, p=odds / odds.sum())
        return self._exponents[chosen], self._values[chosen]

    def values(self, exponents: np.ndarray) -> np.ndarray:
        rows, centre = self._fitter.rows, self._fitter.inputs.centre
        values = np.exp(exponents[:, : self._positives] @ (rows.logs + centre[:, None]))
        for column, powers in zip(rows.columns, exponents.T[self._positives :], strict=True):
            values[powers >= 1] *= column
            values[powers == 2] *= column
        return values

    def term(self, coefficient: float, exponents: np.ndarray) -> Term:
        own, whole = exponents[: self._positives], exponents[self._positives :].astype(int)
        factors = [Factor("column", [], column) for column in np.arange(len(whole)).repeat(whole).tolist()]
        return monomial(coefficient * np.exp(own @ self._fitter.inputs.centre), own, *factors)

    def plain_wave(self, fit: Linearisation, envelope: np.ndarray, *, as_factor: bool = False) -> Wave:
        """The sine or cosine of an angle, or of twice or half of it, that best explains the residuals."""
        angles = self._angles[3]
        chosen = self._random.permutation(min(len(angles), self._random.choice([20, 100, 500])))[:100]
        rate = self._random.choice([1, 1, 1, 2, 0.5])
        values = np.concatenate([np.sin(rate * angles[chosen]), np.cos(rate * angles[chosen])], dtype=float)
        best = fit.score((np.log(np.abs(values)) if as_factor else values) * envelope)[1].argmax()
        op = "sin" if best < len(chosen) else "cos"
        return Wave(Factor(op, self._angle_terms(chosen[best % len(chosen)], rate)), values[best])

    def scanned_wave(self, fit: Linearisation, envelope: np.ndarray) -> Wave:
        """The same with any frequency and phase, from a periodogram."""
        angles, steps = self._angles[3], int(self._random.choice([16, 16, 32, 200]))
        reach = (_WAVES // steps) * int(self._random.choice([1, 3, 10]) if steps < 200 else 1)
        chosen = self._random.permutation(min(reach, len(angles)))[: _WAVES // steps]
        grid = _FREQUENCY_STEP * (np.arange(steps) + self._random.uniform(0.5, 1))
        rates = grid / angles[chosen].std(axis=1, keepdims=True)
        turns = (rates.astype(np.float32)[:, :, None] * angles[chosen, None]).reshape(-1, angles.shape[1])
        pull = fit.residuals * envelope
        pull = (pull / np.abs(pull).max()).astype(np.float32)
        spectrum = np.cos(turns) @ pull + 1j * (np.sin(turns) @ pull)
        peaks = np.argsort(-np.abs(spectrum))[:40]
        values = np.cos(turns[peaks] - np.angle(spectrum[peaks])[:, None]).astype(float)
        best = fit.score(values * envelope)[1].argmax()
        terms = self._angle_terms(chosen[peaks[best] // steps], rates.flat[peaks[best]])
        phase = constant(2 * np.pi - np.angle(spectrum[peaks[best]]), self._positives, is_free=True)
        return Wave(Factor("cos", [*terms, phase]), values[best])

    def _angle_terms(self, angle: int, rate: float) -> list[Term]:
        first, second, signs, _ = self._angles
        terms = [self.term(rate, first[angle])]
        return [*terms, self.term(rate * signs[angle], second[angle])] if signs[angle] else terms

    def _draw_angles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Products, and sums and differences of two, the simplest first: their two parts, sign and values."""
        random, width = self._random, self._exponents.shape[1]
        products = self._drawn(1000, degrees=(0.2, 0.3, 0.4, 0.1), squares=0.0)
        units = np.eye(width + 1, width)  # the last row is the factor 1
        left, right, *scales = random.integers([[width], [width], [width + 1], [width + 1]], size=(4, 1000))
        scales[1] = np.where(random.random(1000) < 0.6, scales[0], scales[1])
        pairs = np.column_stack([units[left] + units[scales[0]], units[right] + units[scales[1]]])
        pairs = np.column_stack([pairs, random.choice([-1, -1, 1], 1000)])[left < right]
        table = np.unique(np.concatenate([np.pad(products, ((0, 0), (0, width + 1))), pairs]), axis=0)
        first, second, signs = table[:, :width], table[:, width:-1], table[:, -1]
        length = np.abs(first).sum(axis=1) + (np.abs(second - first) * (second > first)).sum(axis=1)
        order = np.argsort(length + 0.3 * (first < 0).sum(axis=1) + random.random(len(table)))
        values = self.values(first) + signs[:, None] * self.values(second)
        return first[order], second[order], signs[order], values[order].astype(np.float32)

    def _drawn(self, count: int, degrees: tuple[float, ...], squares: float) -> np.ndarray:
        """Distinct rows of exponents. `degrees` are the chances of one input, of two, and so on."""
        random, width = self._random, self._positives + len(self._fitter.rows.columns)
        is_read = random.random((count, width)).argsort(axis=1) <= random.choice(
            len(degrees), (count, 1), p=degrees
        )
        exponents = is_read * np.where(random.random((count, width)) < squares, 2.0, 1.0)
        exponents[:, : self._positives] *= random.choice([-1, 1], (count, self._positives))
        return random.permutation(np.unique(exponents + 0.0, axis=0))
