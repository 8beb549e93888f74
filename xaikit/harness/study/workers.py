"""Where a study's shares run: here, in joblib's processes, or on a Dask cluster."""

import os
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from xaikit import __version__
from xaikit.errors import XaikitError, describe
from xaikit.harness.study.runs import Run, Share
from xaikit.progress import Progress
from xaikit.threads import cores

START_SECONDS = 2.0
"""About what a new process needs for its imports."""
CONNECT_SECONDS = 10
_DIED = "a worker died, most likely for lack of memory; try fewer jobs or fewer rows"


def on_this_machine(shares: Sequence[Share], jobs: int | None, progress: Progress) -> Iterator[list[Run]]:
    """Starts in this process, and hands the rest to others once that would be quicker."""
    began = time.perf_counter()
    for done, share in enumerate(shares, 1):
        yield share.run(jobs, progress)
        rest, spent = shares[done:], time.perf_counter() - began
        workers = min(jobs or cores(), len(rest))
        saving = spent / done * len(rest) * (1 - 1 / max(workers, 1))
        # The first share also loads the kernels, so a short start says little about the rest.
        if spent > START_SECONDS and saving > 2 * START_SECONDS and _can_travel(share):
            yield from _in_processes(rest, workers)
            return


def on_cluster(shares: Sequence[Share], scheduler: Any) -> Iterator[list[Run]]:
    """`scheduler` is an address or a client. Dask itself runs again what a lost worker held."""
    if find_spec("distributed") is None:
        raise XaikitError('a scheduler needs Dask; in xaikit\'s source folder, run: pip install ".[dask]"')
    from distributed import Client, KilledWorker, as_completed

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, Client):
            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise XaikitError(f"no Dask scheduler answers at {scheduler}: {describe(error)}") from error
        # Not through joblib's backend, which scatters arguments: those are lost with their worker.
        futures = client.map(_run_remotely, shares, version=__version__, pure=False)
        stack.callback(client.cancel, futures)
        try:
            yield from (future.result() for future in as_completed(futures, loop=client.loop))
        except KilledWorker as error:
            raise XaikitError(f"{_DIED}, and check that each has xaikit and its plugins") from error


def _in_processes(shares: Sequence[Share], workers: int) -> Iterator[list[Run]]:
    pool = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from pool(delayed(_run_in)(Path.cwd(), share) for share in shares)
    except BrokenProcessPool as error:
        raise XaikitError(_DIED) from error


def _run_in(folder: Path, share: Share) -> list[Run]:
    # joblib keeps its workers between calls, and options may name files by relative paths.
    os.chdir(folder)
    return share.run()


def _run_remotely(share: Share, version: str) -> list[Run]:
    if version != __version__:
        raise XaikitError(f"a worker has xaikit {__version__}, and this machine {version}; install the same")
    return share.run()


def _can_travel(share: Share) -> bool:
    try:
        pickle.dumps(share.explainers)
    except Exception:  # a user's explainer may fail to pickle in any way
        return False
    return True
