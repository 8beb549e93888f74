"""The folder of finished pieces. Whatever goes wrong with it, the work is simply done again."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import diskcache

from xaikit.core.interface import Remember, afresh
from xaikit.pipeline.cache.entries import pack, unpack
from xaikit.pipeline.cache.keys import Keys

SUBFOLDER = "xaikit-pieces"
MOST_BYTES = 1 << 30
"""Past this, the pieces that were used longest ago make room."""
_PATIENCE = 5  # seconds to wait for another run's lock


class _BytesOnly(diskcache.Disk):
    """Keeps bytes in the database. diskcache's own would unpickle, and delete files that rows name."""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value

    def remove(self, file_path: str) -> None:
        """There are no files."""


@contextmanager
def remembering(folder: str | Path | None) -> Iterator[Remember]:
    """For one run, a way to call a function that keeps its result in `folder`."""
    if folder is None:
        yield afresh
        return
    keys, store = Keys(), _Store(Path(folder, SUBFOLDER).expanduser())

    def remember(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        key = keys.of_call(function, args, kwargs)
        if key is not None and (piece := store.read(key)) is not None:
            return piece
        try:
            piece = function(*args, **kwargs)
        finally:
            if key is None:
                keys.look_again()
        # A file that was edited meanwhile, or an explainer that has changed its own state, moves the key.
        if key is not None and key == keys.of_call(function, args, kwargs):
            store.write(key, piece)
        return piece

    try:
        yield remember
    finally:
        store.close()


class _Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database: diskcache.Cache | None = None

    def read(self, key: str) -> Any:
        with self._forgiving():
            return unpack(key, self._opened().get(key, b""))

    def write(self, key: str, piece: Any) -> None:
        with self._forgiving():
            self._opened().set(key, pack(key, piece))

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
        self._database = None

    def _opened(self) -> diskcache.Cache:
        if self._database is None:
            # Pieces say much about the user's data, so they are for the user alone.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = diskcache.Cache(
                self._folder,
                _PATIENCE,
                _BytesOnly,
                size_limit=MOST_BYTES,
                eviction_policy="least-recently-used",
            )
        return self._database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        with suppress(Exception):
            try:
                yield
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    self.close()
                    shutil.rmtree(self._folder)
