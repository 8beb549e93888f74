"""Points around one row, tried on the model itself. A point is an array of its encoded inputs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from xaikit.whitebox.expression.tree import Expression
from xaikit.whitebox.reasoning.domains import Domain
from xaikit.whitebox.reasoning.solving.solver import Budget
from xaikit.whitebox.reasoning.system import Points, System

MOST_CELLS = 150_000
"""Trying every point is quicker than z3, up to this many points times inputs."""
_TRIES = 256
_BATCH = 32
_ROUNDING_PRICE = 1.01
"""A rounder number may lie this much further away."""
_WORK_PER_RUN = 300
_SHARES = np.concatenate([np.geomspace(1e-6, 1, 200), 1 + np.geomspace(1e-12, 1e-3, 4)])
"""Of the way to a point, and past it: a solver's point on the border may fall short in floating point."""
_WITHIN_RANGE = np.linspace(-1, 1, _TRIES) * np.abs(np.linspace(-1, 1, _TRIES))
_WITHOUT_RANGE = np.outer([-1, 1], np.geomspace(1e-3, 1e3, _TRIES // 2)).ravel()


class Neighbourhood:
    def __init__(self, system: System, row: Mapping[str, float], goal: Expression, budget: Budget) -> None:
        self.system = system
        self.goal = goal
        self.names = tuple(system.inputs)
        self.origin = np.array([row[name] for name in self.names], dtype=float)
        domains = list(system.inputs.values())
        self.is_level = np.array([bool(domain.levels) for domain in domains], dtype=bool)
        self.start = np.array([_start(d, row[n], system.fills.get(n)) for n, d in system.inputs.items()])
        """Where a change starts from: the row, with a number in place of a gap."""
        self.scale = np.array([_scale(d, at) for d, at in zip(domains, self.start, strict=True)])
        self.costs_one = self.is_level | np.isnan(self.origin)
        """Changing a category, or filling a gap, counts as much as crossing a whole range."""
        self._whole = np.array([domain.whole for domain in domains], dtype=bool)
        self._bounds = np.array([domain.low for domain in domains]), np.array([d.high for d in domains])
        self._budget = budget
        random = np.random.default_rng(0)
        self._draws = [_draws(d, at, random) for d, at in zip(domains, self.start, strict=True)]

    def run(self, points: np.ndarray) -> Points:
        self._budget.charge(_WORK_PER_RUN + len(points) // 8)
        return self.system.run(dict(zip(self.names, points.T, strict=True)), len(points))

    def reaches(self, points: np.ndarray) -> np.ndarray:
        return self.run(points).of(self.goal) != 0

    def distance(self, points: np.ndarray) -> np.ndarray:
        """The sum of the changes, each as a share of its input's range."""
        moved = (points != self.origin) & ~np.isnan(points)
        along = np.where(self.is_level, 0, np.abs(points - self.start) / self.scale)
        return np.where(moved, self.costs_one + along, 0).sum(axis=-1)

    def least_distance(self, free: tuple[str, ...]) -> float:
        """No point that changes all these inputs is nearer."""
        least = self.costs_one + (self._whole & ~self.costs_one) / self.scale
        return float(sum(least[self.names.index(name)] for name in free))

    def tried(self, subsets: Sequence[tuple[str, ...]]) -> np.ndarray:
        """Those of many points that reach the goal. Each changes the inputs of one subset."""
        points = np.tile(self.origin, (len(subsets), _TRIES, 1))
        for block, free in zip(points, subsets, strict=True):
            for column in map(self.names.index, free):
                block[:, column] = self._draws[column]
        points = points.reshape(len(subsets) * _TRIES, len(self.names))
        return points[self.reaches(points)]

    def all_reaching(self, free: tuple[str, ...], *, gaps: bool) -> np.ndarray | None:
        """Every point that changes only `free` and reaches the goal; None if there are too many to try."""
        domains = [self.system.inputs[name] for name in free]
        if math.prod(domain.size + domain.gaps for domain in domains) * len(self.names) > MOST_CELLS:
            return None
        axes = [
            np.append(np.arange(d.size) + (0 if d.levels else d.low), [np.nan] * (gaps and d.gaps))
            for d in domains
        ]
        points = np.tile(self.origin, (math.prod(map(len, axes)), 1))
        for name, values in zip(free, np.meshgrid(*axes, copy=False), strict=True):
            points[:, self.names.index(name)] = values.ravel()
        return points[self.reaches(points)]

    def nearest(self, subsets: Sequence[tuple[str, ...]]) -> np.ndarray | None:
        """The best point that trying finds."""
        batches = (self.tried(subsets[at : at + _BATCH]) for at in range(0, len(subsets), _BATCH))
        best = [points[self.distance(points).argmin()] for points in batches if len(points)]
        return self.polished(min(best, key=lambda point: float(self.distance(point)))) if best else None

    def polished(self, point: np.ndarray) -> np.ndarray | None:
        """The point, drawn towards the row and rounded as far as the goal allows. None if it misses."""
        if np.isinf(point).any():
            return None
        moving = (point != self.origin) & ~self.is_level & ~np.isnan(point)
        if moving.any():
            point = self._drawn_in(point, moving)
        rounded = self._valid(_roundings(point, np.where(moving, point - self.start, 0)), moving)
        fits = self.reaches(rounded) & (self.distance(rounded) <= _ROUNDING_PRICE * self.distance(point))
        return rounded[fits.argmax()] if fits.any() else None

    def _drawn_in(self, point: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """The first point that reaches the goal on the way to this one: a coarse look, then a fine one."""
        nearest, shares, way = point, _SHARES, np.where(moving, point - self.start, 0)
        for _ in range(2):
            line = self._valid(point + (shares[:, None] - 1) * way, moving)
            if (reached := self.reaches(line)).any():
                first = int(reached.argmax())
                nearest, shares = (
                    line[first],
                    np.linspace(shares[first - 1] if first else 0, shares[first], 200),
                )
        return nearest

    def _valid(self, points: np.ndarray, moving: np.ndarray) -> np.ndarray:
        inside = np.clip(np.where(self._whole, np.round(points), points), *self._bounds)
        return np.where(moving, inside, points)


def _roundings(point: np.ndarray, way: np.ndarray) -> np.ndarray:
    """The point with ever more digits in the inputs that move, rounded to the nearest and onwards."""
    rounded = np.tile(point, (25, 1))
    for column in np.flatnonzero(way):
        value, first = float(point[column]), -math.floor(math.log10(abs(way[column]))) - 1
        for index, digits in enumerate(range(first, first + 12)):
            onwards = value + math.copysign(0.5 * 10.0**-digits, way[column])
            rounded[2 * index : 2 * index + 2, column] = round(value, digits), round(onwards, digits)
    return rounded


def _start(domain: Domain, value: float, fill: float | None) -> float:
    if not math.isnan(value):
        return value
    return min(max(fill or 0.0, domain.low), domain.high)


def _scale(domain: Domain, start: float) -> float:
    """An input without a range is measured against its own value."""
    width = domain.high - domain.low
    return (width if math.isfinite(width) else abs(start)) or 1.0


def _draws(domain: Domain, start: float, random: np.random.Generator) -> np.ndarray:
    """Values at every distance from the start, the ends of the range among them."""
    if domain.levels:
        return random.permutation(np.arange(_TRIES) % len(domain.levels))
    offsets = _WITHIN_RANGE if math.isfinite(domain.high - domain.low) else _WITHOUT_RANGE
    values = start + _scale(domain, start) * random.permutation(offsets)
    return np.clip(np.round(values) if domain.whole else values, domain.low, domain.high)
