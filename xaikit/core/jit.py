"""Numba's `njit`, for kernels whose disk cache must work in a read-only install too."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from xaikit.core.files import temporary_cache_folder


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba caches beside the source or in the home folder, and raises where it can do neither."""

    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        # For a user whom the system does not know, Numba would make a folder named "~".
        if config.CACHE_DIR or os.path.expanduser("~") != "~":  # noqa: PTH111 (Path's own raises)
            with suppress(RuntimeError):
                return numba.njit(**options)(function)
        # Numba reads the setting only as it decorates, so the user's own functions are not affected.
        usual, config.CACHE_DIR = config.CACHE_DIR, str(temporary_cache_folder() / "numba")
        try:
            return numba.njit(**options)(function)
        finally:
            config.CACHE_DIR = usual

    return decorate
