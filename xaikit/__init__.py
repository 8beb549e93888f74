"""Measure how explainers disagree, learn why, and see which to trust."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `xaikit --help` does not wait for NumPy.
_HOMES = {
    "AgreementMetric": "xaikit.metrics.agreement",
    "Case": "xaikit.interface",
    "Entry": "xaikit.hookspecs",
    "Explainer": "xaikit.interface",
    "Explanation": "xaikit.interface",
    "ImageSet": "xaikit.data.annotations",
    "Result": "xaikit.result",
    "Table": "xaikit.data.table",
    "Traits": "xaikit.interface",
    "WhiteBox": "xaikit.whitebox.model",
    "WhiteBoxClassifier": "xaikit.whitebox.estimators",
    "WhiteBoxRegressor": "xaikit.whitebox.estimators",
    "XaikitError": "xaikit.errors",
    "compare": "xaikit.harness.compare",
    "describe_images": "xaikit.tenet.prediction",
    "explain": "xaikit.harness.explain",
    "hookimpl": "xaikit.hookspecs",
    "load": "xaikit.result",
    "load_network": "xaikit.tenet.checkpoint",
    "reproduce": "xaikit.papers",
    "train": "xaikit.tenet.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xaikit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
