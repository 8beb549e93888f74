"""Planted laws and rules, the tables drawn from them, and what counts as recovering one.

The search was tuned on `TUNING`. `FRESH` was written afterwards, and the search was not changed to suit it,
except that its two rules for stopping early were checked against both.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import Apply, Expression, Number, is_condition, names, walk
from xaikit.whitebox.fitting.calibration import numbers, with_numbers
from xaikit.whitebox.parts import first_holding

ROWS = 500
IRRELEVANT = 4


@dataclass(frozen=True)
class Law:
    """A formula, or conditions between semicolons: the first that holds gives the class."""

    text: str
    usual: tuple[float, float] = (1, 5)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def parts(self) -> tuple[Expression, ...]:
        return tuple(map(parse, self.text.split(";")))

    @property
    def is_rule(self) -> bool:
        return is_condition(self.parts[0])

    @property
    def inputs(self) -> set[str]:
        return {name for part in self.parts for name in names(part)}

    def truth(self, X: pd.DataFrame) -> np.ndarray:
        columns = Columns(X, {})
        return first_holding(self.parts, columns) if self.is_rule else columns.of(self.parts[0])

    def table(self, seed: int, rows: int = ROWS, widen: float = 1.0) -> pd.DataFrame:
        random = np.random.default_rng([seed, *self.text.encode()])
        columns = random.permutation([*sorted(self.inputs), *(f"junk{i}" for i in range(IRRELEVANT))])
        bounds = {str(name): self.ranges.get(name, self.usual) for name in columns}
        return pd.DataFrame(
            {
                name: random.uniform(low / widen if low > 0 else low * widen, high * widen, rows)
                for name, (low, high) in bounds.items()
            }
        )

    def draw(self, seed: int, noise: float) -> tuple[pd.DataFrame, np.ndarray]:
        """Noise is Gaussian, as a share of the target's spread, or the share of labels made wrong."""
        X, random = self.table(seed), np.random.default_rng(seed)
        y = self.truth(X)
        if not self.is_rule:
            return X, y + noise * y.std() * random.standard_normal(len(y))
        wrong = (y + random.integers(1, len(self.parts) + 1, len(y))) % (len(self.parts) + 1)
        return X, np.where(random.random(len(y)) < noise, wrong, y)


def recovers_formula(law: Law, found: Expression) -> bool:
    """With its constants refitted to noiseless rows, it is the law to 1e-5 on a range 1.5 times as wide.

    This forgives a needless term, whose weight the refit makes 0.
    """
    near, far = law.table(1000, 200), law.table(1001, 1000, widen=1.5)
    far = far[np.isfinite(law.truth(far))]

    def residuals(values: np.ndarray, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        fit = Columns(X, {}).of(with_numbers(found, values))
        return np.clip(np.nan_to_num((fit - y) / (np.abs(y) + np.median(np.abs(y))), nan=10), -1e6, 1e6)

    def holds(values: np.ndarray) -> bool:
        return bool(np.quantile(np.abs(residuals(values, far, law.truth(far))), 0.98) < 1e-5)

    found = with_numbers(found, values := np.array(numbers(found)))  # no number node is now shared
    if holds(values) or not len(values):
        return holds(values)
    powers = [node.args[1] for node in walk(found) if isinstance(node, Apply) and node.op == "^"]
    whole = [id(power) for power in powers if isinstance(power, Number) and float(power.value).is_integer()]
    free = np.array([id(node) not in whole for node in walk(found) if isinstance(node, Number)])

    def filled(fitted: np.ndarray) -> np.ndarray:
        result = values.copy()
        result[free] = fitted
        return result

    y = law.truth(near)
    tight = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14, "max_nfev": 40, "x_scale": "jac", "method": "lm"}
    return free.any() and holds(
        filled(least_squares(lambda v: residuals(filled(v), near, y), values[free], **tight).x)
    )


def recovers_rule(law: Law, predict, inputs: set[str]) -> bool:
    """It reads the rule's inputs and no others, and agrees with it on 98% of fresh rows."""
    X = law.table(1001, 10_000)
    return inputs == law.inputs and bool(np.mean(predict(X) == law.truth(X)) >= 0.98)


SIGNED = (-3, 3)

TUNING = (
    Law("a*b*c"),
    Law("6.674*m*n/r^2"),
    Law("a*b + c*d + e*f"),
    Law("0.5*m*v^2 + 9.81*m*h"),
    Law("a*b/(a + b)"),
    Law("a*b/(c + d) + e"),
    Law("v*s/(2.5 + s)"),
    Law("(a + b)/(c + d)"),
    Law("1/(1/a + 1/b + 1/c)"),
    Law("a/(1 + b/(1 + c))"),
    Law("(u + v)/(1 + u*v/c^2)"),
    Law("(m*x + n*z)/(m + n)"),
    Law("2*pi*sqrt(l/g)"),
    Law("sqrt(a^2 + b^2 + c^2)", SIGNED),
    Law("sqrt((a - b)^2 + (c - d)^2)"),
    Law("m/sqrt(1 - v^2/c^2)", ranges={"v": (1, 3), "c": (3.5, 8)}),
    Law("0.7*a^1.5*b^0.3/c"),
    Law("a*exp(-0.3*k*t)", (0.5, 3)),
    Law("a*(1 - exp(-t/r))"),
    Law("exp(-(x - m)^2/(2*s^2))/s", (1, 3)),
    Law("1/(1 + exp(b - 2*a))", SIGNED),
    Law("n*t*log(b/a)"),
    Law("q*(e + b*v*sin(t))"),
    Law("a*sin(2*x) + b", SIGNED),
    Law("b^2 - 4*a*c", SIGNED),
    Law("a*b/(c^2 + d^2 + 1)", SIGNED),
    Law("w/h^2 < 18.5; w/h^2 < 25; w/h^2 < 30", ranges={"w": (45, 120), "h": (1.5, 2)}),
    Law("a^2 + b^2 < 5", SIGNED),
    Law("a*b/c > 2 and a*b/c < 5"),
    Law("a*b > c*d", SIGNED),
    Law("2*a + 3*b > c*d + 6"),
    Law("a > 2 and b < 3.5"),
    Law("(a > 3 and b > 2) or c < 1.5"),
    Law("(a > 3 and b > 3) or (c < 2.5 and d < 3)"),
    Law("a*b > 8 and c/d < 1.5"),
    Law("a > 4; b + c < 6 and d > 2"),
)

FRESH = (
    Law("r*g*h + 0.5*r*v^2 + p"),
    Law("pi*p*r^4/(8*e*l)", (1, 3)),
    Law("5.67*e*a*(t^4 - s^4)", (1, 3)),
    Law("a*b*c - d*e"),
    Law("2*(a*b + b*c + a*c)"),
    Law("(a - b)*(c - d)", SIGNED),
    Law("v*r/(r + s)"),
    Law("f*(v + o)/(v - s)", ranges={"v": (8, 15)}),
    Law("r*t/(v - b) - a/v^2", ranges={"v": (2, 6), "b": (0.2, 1)}),
    Law("a + b/(c + 1/d)"),
    Law("(a - b)/(1/h + l/k)"),
    Law("v*s/(k*(1 + i/2) + s)"),
    Law("x^2/(k^2 + x^2)"),
    Law("(a*d - b*c)/(a + d)"),
    Law("sqrt(2*g*h + u^2)"),
    Law("1/(2*pi*sqrt(l*c))"),
    Law("v/sqrt(r^2 + (x - z)^2)"),
    Law("sqrt(a*b/(c + d))"),
    Law("0.007184*w^0.425*h^0.725", ranges={"w": (40, 120), "h": (140, 200)}),
    Law("e + (s - e)*exp(-k*t)", (0.2, 2), {"s": (50, 90), "e": (10, 30)}),
    Law("a*exp(-2.5*e/t)"),
    Law("k/(1 + exp(-r*t))", (0.5, 3), {"t": SIGNED}),
    Law("v*log(1 + f/m)"),
    Law("v^2*sin(2*t)/g", ranges={"t": (0.1, 1.5)}),
    Law("a*exp(-t)*cos(w*t)", (0.2, 2)),
    Law("a^2*b - 3*c/d + 2", SIGNED, {"d": (1, 5)}),
    Law("r*v*l/m < 6; r*v*l/m < 14"),
    Law("a/(b + c) < 0.4; a/(b + c) < 0.7"),
    Law("(a - b)^2 + (c - d)^2 < 4"),
    Law("a^2 > 3*b*c + d", ranges={"a": (1, 9)}),
    Law("abs(a - b) < 0.8"),
    Law("a*exp(-b) > 0.3*c", (0.5, 3)),
    Law("a > 2 and b > 2 and c < 4"),
    Law("(a < 2 or b > 4) and c + d > 5"),
    Law("a/b > 1.5 or (c > 3.5 and d < 2.5)"),
    Law("a*b < 4; c > 3.5; d < 2"),
)
