"""A finished piece as bytes. It is JSON and arrays, so reading one never runs code from it."""

import base64
import hashlib
import io
import json
from dataclasses import fields, is_dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

_CONTAINERS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "dict": dict,
    "objects": partial(np.array, dtype=object),
}
_SUM_BYTES = 32


def pack(key: str, piece: Any) -> bytes:
    """Raises TypeError for anything that would not come back as it is."""
    body = json.dumps(_encoded(piece)).encode()
    return _checksum(key, body) + body


def unpack(key: str, entry: bytes) -> Any:
    """Raises ValueError for an entry that is damaged, or belongs to another key."""
    body = entry[_SUM_BYTES:]
    if entry[:_SUM_BYTES] != _checksum(key, body):
        raise ValueError("the entry is damaged")
    return _decoded(json.loads(body))


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


def _encoded(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (list, tuple):
        return [kind.__name__, *map(_encoded, value)]
    if kind is np.ndarray and value.dtype.hasobject and value.ndim == 1:
        return ["objects", *map(_encoded, value.tolist())]
    if isinstance(value, np.generic) or (kind is np.ndarray and not value.dtype.hasobject):
        np.save(stream := io.BytesIO(), value, allow_pickle=False)
        return ["array" if kind is np.ndarray else "scalar", base64.b64encode(stream.getvalue()).decode()]
    if kind is dict:
        return ["dict", *map(_encoded, value.items())]
    if _own_record(name := f"{kind.__module__}:{kind.__name__}") is kind:
        return [name, *(_encoded(getattr(value, field.name)) for field in fields(value))]
    raise TypeError(f"a {kind.__name__} cannot be kept")


def _decoded(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, *items = value
    if kind in ("array", "scalar"):
        array = np.load(io.BytesIO(base64.b64decode(items[0])), allow_pickle=False)
        return array if kind == "array" else array[()]
    items = list(map(_decoded, items))
    return _CONTAINERS[kind](items) if kind in _CONTAINERS else _own_record(kind)(*items)


def _own_record(name: str) -> Any:
    """The dataclass of xaikit's that has this name, or None. An entry can name nothing else to call."""
    kind = resolve_name(name) if name.startswith("xaikit.") else None
    return kind if is_dataclass(kind) and f"{kind.__module__}:{kind.__name__}" == name else None  # type: ignore[union-attr]
