"""The one way between records and JSON."""

import base64
import io
import json
import math
import platform
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from xaikit import __version__
from xaikit.core.errors import XaikitError, describe

Stored = TypeVar("Stored")


def as_json_values(value: Any) -> Any:
    """Only what JSON holds. Gaps and infinities become None."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {str(key): as_json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_values(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    return None if pd.isna(value) else str(value)


def from_json_values(values: Any, kind: type[Stored]) -> Stored:
    """The records of the type `kind`. Raises `msgspec.ValidationError`, which names the place of a fault."""
    return msgspec.convert(values, kind, dec_hook=_array)


def _array(_: type, values: Any) -> np.ndarray:
    if not isinstance(values, list):
        raise TypeError("Expected `array`")
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array


def read_stored(path: str | Path, name: str, command: str, *, holding: str, newest: int) -> dict[str, Any]:
    """What `command` wrote as the file `name`. It is known by the key that it is `holding`."""
    path = Path(path, name) if Path(path).is_dir() else Path(path)
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise XaikitError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise XaikitError(f"{path} is not valid JSON: {error}") from error
    if not (isinstance(data, dict) and isinstance(data.get("format_version"), int) and holding in data):
        raise XaikitError(f"{path} is not a result of xaikit {command}")
    if data["format_version"] > newest:
        raise XaikitError(
            f"{path} has format {data['format_version']}, from a newer xaikit; upgrade to read it"
        )
    return data


def damaged(path: str | Path, error: Exception) -> XaikitError:
    cause = str(error) if isinstance(error, ValueError | msgspec.ValidationError) else describe(error)
    return XaikitError(f"{path} is incomplete or damaged: {cause}")


def packed(array: np.ndarray | None) -> str | None:
    """A large array as text: NumPy's own format, compressed, in base64."""
    if array is None:
        return None
    np.save(stream := io.BytesIO(), array, allow_pickle=False)
    return base64.b64encode(zlib.compress(stream.getvalue(), 1)).decode()


def unpacked(text: str | None) -> np.ndarray | None:
    return None if text is None else np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))))


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "pandas", "scikit-learn", "numba")}
    return {"xaikit": __version__, "python": platform.python_version(), **libraries}
