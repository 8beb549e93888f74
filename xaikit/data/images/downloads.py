"""Fetching large archives, with checksums and resume."""

import hashlib
import logging
import shutil
import urllib.request
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path

from xaikit.core.errors import XaikitError, describe
from xaikit.core.progress import Progress, silent
from xaikit.data.cache import filling

BLOCK_BYTES = 1 << 20
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Archive:
    url: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def fetch(archives: Sequence[Archive], folder: Path, progress: Progress = silent) -> None:
    """Download and unpack into `folder` the zip files that are not there yet."""
    with filling(folder):
        missing = [archive for archive in archives if not _receipt(archive, folder).exists()]
        if missing:
            _announce(missing, folder)
        for archive in missing:
            partial = _partial(archive, folder)
            while (have := _length(partial)) < archive.size:
                _continue(archive, partial, progress)
                if _length(partial) <= have:
                    raise XaikitError(f"{archive.url} stopped after {have:,} of {archive.size:,} bytes")
            _verify(archive, partial)
            _unpack(archive, partial, progress)
            _receipt(archive, folder).touch()
            partial.unlink()


def _receipt(archive: Archive, folder: Path) -> Path:
    return folder / f".{archive.name}.unpacked"


def _partial(archive: Archive, folder: Path) -> Path:
    return folder / f"{archive.name}.part"


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _announce(archives: Sequence[Archive], folder: Path) -> None:
    remaining = sum(archive.size - _length(_partial(archive, folder)) for archive in archives)
    # One archive at a time lies beside its unpacked files.
    needed = remaining + max(archive.size for archive in archives)
    if needed > (free := shutil.disk_usage(folder).free):
        raise XaikitError(
            f"the download needs {_readable(needed)} in {folder}, where {_readable(free)} is free;"
            " set XAIKIT_CACHE to another folder, or pass --data-dir"
        )
    logging.getLogger("xaikit").warning(
        f"Downloading {_readable(remaining)} into {folder}. Ctrl-C stops it, and the next run resumes."
        " If you already have the data, pass --data-dir."
    )


def _continue(archive: Archive, partial: Path, progress: Progress) -> None:
    request = urllib.request.Request(archive.url, headers={"Range": f"bytes={_length(partial)}-"})
    try:
        with (
            urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response,
            partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file,
        ):
            while file.tell() <= archive.size and (block := response.read(BLOCK_BYTES)):
                file.write(block)
                progress(f"Downloading {archive.name}", min(file.tell() / archive.size, 1))
    except (OSError, HTTPException) as error:
        raise XaikitError(
            f"cannot download {archive.url} ({describe(error)}); run again to resume, or pass --data-dir"
        ) from error


def _verify(archive: Archive, partial: Path) -> None:
    with partial.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if checksum != archive.sha256:
        partial.unlink()
        raise XaikitError(f"{archive.url} arrived with the wrong checksum and was deleted; run again")


def _unpack(archive: Archive, partial: Path, progress: Progress) -> None:
    with zipfile.ZipFile(partial) as zipped:
        members = zipped.infolist()
        for done, member in enumerate(members, start=1):
            zipped.extract(member, partial.parent)
            progress(f"Unpacking {archive.name}", done / len(members))
