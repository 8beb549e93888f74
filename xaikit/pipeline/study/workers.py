"""Where a study's shares run: here, in joblib's processes, or on a Dask cluster."""

import pickle
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from queue import SimpleQueue
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from xaikit import __version__
from xaikit.core.errors import XaikitError
from xaikit.core.progress import Progress
from xaikit.core.threads import collect_garbage_seldom, cores
from xaikit.pipeline.cluster import WORKER_DIED, check_version, dask_client
from xaikit.pipeline.study.runs import Figures, Share

START_SECONDS = 2.0
"""About what a new process needs for its imports."""
IDLE_SECONDS = 10
"""After this a process without work ends, so none outlives a killed study for long."""


def on_this_machine(shares: Sequence[Share], jobs: int | None, progress: Progress) -> Iterator[list[Figures]]:
    """Starts in this process, and calls in others if enough is left for them."""
    began = time.perf_counter()
    for done, share in enumerate(shares, 1):
        yield share.run(jobs, progress)
        rest = shares[done:]
        others = min(jobs or cores(), len(rest)) - 1
        seconds_left = (time.perf_counter() - began) / done * len(rest)
        if others > 0 and seconds_left > 2 * START_SECONDS and _can_travel(shares):
            yield from _beside_processes(rest, others, progress)
            return


def on_cluster(shares: Sequence[Share], scheduler: Any) -> Iterator[list[Figures]]:
    with dask_client(scheduler) as client:
        from distributed import as_completed

        # Not through joblib's backend, which scatters arguments: those are lost with their worker.
        futures = client.map(_run_remotely, shares, version=__version__, pure=False)
        try:
            yield from (future.result() for future in as_completed(futures, loop=client.loop))
        finally:
            client.cancel(futures)


def _beside_processes(shares: Sequence[Share], count: int, progress: Progress) -> Iterator[list[Figures]]:
    """This process works on while the others start, which `joblib.Parallel` would not let it."""
    waiting, finished = deque(shares), SimpleQueue[Future]()
    pool = ProcessPoolExecutor(count, timeout=IDLE_SECONDS, initializer=_start_up)

    def hand_over(_: Future) -> None:
        if (share := _next(waiting)) is None:
            return
        try:
            future = pool.submit(share.run)
        except RuntimeError as error:  # the pool is broken, and the loop below must hear of it
            (future := Future()).set_exception(error)
            finished.put(future)
        else:
            future.add_done_callback(finished.put)
            future.add_done_callback(hand_over)

    try:
        for _ in range(count):
            pool.submit(int).add_done_callback(hand_over)  # done once a process is ready
        for _ in shares:
            share = _next(waiting) if finished.empty() else None
            yield finished.get().result() if share is None else share.run(1, progress)
    except BrokenProcessPool as error:
        raise XaikitError(WORKER_DIED) from error
    finally:
        waiting.clear()
        pool.shutdown(kill_workers=True)


def _next(waiting: deque[Share]) -> Share | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _start_up() -> None:
    collect_garbage_seldom()
    import_module("xaikit.models.stock")


def _run_remotely(share: Share, version: str) -> list[Figures]:
    check_version(version)
    return share.run()


def _can_travel(shares: Sequence[Share]) -> bool:
    try:
        pickle.dumps([(share.explainers, share.models) for share in shares])
    except Exception:  # a user's explainer or model may fail to pickle in any way
        return False
    return True
