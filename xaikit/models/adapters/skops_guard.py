"""Decides which of the objects that a `.skops` file names may be loaded."""

from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

# skops leaves these to the caller's judgement. Ordinary models hold them, and they only compute.
_TRUSTED_NAMES = {
    "catboost.core.CatBoostClassifier",
    "catboost.core.CatBoostRegressor",
    "collections.OrderedDict",
    "functools.partial",
    "lightgbm.basic.Booster",
    "numpy.dtype",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn.cluster._kmeans._kmeans_single_elkan",
    "sklearn.cluster._kmeans._kmeans_single_lloyd",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.model_selection._classification_threshold._CurveScorer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
    "xgboost.core.Booster",
    *(f"numpy.{name}" for name in ("mean", "median", "log", "log1p", "exp", "expm1", "sqrt")),
    *(f"lightgbm.sklearn.LGBM{task}" for task in ("Classifier", "Regressor")),
    *(f"xgboost.sklearn.XGB{task}" for task in ("Classifier", "Regressor", "RFClassifier", "RFRegressor")),
}
_ESTIMATOR_LIBRARIES = ("sklearn", "imblearn")
_HOMES_OF_PARTS = tuple(
    f"sklearn.{name}."
    for name in "_loss calibration cluster gaussian_process metrics model_selection._split "  # noqa: SIM905
    "neighbors neural_network".split()
)
_HOMES_OF_SCORES = ("sklearn.metrics", "sklearn.metrics.pairwise", "sklearn.feature_selection")


def is_trusted(name: str) -> bool:
    """Judged by the object that the name leads to, since a module also holds whatever it has imported."""
    if name in _TRUSTED_NAMES:
        return True
    named = _resolved(name)
    home = getattr(named, "__module__", None)
    if not isinstance(home, str) or home.partition(".")[0] not in _ESTIMATOR_LIBRARIES:
        return False
    if isinstance(named, type):
        return issubclass(named, BaseEstimator) or f"{home}.".startswith(_HOMES_OF_PARTS)
    # Of functions, only the public ones that score predictions or features.
    own_name = getattr(named, "__name__", "_")
    return not own_name.startswith("_") and any(
        f"{home}.".startswith(f"{package}.") and getattr(import_module(package), own_name, None) is named
        for package in _HOMES_OF_SCORES
    )


def _resolved(name: str) -> Any:
    """None for a name outside the libraries' own code, because importing a module runs it."""
    module, _, attribute = name.rpartition(".")
    library, *inner = module.split(".")
    if library not in _ESTIMATOR_LIBRARIES or {"tests", "conftest", "externals", "_build_utils"} & set(inner):
        return None
    try:
        return vars(import_module(module)).get(attribute)
    except (ImportError, ValueError):
        return None
