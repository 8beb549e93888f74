"""Measure how explainers disagree, learn why, and see which to trust."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that `xaikit --help` does not wait for NumPy.
_HOMES = {
    "AgreementMetric": "xaikit.metrics.agreement",
    "Case": "xaikit.core.interface",
    "Entry": "xaikit.plugins.hookspecs",
    "Explainer": "xaikit.core.interface",
    "Explanation": "xaikit.core.interface",
    "ImageSet": "xaikit.data.images.annotations",
    "Result": "xaikit.result",
    "Study": "xaikit.study_result",
    "Table": "xaikit.data.tables.table",
    "Traits": "xaikit.core.interface",
    "WhiteBox": "xaikit.whitebox.model",
    "WhiteBoxClassifier": "xaikit.whitebox.estimators",
    "WhiteBoxRegressor": "xaikit.whitebox.estimators",
    "XaikitError": "xaikit.core.errors",
    "abduce": "xaikit.whitebox.reasoning.api",
    "compare": "xaikit.pipeline.compare",
    "counterfactual": "xaikit.whitebox.reasoning.api",
    "describe_images": "xaikit.tenet.prediction",
    "diagnose": "xaikit.whitebox.reasoning.api",
    "diagnose_table": "xaikit.whitebox.reasoning.api",
    "explain": "xaikit.pipeline.explain",
    "hookimpl": "xaikit.plugins.hookspecs",
    "load": "xaikit.result",
    "load_network": "xaikit.tenet.checkpoint",
    "reproduce": "xaikit.papers",
    "study": "xaikit.pipeline.study.grid",
    "trace": "xaikit.whitebox.reasoning.api",
    "train": "xaikit.tenet.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xaikit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
