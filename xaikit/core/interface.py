"""What an explainer is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from xaikit.core.progress import Progress, silent

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from xaikit.data.tables.table import Table
    from xaikit.models.black_box import BlackBox
    from xaikit.whitebox import WhiteBox
    from xaikit.whitebox.search.choosing import FrontModel

Unit = Literal["contribution", "bin weight", "slope", "gradient", "importance"]
Scale = Literal["probability", "log-odds", "value"]
Piece = TypeVar("Piece")


class Remember(Protocol):
    """Calls a function, or gives what the same call gave in an earlier run."""

    def __call__(self, function: Callable[..., Piece], /, *args: Any, **kwargs: Any) -> Piece: ...


def afresh(function: Callable[..., Piece], /, *args: Any, **kwargs: Any) -> Piece:
    """The default: remember nothing."""
    return function(*args, **kwargs)


@dataclass(frozen=True)
class Case:
    """One job for an explainer. In a comparison every explainer gets the same one."""

    model: BlackBox
    """Call it on a batch shaped like `rows` to get (batch, outputs): one for each class, or one value."""
    rows: np.ndarray
    """What to explain: (rows, features) floats, with categories as codes and gaps as NaN; or images."""
    outputs: np.ndarray
    """For each row, the column of the model's output to explain."""
    background: np.ndarray
    """Rows that stand for "this feature is unknown". None of them is held out."""
    features: tuple[str, ...]
    discrete: np.ndarray
    """For each feature, whether it is a category or a flag, with no values between its own."""
    seed: int = 0
    training: Table | None = None
    """Labelled rows for explainers that learn from the data. None of them is held out."""
    regions: np.ndarray | None = None
    """For images, (rows, height, width): the feature that each pixel belongs to."""
    jobs: int | None = None
    progress: Progress = silent
    remember: Remember = afresh


@dataclass(frozen=True)
class Explanation:
    """An explainer's answer: a number for each row and feature, and what those numbers are."""

    values: np.ndarray
    unit: Unit = "contribution"
    converted: np.ndarray | None = None
    """The values as contributions, where they are in another unit that can be converted."""
    base: np.ndarray | None = None
    """For each row, the output that its contributions start from."""
    method: str = ""
    """How the values were computed, in a few words."""
    deterministic: bool = False
    """Another seed would give the same values, so the repeats can be skipped."""
    words: Sequence[Sequence[str]] | None = None
    """For each row, an explanation in words or rules."""
    maps: np.ndarray | None = None
    """For images, (rows, height, width): the values before they were pooled into regions."""
    regions: np.ndarray | None = None
    """For images, `xaikit.explain` copies the case's regions here."""
    white_box: WhiteBox | None = None
    """Set where the values explain a readable model of the data, in place of the black box."""
    front: Sequence[FrontModel] = ()
    """The simpler and the closer models that the white box was chosen from."""
    rows: pd.DataFrame | None = None
    """The explained rows of a table, in the user's own columns. xaikit fills this in."""
    explained_class: np.ndarray | None = None
    """For each row, the class whose output is explained; None for a regression. xaikit fills this in."""
    scale: Scale | None = None
    """The scale of the explained output, and so of the contributions. xaikit fills this in."""
    notes: tuple[str, ...] = ()
    """What was assumed about the model, or found odd in its input. xaikit fills this in."""

    def about(self, case: Case) -> Explanation:
        """This explanation with the class, scale and notes of the case, and a base if it has none."""
        import numpy as np

        model, base = case.model, self.base
        if base is None and self.contributions is not None:
            base = model(case.background).mean(axis=0)[case.outputs]
        labels = np.asarray(model.classes)[case.outputs] if model.classes else None
        return replace(self, base=base, explained_class=labels, scale=model.scale, notes=model.notes)

    @property
    def contributions(self) -> np.ndarray | None:
        """The values in the unit that all explainers are compared in, if they can be had."""
        return self.values if self.unit == "contribution" else self.converted

    @property
    def comparable(self) -> np.ndarray:
        """Contributions where they can be had; else the values as they are."""
        return self.values if self.contributions is None else self.contributions

    def to_shap(self) -> Any:
        """The contributions as a `shap.Explanation`, for the shap library's plots."""
        import shap

        rows = self.rows
        if rows is not None and all(dtype.kind in "iuf" for dtype in rows.dtypes):
            rows = rows.astype(float)
        return shap.Explanation(
            self.comparable,
            base_values=0 * self.values[:, 0] if self.base is None else self.base,
            data=None if rows is None else rows.to_numpy(),
            feature_names=None if rows is None else list(rows.columns),
        )


class Explainer(Protocol):
    """Anything with this one method. It may also carry `traits`, and a `for_images()` form."""

    def explain(self, case: Case) -> Explanation: ...


@dataclass(frozen=True)
class Traits:
    """What the harness should know about an explainer. The defaults are safe for any table explainer."""

    inputs: tuple[Literal["table", "image"], ...] = ("table",)
    shares_noise: bool = True
    """One random draw serves all rows, so intervals need several seeds and not just many rows."""
    model_agnostic: bool = True
    """It needs only the model's outputs, so it can explain the white box in the control run."""
    check_rows: int = 100
    """The number of rows for its extra runs: another seed, nearby rows and the control. 0 skips them."""
    cacheable: bool = False
    """Set it if the values follow from the case, the options and its package alone, and so may be kept."""


def traits_of(explainer: Explainer) -> Traits:
    return getattr(explainer, "traits", Traits())
