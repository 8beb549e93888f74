"""Using the cores well. Compiled kernels release the GIL, so threads suffice for them."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Done = TypeVar("Done")


def in_threads(work: Callable[[Piece], Done], pieces: Iterable[Piece], jobs: int | None) -> Iterator[Done]:
    """`map`, in order. Callers cut their pieces without regard to `jobs`, so results never depend on it."""
    workers = jobs or cores()
    if workers == 1:
        yield from map(work, pieces)
        return
    from concurrent.futures import ThreadPoolExecutor  # here, because every command loads this file

    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, pieces)


@cache
def cores() -> int:
    from joblib import cpu_count  # which heeds a container's limits, but is slow to import

    return cpu_count()


def collect_garbage_seldom() -> None:
    """For a process of xaikit's own. Among its imports, the usual collections take a fifth of a short run."""
    gc.set_threshold(20_000)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small matrix products, where BLAS's own threads spend longer waiting than working."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def slices(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
