"""White boxes: readable models found by grammatical evolution (MD-XAI)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xaikit.whitebox.evidence import bootstrap_score, dependencies, exceptions, paired_test
from xaikit.whitebox.export.code import to_python, to_sympy
from xaikit.whitebox.export.plots import plot_terms
from xaikit.whitebox.export.summary import summarise
from xaikit.whitebox.export.typesetting import to_latex
from xaikit.whitebox.model import WhiteBox

if TYPE_CHECKING:
    from xaikit.whitebox.search.discover import Discovery, discover

__all__ = [
    "Discovery",
    "WhiteBox",
    "bootstrap_score",
    "dependencies",
    "discover",
    "exceptions",
    "paired_test",
    "plot_terms",
    "summarise",
    "to_latex",
    "to_python",
    "to_sympy",
]


def __getattr__(name: str) -> Any:
    """The search loads on first use, so that applying a saved model does not wait for Numba."""
    if name not in ("Discovery", "discover"):
        raise AttributeError(f"module 'xaikit.whitebox' has no attribute {name!r}")
    return getattr(import_module("xaikit.whitebox.search.discover"), name)
