"""exp, log and sin of a whole array, in place, to a few units in the last digit.

The C library's versions take one number at a time. These have no calls or branches, so they compile to SIMD.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from xaikit.whitebox.kernels.compiling import kernel

_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Taylor series, the highest power first. That of log is in ((x - 1)/(x + 1))^2, and that of sin in x^2.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_LOG_SERIES = tuple(2 / k for k in range(19, 0, -2))
_SIN_SERIES = tuple((-1) ** (k // 2) / math.factorial(k) for k in range(19, 0, -2))


def _bit_cast(_: Any, value: Any) -> Any:
    """The bits of a float as an integer, or those of an integer as a float."""
    other = types.int64 if value == types.float64 else types.float64
    return other(value), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(other)
    )


_reinterpret: Any = intrinsic(_bit_cast)


@kernel
def exp(x: np.ndarray) -> None:
    for i in range(len(x)):
        value = x[i]
        twos = np.rint((value if abs(value) < 708 else 0.0) / _LOG_2)
        rest, total = value - twos * _LOG_2, 0.0
        for coefficient in _EXP_SERIES:
            total = total * rest + coefficient
        total *= _reinterpret((np.int64(np.int32(twos)) + 1023) << 52)
        x[i] = total if abs(value) < 708 else 0.0 if value < 0 else value * math.inf


@kernel
def log(x: np.ndarray) -> None:
    """NaN for 0 too."""
    for i in range(len(x)):
        value = x[i]
        twos = (_reinterpret(value) - _SQRT_HALF_BITS) >> 52
        rest, total = _reinterpret(_reinterpret(value) - (twos << 52)), 0.0
        ratio = (rest - 1) / (rest + 1)
        for coefficient in _LOG_SERIES:
            total = total * (ratio * ratio) + coefficient
        total = total * ratio + np.int32(twos) * _LOG_2
        x[i] = math.nan if not value > 1e-307 else total if value < math.inf else value


@kernel
def sin(x: np.ndarray, shift: float) -> None:
    """The sine of x + shift. It is NaN beyond 1,000, where it could fit anything by chance."""
    for i in range(len(x)):
        value = x[i] + shift
        half_turns = np.rint(value / math.pi)
        rest, total = value - half_turns * math.pi, 0.0
        for coefficient in _SIN_SERIES:
            total = total * (rest * rest) + coefficient
        total *= rest if half_turns == 2 * np.rint(half_turns / 2) else -rest
        x[i] = total if abs(value) < 1e3 else math.nan
