"""White boxes: readable models found by grammatical evolution (MD-XAI)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xaikit.whitebox.model import WhiteBox

if TYPE_CHECKING:
    from xaikit.whitebox.search import Discovery, discover

__all__ = ["Discovery", "WhiteBox", "discover"]


def __getattr__(name: str) -> Any:
    """The search loads on first use, so that applying a saved model does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'xaikit.whitebox' has no attribute {name!r}")
    return getattr(import_module("xaikit.whitebox.search"), name)
