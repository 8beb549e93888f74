"""One digest of a call: the function's code, and all that its arguments hold."""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from inspect import ismodule
from pathlib import Path
from pkgutil import resolve_name
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from xaikit.core.interface import Case, traits_of
from xaikit.data.tables.table import Table
from xaikit.models.black_box import BlackBox
from xaikit.pipeline.cache.code import LIBRARIES, Unkeyable, code_identity

NOT_KEYED = ("jobs", "progress", "remember")
"""These never change a result."""
_PLAIN = {type(None), bool, int, float, str, bytes, tuple, list, dict}


class Keys:
    """The keys of one run, during which its code, models and tables do not change."""

    def __init__(self) -> None:
        self._code = cache(_identity_or_none)
        self._known: dict[int, tuple[Any, str | None, Callable[[], str | None]]] = {}

    def of_call(self, function: Callable[..., Any], args: tuple, kwargs: Mapping[str, Any]) -> str | None:
        """None where no key could be trusted."""
        keyed = {name: value for name, value in kwargs.items() if name not in NOT_KEYED}
        return self._digest((Case, function, args, keyed), self._stand_in)

    def look_again(self) -> None:
        """After unknown code has run: a torch model that it has hooked or changed loses its key."""
        for place, (value, found, digest) in self._known.items():
            if found and hasattr(getattr(value, "source", None), "state_dict") and digest() != found:
                self._known[place] = value, None, digest

    def _digest(self, value: Any, stand_in: Callable[[Any], Any]) -> str | None:
        """Pickling walks through any object's state. What it writes is only hashed, and never loaded."""
        stream = io.BytesIO()
        pickler = type("Walker", (pickle.Pickler,), {"persistent_id": staticmethod(stand_in)})(stream, 4)
        pickler.fast = True  # so that equal objects and identical ones give the same bytes
        try:
            pickler.dump(value)
        except Exception:  # a user's object may fail to pickle in any way
            return None
        return hashlib.sha256(stream.getbuffer()).hexdigest()

    def _once(self, value: Any, digest: Callable[[], str | None]) -> str:
        if id(value) not in self._known:
            self._known[id(value)] = value, digest(), digest
        if (found := self._known[id(value)][1]) is None:
            raise Unkeyable(type(value).__name__)
        return found

    def _stand_in(self, value: Any) -> Any:
        """What to hash in place of a value that pickle would only name, or would spell unsteadily."""
        kind = type(value)
        if kind in _PLAIN:
            return None
        if kind is np.ndarray:
            return _array(value)
        if kind is BlackBox:
            # `function` is a closure over `source`. The case's outputs show how it is wired.
            parts = (value.name, value.classes, value.source, value.reads, value.notes)
            return self._once(
                value, lambda: None if value.source is None else self._digest(parts, self._in_model)
            )
        if isinstance(value, BlackBox) and hasattr(value, "identity"):
            return self._once(value, lambda: self._digest(value.identity(), self._in_model))
        if kind is Table:
            return self._once(value, lambda: self._digest(_fields(value), self._stand_in))
        if kind is Case and value.regions is None:
            return _fields(value), value.model(value.rows), value.model(value.background)
        if _is_code(value):
            return self._named(value)
        state = _fields(value) if is_dataclass(kind) and _package(kind) == "xaikit" else None
        if hasattr(kind, "explain"):
            if not traits_of(value).cacheable:
                raise Unkeyable(kind.__name__)
            state = state or value.__reduce_ex__(4)
            return kind, state, list(_named_files(value.__getstate__()))
        return None if state is None else (kind, state)

    def _in_model(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return None
        if type(value) is np.ndarray:
            return _array(value)
        if type(value) is set and all(type(item) is str for item in value):
            return "set", sorted(value)  # its own order changes from one process to the next
        is_code = _is_code(value)
        package = _package(value if is_code else type(value))
        if package not in ("xaikit", *LIBRARIES) and package not in sys.stdlib_module_names:
            raise Unkeyable(f"the model holds code from {package}")
        if is_code:
            # A layer's `forward` is often patched to change its gradient, which its outputs do not show.
            return self._named(value), getattr(value, "forward", None)
        if package == "sklearn" and hasattr(value, "n_threads"):  # boosting notes how many cores it had
            return type(value), vars(value) | {"n_threads": None}
        if package == "torch" and (tensor := _tensor(value)) is not None:
            return tensor
        return (type(value), _fields(value)) if package == "xaikit" and is_dataclass(value) else None

    def _named(self, code: Any) -> str:
        """A function or class. Closures, lambdas and a script's own have more to them than a name."""
        package, name = _package(code), f"{code.__module__}:{code.__qualname__}"
        if package == "__main__" or resolve_name(name) is not code:
            raise Unkeyable(name)
        if package in sys.stdlib_module_names:
            return name
        if (identity := self._code(package)) is None:
            raise Unkeyable(package)
        return f"{name} {identity}"


def _identity_or_none(package: str) -> str | None:
    """A failure is a value here, so that it is remembered and the package is not read again for each key."""
    try:
        return code_identity(package)
    except (Unkeyable, ImportError, OSError, SyntaxError, ValueError):
        return None


def _is_code(value: Any) -> bool:
    is_bound = isinstance(value, MethodType | BuiltinMethodType) and not ismodule(value.__self__)
    return callable(value) and hasattr(value, "__qualname__") and not is_bound


def _package(code: Any) -> str:
    # By the module's own name, because compiled classes often give a shortened one.
    return sys.modules[code.__module__].__name__.partition(".")[0]


def _fields(value: Any) -> list[Any]:
    """Without cached properties, which come and go."""
    return [getattr(value, field.name) for field in fields(value) if field.name not in NOT_KEYED]


def _array(array: np.ndarray) -> Any:
    if array.dtype.names:  # the padding between fields is arbitrary
        return [(name, array[name]) for name in array.dtype.names]
    if array.dtype.hasobject:
        return array.shape, array.ravel().tolist()
    return f"{array.dtype.str} {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()}"


def _tensor(value: Any) -> Any:
    """None for any other object of torch's."""
    import torch

    if torch.nn.modules.module._has_any_global_hook():
        raise Unkeyable("a hook acts on every torch module")
    if not isinstance(value, torch.Tensor):
        return None
    if type(value) not in (torch.Tensor, torch.nn.Parameter) or value.is_quantized:
        raise Unkeyable(type(value).__name__)
    content = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
    return f"{value.dtype} {value.device.type} {value.shape} {_array(content)}"


def _named_files(option: Any) -> Iterator[bytes]:
    """The contents of each file that an explainer's options name."""
    if isinstance(option, str | os.PathLike):
        # Not Path.exists, which raises for a text that is too long to be a name.
        if os.path.exists(path := os.path.expanduser(option)):  # noqa: PTH110, PTH111
            if not Path(path).is_file():
                raise Unkeyable(f"{path} is a folder, or a pipe that reading would empty")
            with Path(path).open("rb") as file:
                yield hashlib.file_digest(file, "sha256").digest()
    elif isinstance(option, Mapping):
        yield from _named_files(list(option.values()))
    elif isinstance(option, list | tuple | set):
        for item in option:
            yield from _named_files(item)
    elif hasattr(option, "__dict__") and not (callable(option) or isinstance(option, Table)):
        yield from _named_files(vars(option))
