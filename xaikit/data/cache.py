"""Where downloads and other things that can be made again are kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from xaikit.core.errors import XaikitError


def cache_folder() -> Path:
    return Path(os.environ.get("XAIKIT_CACHE") or user_cache_path("xaikit")).expanduser()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Create a cache folder and hold it, so that two runs never fill it at once."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield folder
    except OSError as error:
        raise XaikitError(f"cannot write to {folder}: {error.strerror}; XAIKIT_CACHE moves it") from error
