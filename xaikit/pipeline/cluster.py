"""Connecting to a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from xaikit import __version__
from xaikit.core.errors import XaikitError, describe

CONNECT_SECONDS = 10
WORKER_DIED = "a worker died, most likely for lack of memory; try fewer jobs or fewer rows"


@contextmanager
def dask_client(scheduler: Any) -> Iterator[Any]:
    """`scheduler` is an address or a client. Dask itself runs again what a lost worker held."""
    if find_spec("distributed") is None:
        raise XaikitError('a scheduler needs Dask; in xaikit\'s source folder, run: pip install ".[dask]"')
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, Client):
            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise XaikitError(f"no Dask scheduler answers at {scheduler}: {describe(error)}") from error
        try:
            yield client
        except KilledWorker as error:
            raise XaikitError(f"{WORKER_DIED}, and check that each has xaikit and its plugins") from error


def check_version(version: str) -> None:
    """For a worker, with the version of the machine that sent the work."""
    if version != __version__:
        raise XaikitError(f"a worker has xaikit {__version__}, and this machine {version}; install the same")
