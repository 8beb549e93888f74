"""Where downloads and other things that can be made again are kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from xaikit.core.errors import XaikitError
from xaikit.core.files import check_writable, temporary_cache_folder


def cache_folder() -> Path:
    """$XAIKIT_CACHE, or else the user's cache folder, or without a home one among the temporary files."""
    if chosen := os.environ.get("XAIKIT_CACHE"):
        return Path(chosen).expanduser()
    with suppress(RuntimeError, OSError, XaikitError):
        folder = user_cache_path("xaikit").expanduser()
        if not folder.is_dir():
            check_writable(folder)
        return folder
    return temporary_cache_folder()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Create a cache folder and hold it, so that two runs never fill it at once."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield folder
    except OSError as error:
        raise XaikitError(f"cannot write to {folder}: {error.strerror}; XAIKIT_CACHE moves it") from error
