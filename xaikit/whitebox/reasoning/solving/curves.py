"""exp, log, sin, cos and tanh, which z3 does not know: true facts about them, added where they are needed.

This is incremental linearisation (Cimatti et al. 2018). Every fact holds for the real function, so
"impossible" is a proof; a solution counts only once it lies on each curve.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import z3

_ROUNDING = 1e-13
_CLOSE = 1e-9
_SPANS = {"exp": (-300.0, 300.0), "log": (1e-100, 1e100), "tanh": (-300.0, 300.0)}
_INVERSES = {"exp": math.log, "log": math.exp, "tanh": math.atanh, "sin": math.asin, "cos": math.acos}


def exact(number: float, context: z3.Context) -> z3.ArithRef:
    """The decimal that the float prints as, so that 0.1 + 0.2 is 0.3."""
    return z3.RealVal(str(Fraction(repr(float(number)))), context)


def value_in(solution: z3.ModelRef, term: z3.ExprRef) -> float:
    value = solution.eval(term, model_completion=True)
    if isinstance(value, z3.BoolRef):
        return float(z3.is_true(value))
    return float(value.as_decimal(40).rstrip("?"))


@dataclass(frozen=True, eq=False)
class Curve:
    """`y` stands for `function(x)`."""

    function: str
    x: z3.ArithRef
    y: z3.ArithRef

    def outline(self) -> list[z3.BoolRef]:
        x, y = self.x, self.y
        match self.function:
            case "exp":
                return [y > 0, y >= 1 + x, (x < 0) == (y < 1), (x == 0) == (y == 1)]
            case "log":
                return [z3.Implies(x > 0, z3.And(y <= x - 1, (x < 1) == (y < 0), (x == 1) == (y == 0)))]
            case "tanh":
                return [y > -1, y < 1, (x < 0) == (y < 0), (x == 0) == (y == 0)]
        return [y >= -1, y <= 1, z3.Implies(x == 0, y == int(self.function == "cos"))]

    def corrections(self, solution: z3.ModelRef) -> list[float] | None:
        """None if the solution lies on the curve; else where it would: at its own x, and at its own y."""
        x, y = value_in(solution, self.x), value_in(solution, self.y)
        if self.function == "log" and x <= 0:
            return None
        true = self._at(x if self.function != "tanh" else min(max(x, -300), 300))
        if true is not None and math.isclose(y, true, rel_tol=_CLOSE, abs_tol=_ROUNDING):
            return None
        return [at for at in (x, self._inverse(y, x)) if at is not None and self._at(at) is not None]

    def facts_near(self, at: float) -> list[z3.BoolRef]:
        """Close to `at` the curve keeps near its tangent; further off, it is monotonic or not steep."""
        height, (slope, step, curvature) = self._at(at), self._shape(at)
        assert height is not None
        # An error in the last digit of x moves the curve too.
        slack = _ROUNDING * (abs(height) + abs(at * slope))
        context, is_wave = self.x.ctx, self.function in ("sin", "cos")
        away, rise = self.x - exact(at, context), self.y - exact(height, context)
        reach = z3.Abs(away)
        above_tangent = rise - exact(slope, context) * away
        rounding = exact(slack, context) + exact(_ROUNDING * abs(slope), context) * reach
        facts = []
        for within in (step / 50, step):
            bend = curvature * within / 2
            near = z3.Abs(above_tangent) <= rounding + exact(bend, context) * reach
            facts.append(z3.Implies(reach <= exact(within, context), near))
            if not is_wave:
                least = exact(max(slope - bend, 0) * within / 2 - slack, context)
                facts.append(
                    z3.Implies(reach >= exact(within, context), z3.If(away > 0, rise, -rise) >= least)
                )
        if is_wave:
            facts.append(z3.Abs(rise) <= rounding + reach)
        elif self.function != "tanh":
            facts.append((above_tangent if self.function == "exp" else -above_tangent) >= -rounding)
        return [z3.Implies(self.x > 0, fact) for fact in facts] if self.function == "log" else facts

    def _shape(self, at: float) -> tuple[float, float, float]:
        """The slope, a step, and a bound on the second derivative within that step."""
        match self.function:
            case "exp":
                return math.exp(at), 0.5, 1.65 * math.exp(at)
            case "log":
                return 1 / at, at / 4, 1.78 / at / at
            case "tanh":
                slope = math.cosh(at) ** -2
                return slope, 0.25, min(3.3 * slope, 0.77)
        return math.cos(at) if self.function == "sin" else -math.sin(at), 0.5, 1.0

    def _at(self, x: float) -> float | None:
        """None where floating point is too coarse to state facts."""
        least, most = _SPANS.get(self.function, (-1e9, 1e9))
        return float(getattr(math, self.function)(x)) if least <= x <= most else None

    def _inverse(self, y: float, near: float) -> float | None:
        try:
            x = _INVERSES[self.function](y)
            if self.function not in ("sin", "cos"):
                return x
            mirrored = math.pi - x if self.function == "sin" else -x
            turns = [root + math.tau * round((near - root) / math.tau) for root in (x, mirrored)]
        except (ValueError, OverflowError):
            return None
        return min(turns, key=lambda root: abs(root - near))
