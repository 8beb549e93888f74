"""Checks of the arguments that the public functions take."""

from typing import Any

import numpy as np

from xaikit.core.errors import XaikitError

LARGEST_SEED = 2**32 - 1


def check_numbers(seed: int, **counts: Any) -> None:
    if not (isinstance(seed, int | np.integer) and 0 <= seed <= LARGEST_SEED):
        raise XaikitError(f"seed must be a whole number from 0 to {LARGEST_SEED}, not {seed!r}")
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
            raise XaikitError(f"{name} must be a whole number of at least 1, not {count!r}")


def names_in(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) or not np.iterable(names) else list(names)
