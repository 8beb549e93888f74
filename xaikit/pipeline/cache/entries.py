"""A finished piece as bytes. It is JSON and arrays, so reading one never runs code from it."""

import base64
import hashlib
import io
import json
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from xaikit.core.interface import Explanation
from xaikit.evaluation.faithfulness import Curves
from xaikit.evaluation.ladder import Ladder
from xaikit.whitebox import parts
from xaikit.whitebox.expression import tree
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.search.choosing import FrontModel

_OF_WHITE_BOXES = [
    kind
    for module in (tree, parts)
    for kind in vars(module).values()
    if isinstance(kind, type) and is_dataclass(kind)
]
_CLASSES = {
    *(f"{kind.__module__}:{kind.__name__}" for kind in (Explanation, Curves, Ladder, WhiteBox, FrontModel)),
    *(f"{kind.__module__}:{kind.__name__}" for kind in _OF_WHITE_BOXES),
    # Only by name, because they import torch.
    "xaikit.explainers.neural.ge:Rules",
    "xaikit.explainers.neural.tenet:Words",
}
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}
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
    if isinstance(value, np.generic) or (kind is np.ndarray and not value.dtype.hasobject):
        np.save(stream := io.BytesIO(), value, allow_pickle=False)
        return ["array" if kind is np.ndarray else "scalar", base64.b64encode(stream.getvalue()).decode()]
    if kind is dict:
        return ["dict", *map(_encoded, value.items())]
    if (name := f"{kind.__module__}:{kind.__name__}") in _CLASSES:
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
    return resolve_name(kind)(*items) if kind in _CLASSES else _CONTAINERS[kind](items)
