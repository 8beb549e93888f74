"""Measure how explainers disagree, learn why, and see which to trust."""

import time
from importlib import import_module
from typing import Any

__version__ = "0.3.1"
IMPORTED_AT = time.time()
"""The cache trusts no source file that changed after this."""

# Names load on first use, so that `xaikit --help` does not wait for NumPy.
_HOMES = {
    "AgreementMetric": "xaikit.metrics.agreement",
    "BlackBox": "xaikit.models.black_box",
    "Case": "xaikit.core.interface",
    "Check": "xaikit.core.check",
    "Entry": "xaikit.plugins.hookspecs",
    "Explainer": "xaikit.core.interface",
    "Explanation": "xaikit.core.interface",
    "Game": "xaikit.core.game",
    "HasLadder": "xaikit.core.interface",
    "ImageSet": "xaikit.data.images.annotations",
    "Imputer": "xaikit.core.game",
    "Lime": "xaikit.explainers.lime",
    "LocalFit": "xaikit.core.modality",
    "Modality": "xaikit.core.modality",
    "ModelAndData": "xaikit.core.modality",
    "Result": "xaikit.results.result",
    "Run": "xaikit.core.runs",
    "RunConfig": "xaikit.core.modality",
    "Shap": "xaikit.explainers.shap",
    "Study": "xaikit.results.study",
    "Table": "xaikit.data.tables.table",
    "Traits": "xaikit.core.interface",
    "WhiteBox": "xaikit.whitebox.model",
    "WhiteBoxClassifier": "xaikit.whitebox.estimators",
    "WhiteBoxRegressor": "xaikit.whitebox.estimators",
    "XaikitError": "xaikit.core.errors",
    "abduce": "xaikit.whitebox.reasoning.api",
    "compare": "xaikit.pipeline.compare",
    "compare_models": "xaikit.pipeline.two_models",
    "counterfactual": "xaikit.whitebox.reasoning.api",
    "describe_images": "xaikit.tenet.prediction",
    "diagnose": "xaikit.whitebox.reasoning.api",
    "diagnose_table": "xaikit.whitebox.reasoning.api",
    "explain": "xaikit.pipeline.explain",
    "explain_file": "xaikit.pipeline.explain_file",
    "game_of": "xaikit.imputers.marginal",
    "hookimpl": "xaikit.plugins.hookspecs",
    "load": "xaikit.results.result",
    "load_network": "xaikit.tenet.checkpoint",
    "prepare": "xaikit.pipeline.prepare",
    "reproduce": "xaikit.papers",
    "run_explainer": "xaikit.core.runs",
    "study": "xaikit.pipeline.study.grid",
    "synthetic_table": "xaikit.data.synthetic",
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
