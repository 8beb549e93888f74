"""How kernels are compiled.

Kernels allocate nothing, so Numba's reference counting is off, which saves compile and run time.
They may reorder sums, which lets loops use SIMD, but NaN and infinity keep their meaning.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core import event
from numba.extending import register_jitable

from xaikit.core.jit import njit
from xaikit.core.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def kernel(function: Function) -> Function:
    """Called only from other kernels."""
    return register_jitable(**_OPTIONS)(function)


def entry(function: Function) -> Function:
    """Called from Python, without the GIL, and cached on disk with all that it calls."""
    # Numba checks only the entry's own file for changes, so the cache's name must cover the others.
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:8]
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


class _Announcer(event.Listener):
    STAGE = "Compiling the search (first run only)"
    EXPECTED = 40  # functions, roughly

    def __init__(self, progress: Progress) -> None:
        self.progress, self.compiled = progress, 0

    def on_start(self, _: event.Event) -> None:
        self.progress(self.STAGE, min(self.compiled / self.EXPECTED, 0.95))

    def on_end(self, _: event.Event) -> None:
        self.compiled += 1


@contextmanager
def announcing_compilation(progress: Progress) -> Iterator[None]:
    """Report progress if, and only if, Numba compiles inside the block."""
    announcer = _Announcer(progress)
    with event.install_listener("numba:compile", announcer):
        yield
    if announcer.compiled:
        progress(announcer.STAGE, 1.0)
