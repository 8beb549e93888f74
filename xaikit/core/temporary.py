"""A place for caches on a machine with no home folder."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from xaikit.core.errors import XaikitError


@cache
def temporary_cache_folder() -> Path:
    """A folder that only this user can write to, since Numba runs the code that it finds there."""
    with suppress(OSError, AttributeError):  # Windows has no getuid
        folder = Path(tempfile.gettempdir(), f"xaikit-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return folder
    try:
        folder = Path(tempfile.mkdtemp(prefix="xaikit-"))
    except OSError as error:
        raise XaikitError("no folder can be written to; name one in TMPDIR") from error
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
