"""Seeing the operations of a pass. Unlike hooks, this works on TorchScript and exported models too."""

from collections.abc import Callable
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode


class Watching(TorchDispatchMode):
    """Calls `observer(name, first argument, result)` after each of torch's operations."""

    def __init__(self, observer: Callable[[str, Any, Any], None]) -> None:
        super().__init__()
        self.observer = observer

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports torch's compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, operation: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = operation(*args, **(kwargs or {}))
        self.observer(operation.overloadpacket.__name__, args[0] if args else None, result)
        return result
