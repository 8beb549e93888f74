"""White boxes as scikit-learn estimators."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from xaikit.whitebox.search.discover import discover
from xaikit.whitebox.search.problem import Task


class _WhiteBoxEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        grammar: str | Path | None = None,
        knowledge: str | Path | None = None,
        time_limit: float | None = None,
        effort: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.grammar = grammar
        self.knowledge = knowledge
        self.time_limit = time_limit
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __str__(self) -> str:
        return str(self.model_) if hasattr(self, "model_") else repr(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _more_tags(self) -> dict[str, bool]:  # for scikit-learn 1.5
        return {"allow_nan": True}

    def _fit(self, X: Any, y: Any, task: Task, sample_weight: Any) -> Self:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target = "y" if getattr(y, "name", None) is None else str(y.name)
        table = self._table(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        if task == "classification":
            check_classification_targets(y)
        state = self.random_state
        seed = int(
            state if isinstance(state, int | np.integer) else check_random_state(state).randint(1 << 31)
        )
        discovery = discover(
            table,
            y,
            task=task,
            target=target,
            sample_weight=sample_weight,
            seed=seed,
            grammar=self.grammar,
            knowledge=self.knowledge,
            time_limit=self.time_limit,
            jobs=self.n_jobs,
            effort=self.effort,
        )
        if discovery.stopped == "interrupt":  # else Ctrl-C could not stop a cross-validation
            self.model_ = discovery.model
            raise KeyboardInterrupt
        self.model_, self.front_ = discovery.model, discovery.front
        if task == "classification":
            self.classes_ = np.unique(y)
        return self

    def _table(self, X: Any, *, reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        is_frame = isinstance(X, pd.DataFrame)
        if hasattr(validation, "validate_data"):
            checked = validation.validate_data(
                self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan"
            )
        else:  # scikit-learn 1.5
            checked = self._validate_data(
                X, reset=reset, cast_to_ndarray=not is_frame, force_all_finite="allow-nan"
            )
        X = X if is_frame else pd.DataFrame(checked)
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return X.set_axis(list(getattr(self, "feature_names_in_", numbered)), axis=1)


class WhiteBoxClassifier(ClassifierMixin, _WhiteBoxEstimator):
    """Evolved rules or class scores. Once fitted, `str()` is the model.

    The parameters are those of `xaikit.whitebox.discover`; `n_jobs=None` uses all cores. A DataFrame may hold
    categories and gaps. `model_` is the `WhiteBox`, and `front_` the Pareto front.

    >>> print(WhiteBoxClassifier(random_state=0).fit(X, y))  # doctest: +SKIP
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, "classification", sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._table(X)
        # A class whose rows all had weight 0 is not in the model.
        return self.model_.predict_proba(table) @ [self.classes_ == label for label in self.model_.classes]


class WhiteBoxRegressor(RegressorMixin, _WhiteBoxEstimator):
    """An evolved formula, with the parameters and attributes of `WhiteBoxClassifier`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, "regression", sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        table = self._table(X)
        return self.model_.predict(table)
