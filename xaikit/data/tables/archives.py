"""Unpacking a table that is compressed, or that lies in an archive."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables import limits

_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_TABLES = (".csv", ".tsv", ".arff", ".data", ".dat", ".xlsx", ".xls", ".parquet")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The table as a plain file with its own suffix: `path` itself, or a temporary one."""
    with ExitStack() as stack:
        try:
            stream, name = _open(path, stack)
            if stream is not None:
                path = Path(stack.enter_context(TemporaryDirectory()), "table" + PurePosixPath(name).suffix)
                _copy(stream, path)
        except _DAMAGE as error:
            raise XaikitError(f"it is damaged, or not what its suffix says: {error}") from error
        except RuntimeError as error:
            raise XaikitError("it needs a password, or is packed in an unusual way; unpack it") from error
        yield path


def _open(path: Path, stack: ExitStack) -> tuple[IO[bytes] | None, str]:
    """The unpacked bytes, and the name of the file that they are. No bytes if `path` is not packed."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        name = _only_table([member.filename for member in archive.infolist() if not member.is_dir()])
        return stack.enter_context(archive.open(name)), name
    if suffix in _OPENERS:
        return stack.enter_context(_OPENERS[suffix](path)), path.stem
    return None, path.name


def _only_table(names: Sequence[str]) -> str:
    # macOS adds a hidden file for each real one.
    files = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    tables = [name for name in files if name.lower().endswith(_TABLES)] or files
    if len(tables) != 1:
        raise XaikitError(f"it holds {listed(tables)}; unpack the one to read" if tables else "it is empty")
    return tables[0]


def _copy(stream: IO[bytes], path: Path) -> None:
    if path.suffix.lower() in (*_OPENERS, ".zip", ".tar"):
        raise XaikitError(f"it holds a {path.suffix} file; unpack the table from that")
    with path.open("wb") as file:
        while block := stream.read(1 << 22):
            file.write(block)
            if file.tell() > limits.MAX_TEXT_BYTES:
                raise XaikitError(
                    f"it unpacks to more than the limit of {limits.MAX_TEXT_BYTES / 1e6:,.0f} MB"
                )
