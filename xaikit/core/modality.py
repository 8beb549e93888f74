"""A modality is a kind of input. It turns the user's model and data into the case that explainers get."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from xaikit.core import records
from xaikit.core.interface import Case, Explainer, Explanation, Remember, Scale, afresh
from xaikit.core.progress import Progress, silent

if TYPE_CHECKING:
    from xaikit.core.runs import Run
    from xaikit.data.tables.table import Table
    from xaikit.models.black_box import BlackBox


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """The options of `xaikit.compare` or `xaikit.explain`. A modality reads those that apply to it."""

    target: str | None = None
    task: Any = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    output: Scale = "probability"
    explained_class: Any = None
    explained_target: int | str | None = None
    rows: Any = None
    background: Any = None
    groups: Mapping[str, Sequence[str]] | None = None
    id_column: str | None = None
    row_ids: Sequence[Any] | None = None
    regions: int | None = None
    seed: int = 0
    jobs: int | None = None
    progress: Progress = silent
    remember: Remember = afresh


@dataclass(frozen=True)
class Reference:
    """A white box beside the black box, judged on held-out rows."""

    record: records.WhiteBox
    values: np.ndarray
    """Its Shapley values on the explained rows."""
    unread: np.ndarray
    """For each feature, whether it never reads it."""
    model: BlackBox | None = None
    """It as a black box on the case's rows, where it can be one."""
    better_values: np.ndarray | None = None
    """The Shapley values of a readable model of the data that is clearly more accurate than the black box."""


@dataclass(frozen=True)
class LocalFit:
    """The slopes that best predict the output near each explained row. They judge `sensitivity`."""

    slopes: np.ndarray
    """Two independent estimates, of shape (2, rows, features)."""
    spreads: np.ndarray
    """How far each feature of each row moves, as a standard deviation."""
    read: Callable[[Explanation], np.ndarray]
    """From an explanation of the first rows to the slopes that it implies."""


@dataclass(frozen=True, kw_only=True)
class ModelAndData:
    """What a comparison is about. A modality overrides the methods for which it has something to add."""

    case: Case
    dataset: records.Dataset
    black_box: records.BlackBox
    rows: records.Rows
    masks: Sequence[np.ndarray] = ()
    """For each explained image, where its explained class really lies."""
    most_scored_features: int | None = None
    """Where features differ from row to row, a row with more than these is explained but not scored."""

    @classmethod
    def of(cls, case: Case, name: str, *, values: Any = None, notes: Sequence[str] = (), **more: Any) -> Self:
        """For rows without labels. `values` is what a report shows for each row and feature."""
        count, classes = len(case.rows), list(case.model.classes)
        dataset = records.Dataset(
            name=name,
            rows=count,
            features=list(case.features),
            target="the class" if classes else "the value",
            task="classification" if classes else "regression",
            classes=classes,
            training_rows=0,
            held_out_rows=count,
            background_rows=len(case.background),
            hash=sha256(case.rows.tobytes()).hexdigest()[:16],
            notes=[*case.model.notes, *notes],
        )
        values = [[""] * len(case.features)] * count if values is None else values
        rows = records.Rows.of(case, ids=list(range(count)), values=values, actual=[None] * count)
        black_box = records.BlackBox(name=case.model.name, scale=case.model.scale)
        return cls(case=case, dataset=dataset, black_box=black_box, rows=rows, **more)

    def adapt(self, explainer: Explainer) -> Explainer:
        """The explainer in the form that takes this input."""
        return explainer

    def working(self) -> AbstractContextManager[Any]:
        """Is entered while the explainers and checks run."""
        return nullcontext()

    def case_for_judging(self, *, realistic: bool) -> Case:
        """The case on which an imputer's game judges the answers. It may have other background rows."""
        return self.case

    def players(self) -> np.ndarray:
        """For each feature, its player in that game. Bundling the least important ones bounds the time."""
        return np.arange(len(self.case.features))

    def as_contributions(self, explanation: Explanation) -> np.ndarray:
        return explanation.comparable

    def local_fit(self) -> LocalFit | None:
        """None where this kind of input has no small changes, and so no question of sensitivity."""
        return None

    def retrained(self, training: Table) -> BlackBox:
        """The same kind of model, fitted on other rows. Only asked of a table's stock model."""
        raise NotImplementedError

    def reference(self, runs: Mapping[str, Run]) -> Reference | None:
        """The first white box among the answers."""
        return None

    def sections(self, runs: Mapping[str, Run], conflict: np.ndarray) -> dict[str, Any]:
        """Further parts of the result, by their names in `records.Comparison`."""
        return {}


class Modality(Protocol):
    """A kind of input, such as tables or images. Offer one through the hook `xaikit_modalities`.

    Every run asks each modality whether it `accepts` the data, so import heavy libraries only inside
    the other methods. For `xaikit check-plugin`, a method `example()` gives a small model and its data.
    """

    def accepts(self, data: Any) -> bool:
        """Whether `data` is its kind: the user's `X` or rows, or what a data set gave."""
        ...

    def default_explainers(self, data: Any) -> Sequence[str]:
        return ("lime", "shap")

    def prepare(self, model: Any, data: Any, y: Any, config: RunConfig) -> ModelAndData:
        """For `xaikit.compare`: choose the rows and the background, and wrap or train the model."""
        ...

    def explain(self, model: Any, rows: Any, explainer: Explainer, config: RunConfig) -> Explanation:
        """For `xaikit.explain`: build the case of these rows, and pass it to `xaikit.run_explainer`."""
        ...
