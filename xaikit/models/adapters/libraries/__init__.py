"""Describes each library's models as a `Predictor`. A library is imported only for a model of its own."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.libraries import sklearn
from xaikit.models.adapters.predictor import Predictor

_LIBRARIES = ("catboost", "xgboost", "lightgbm", "statsmodels", "torch")


def predictor_of(model: Any) -> Predictor:
    if isinstance(model, type):
        raise XaikitError(f"{model.__name__} is a class; pass a fitted model")
    if hasattr(getattr(model, "__self__", None), "predict"):
        return _of_method(model)
    if (library := adapted_library(model)) is not None:
        return import_module(f"{__name__}.{library}").describe(model)
    if hasattr(model, "predict_proba") or hasattr(model, "predict"):
        return sklearn.describe(model)
    if callable(model):
        return Predictor(model, getattr(model, "__name__", type(model).__name__), model)
    raise XaikitError(f"{type(model).__name__} is no model: it has no predict method and is not callable")


def adapted_library(model: Any) -> str | None:
    """The library with a module here that made the model's class, or a class that it derives from."""
    makers = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((library for library in _LIBRARIES if library in makers), None)


def _of_method(method: Any) -> Predictor:
    """A model's method, such as `model.predict`, takes the model's own input."""
    owner, name = predictor_of(method.__self__), method.__name__
    if name == "predict_proba" or method == owner.call:
        return owner
    if not hasattr(method.__self__, "fit"):
        return Predictor(method, name, method)
    plain = Predictor(method, f"{owner.name}.{name}", method, inputs=owner.inputs)
    gives_labels = name == "predict" and len(owner.classes) > 0
    return replace(plain, gives="labels", classes=owner.classes) if gives_labels else plain
