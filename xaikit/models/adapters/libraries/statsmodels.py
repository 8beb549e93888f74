"""The results of statsmodels' `fit`."""

from typing import Any

import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.predictor import Gives, Inputs, Predictor


def describe(results: Any) -> Predictor:
    if not hasattr(results, "params"):
        raise XaikitError(f"the model {type(results).__name__} is not fitted; pass what its fit() returns")
    model, name = results.model, type(results.model).__name__
    gives: Gives = "values"
    if name in ("Logit", "Probit", "MNLogit", "OrderedModel"):
        gives = "probabilities"
    elif type(getattr(model, "family", None)).__name__ == "Binomial":
        gives = "unknown"  # its target may be a share, and not a class
    if getattr(model, "formula", None) is not None:
        return Predictor(results, name, results.predict, gives)
    # Without a formula it takes columns by position, whatever their names.
    named = isinstance(model.data.orig_exog, pd.DataFrame)
    columns = list(map(str, model.data.orig_exog.columns)) if named else []
    width = None if model.exog is None else model.exog.shape[1]
    return Predictor(results, name, results.predict, gives, inputs=Inputs("array", columns, width))
