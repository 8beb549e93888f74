"""Numba's `njit`, for kernels whose disk cache must work in a read-only install too."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from xaikit.core.files import temporary_cache_folder


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba caches beside the source or in the home folder, and raises where it can do neither."""

    def decorate(function: Callable[..., Any]) -> Any:
        with suppress(RuntimeError):
            return numba.njit(**options)(function)
        # Numba reads the setting only as it decorates, so the user's own functions are not affected.
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, str(temporary_cache_folder() / "numba")
        try:
            return numba.njit(**options)(function)
        finally:
            config.CACHE_DIR = usual

    return decorate
