"""Using the cores well. Compiled kernels release the GIL, so threads suffice for them."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, lru_cache, partial, wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

Piece = TypeVar("Piece")
Done = TypeVar("Done")
Arguments = ParamSpec("Arguments")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def in_threads(work: Callable[[Piece], Done], pieces: Iterable[Piece], jobs: int | None) -> Iterator[Done]:
    """`map`, in order. Callers cut their pieces without regard to `jobs`, so results never depend on it."""
    if (jobs or cores()) == 1:
        yield from map(work, pieces)
        return
    with workers(jobs) as start:
        waiting = deque(start(partial(work, piece)) for piece in pieces)
        while waiting:
            yield waiting.popleft()()


@contextmanager
def workers(jobs: int | None) -> Iterator[Callable[[Callable[[], Any]], Callable[[], Any]]]:
    """Gives a function that starts some work, and returns what to call for its result.

    With one job, the work is done in that call. Work that has not begun when the block ends is dropped.
    """
    if (count := jobs or cores()) == 1:
        yield lambda work: work
        return
    from concurrent.futures import ThreadPoolExecutor  # here, because every command loads this file

    # Otherwise each of the `jobs` threads could start as many again.
    with one_blas_thread() if jobs else nullcontext():
        pool = ThreadPoolExecutor(count)
        try:
            yield lambda work: pool.submit(work).result
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def cores() -> int:
    from joblib import cpu_count  # which heeds a container's limits, but is slow to import

    return cpu_count()


def collect_garbage_seldom() -> None:
    """For a process of xaikit's own. Among its imports, the usual collections take a fifth of a short run."""
    gc.set_threshold(20_000)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small matrix products, where BLAS's own threads spend longer waiting than working."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@contextmanager
def at_most(jobs: Any) -> Iterator[None]:
    """Hold BLAS and OpenMP to `jobs` threads. A lower limit stays, and a bad `jobs` is passed over."""
    with ExitStack() as limits:
        if isinstance(jobs, Integral) and int(jobs) >= 1:
            import scipy.linalg  # noqa: F401 (it has a BLAS of its own, and only a loaded one can be held)

            for pool in _thread_pools(len(sys.modules)).lib_controllers:
                if (usual := pool.num_threads or 0) > int(jobs):
                    pool.set_num_threads(int(jobs))
                    limits.callback(pool.set_num_threads, usual)
        yield


def within_jobs(function: Callable[Arguments, Done]) -> Callable[Arguments, Done]:
    """For a public function: run it `at_most` its keyword `jobs`."""

    @wraps(function)
    def bounded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Done:
        with at_most(kwargs.get("jobs")):
            return function(*args, **kwargs)

    return bounded


def start_libraries_with(jobs: int | None) -> None:
    """For a command, before it loads NumPy. Each library that it loads then starts at most `jobs` threads."""
    if jobs is not None and jobs >= 1 and "numpy" not in sys.modules:
        for name in THREAD_VARIABLES:
            given = os.environ.get(name, "")
            os.environ[name] = str(min(int(given), jobs) if given.isdecimal() and int(given) else jobs)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """The search takes milliseconds, so it is repeated only once more `modules` have been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def slices(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
