"""Reading typed files, and writing files so that a crash never leaves half of one."""

import atexit
import csv
import io
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaikit.core.errors import XaikitError

if TYPE_CHECKING:
    import pandas as pd

_SPREADSHEET_FORMULA = r"^(?=\s*[=@][\s\S]|\s*[+-](?![\d.]*$))"  # a lone sign and a number are no formulas


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, whose content becomes that of `path` once the block succeeds."""
    with replacing_all([path]) as (scratch,):
        yield scratch


@contextmanager
def replacing_all(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a scratch path for each of `paths`. Once the block succeeds they all change, or none does.

    A file that exists keeps its permissions, and a link is written through.
    """
    with ExitStack() as cleanup:
        scratches = [_scratch_for(path, cleanup) for path in paths]
        with _naming(paths[0]):
            yield scratches
        with ExitStack() as undo:
            for path, scratch in zip(paths, scratches, strict=True):
                with _naming(path):
                    if not path.exists():
                        undo.callback(path.resolve().unlink, missing_ok=True)
                    elif path.is_file() and (len(paths) > 1 or path.stat().st_nlink > 1):
                        backup = shutil.copyfile(path, _scratch_for(path, cleanup))
                        undo.callback(_restore, backup, path)
                    _put(scratch, path)
            undo.pop_all()


def check_writable(path: Path) -> None:
    """Raise now the error that writing the file `path` would raise later. Nothing is left behind."""
    with _naming(path):
        if path.is_dir():
            raise XaikitError(f"cannot write {path}: it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise XaikitError(f"cannot write {path}: it is read-only")
        if not _is_stream(path):
            nearest = next(folder for folder in path.resolve().parents if folder.exists())
            if not nearest.is_dir():
                raise XaikitError(f"cannot write {path}: {nearest} is a file, not a folder")
            tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        # Unlike Path.exists, this raises for a loop of links and for a name that is too long.
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise XaikitError(f"cannot write {path}: {error.strerror or error}") from error


def _is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe, such as /dev/stdout, which must not be replaced."""
    return path.exists() and not path.is_file()


def _scratch_for(path: Path, cleanup: ExitStack) -> Path:
    """An empty file beside the real `path`, private until it takes that file's permissions."""
    check_writable(path)
    with _naming(path):
        folder = Path(tempfile.gettempdir()) if _is_stream(path) else path.resolve().parent
        folder.mkdir(parents=True, exist_ok=True)
        scratch = folder / f".{uuid.uuid4().hex}{path.suffix}"
        cleanup.callback(scratch.unlink, missing_ok=True)
        scratch.touch(0o600 if path.exists() else 0o666)
    return scratch


def _put(scratch: Path, path: Path) -> None:
    if _is_stream(path) or (path.exists() and path.stat().st_nlink > 1):
        # Renaming would part a hard link from its other names.
        path.write_bytes(scratch.read_bytes())
        return
    if path.exists():
        old = path.stat()
        for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
            with suppress(OSError):  # only an administrator may give a file away
                os.chown(scratch, *owner)
        shutil.copystat(path, scratch)
        os.utime(scratch)
    scratch.replace(path.resolve())


def _restore(backup: Path, path: Path) -> None:
    with _naming(path):
        if backup.read_bytes() != path.read_bytes():
            _put(backup, path)


def read_text(path: Path, most_characters: int) -> str:
    """A file that someone has typed."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most_characters + 1)
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise XaikitError(f"cannot read {path}: save it as UTF-8") from error
    if len(text) > most_characters:
        raise XaikitError(f"{path} is too long: the limit is {most_characters:,} characters")
    return text


def write_text(path: Path, text: str) -> None:
    write_texts({path: text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write all of the files, or none."""
    with replacing_all(list(texts)) as scratches:
        for (path, text), scratch in zip(texts.items(), scratches, strict=True):
            with _naming(path):
                scratch.write_text(text, encoding="utf-8")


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


def as_csv(frame: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    csv.writer(header := io.StringIO(), lineterminator="\n").writerow(
        re.sub(_SPREADSHEET_FORMULA, "'", str(name)) for name in frame.columns
    )
    if not _holds_only_fractions(frame):
        safe = without_formulas(frame)
        return header.getvalue() + safe.to_csv(index=False, header=False, lineterminator="\n")
    import pyarrow.csv

    numbers = pyarrow.table(list(frame.to_numpy().T), names=list(map(str, frame.columns)))
    pyarrow.csv.write_csv(numbers, body := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
    return header.getvalue() + body.getvalue().decode()


def without_formulas(cells: Any) -> Any:
    """A DataFrame or a Series, with an apostrophe before any text that a spreadsheet would run."""
    return cells.replace(_SPREADSHEET_FORMULA, "'", regex=True)


def _holds_only_fractions(frame: "pd.DataFrame") -> bool:
    """Arrow spells those ten times as fast, but quotes all text, and makes 2.0 an integer."""
    if any(dtype != "float64" for dtype in frame.dtypes):
        return False
    numbers = frame.to_numpy()
    return bool((numbers == numbers).all() and (numbers != numbers.round()).any(axis=0).all())
