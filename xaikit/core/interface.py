"""What an explainer is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from xaikit.core.progress import Progress, silent

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from xaikit.core.game import Imputer
    from xaikit.data.tables.table import Table
    from xaikit.models.black_box import BlackBox
    from xaikit.whitebox import WhiteBox
    from xaikit.whitebox.search.choosing import FrontModel

WhiteBoxKind = Literal["law", "fit", "copy"]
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
    modality: str = "table"
    """The kind of input, by its name in `xaikit list`."""
    imputer: Imputer | None = None
    """How this kind of input removes features, if not by background rows. `xaikit.game_of` applies it."""
    row_features: Sequence[Sequence[str]] | None = None
    """Each row's own features, where they differ from row to row as a text's words do.

    A row's values fill the first columns, and `features` names the columns. Explainers and checks never
    meet such a case: they get its rows in parts that have the same number of features.
    """


@dataclass(frozen=True, repr=False)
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
    """Set where the values explain a readable model, in place of the black box."""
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
    doubt: str | None = None
    """Why these values cannot be the model's, whatever they score. An answer in doubt is never trusted."""
    features: tuple[str, ...] = ()
    """The features' names. xaikit fills this in."""
    row_features: Sequence[Sequence[str]] | None = None
    """Each row's own features, such as its words. The columns past them are 0. xaikit fills this in."""
    white_box_kind: WhiteBoxKind = "fit"
    """The data's "law", a "fit" to data in which no law was found, or a "copy" of the black box."""
    data_model: WhiteBox | None = None
    """Beside a copy, the best readable model of the labels. It can expose a shortcut."""
    interactions: np.ndarray | None = None
    """(rows, features, features): each value split into a main effect, on the diagonal, and pair effects."""
    error: np.ndarray | None = None
    """The standard error of each sampled value. The exact one is within two of them 95% of the time."""

    def about(self, case: Case) -> Explanation:
        """This explanation with the class, scale and notes of the case, and a base if it has none."""
        import numpy as np

        model, base = case.model, self.base
        if base is None and self.contributions is not None:
            base = model(case.background).mean(axis=0)[case.outputs]
        labels = np.asarray(model.classes)[case.outputs] if model.classes else None
        return replace(
            self,
            base=base,
            explained_class=labels,
            scale=self.scale or model.scale,
            notes=model.notes,
            features=case.features,
            row_features=case.row_features,
        )

    @property
    def contributions(self) -> np.ndarray | None:
        """The values in the unit that all explainers are compared in, if they can be had."""
        return self.values if self.unit == "contribution" else self.converted

    @property
    def comparable(self) -> np.ndarray:
        """Contributions where they can be had; else the values as they are."""
        return self.values if self.contributions is None else self.contributions

    def meaning(self) -> str:
        """What the numbers are, as in "contributions to the probability of yes"."""
        labels = list(dict.fromkeys([] if self.explained_class is None else self.explained_class))
        output = (
            f"the {self.scale} of {labels[0] if len(labels) == 1 else 'the predicted class'}"
            if labels
            else ""
        )
        return f"{self.unit}s {'to' if self.unit == 'contribution' else 'for'} {output or 'the prediction'}"

    def to_frame(self) -> pd.DataFrame:
        """The values as a long table.

        Returns
        -------
        DataFrame
            A line for each row and feature, with the columns `row` (your own index), `feature` and `value`.

        Examples
        --------
        >>> explanation.to_frame().pivot(index="row", columns="feature", values="value")
        """
        import numpy as np
        import pandas as pd

        count, width = self.values.shape
        index = pd.RangeIndex(count) if self.rows is None else self.rows.index.to_flat_index()
        own: Sequence[Sequence[Any]] = self.row_features or [self.features or range(width)] * count
        widths = np.array([len(names) for names in own], dtype=int)
        names, values = [name for row in own for name in row], self.values[np.arange(width) < widths[:, None]]
        return pd.DataFrame({"row": index.repeat(widths), "feature": names, "value": values})

    def plot(self, row: Any = None, *, top: int = 12, axes: Axes | None = None) -> Figure:
        """Draw the weightiest features of all rows or of one, or an image's map.

        Parameters
        ----------
        row
            A row, by your own index. By default all rows, or the first image.
        top
            The number of features to draw.
        axes
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> explanation.plot().savefig("drivers.png")
        """
        from xaikit.core.plotting import plot

        return plot(self, row, top, axes)

    def __repr__(self) -> str:
        import numpy as np

        count, width = np.shape(self.values)
        sizes, names = np.abs(self.values).mean(axis=0), self.features or range(width)
        if self.row_features is not None:
            table = self.to_frame()
            by_name = table["value"].abs().groupby(table["feature"], sort=False).mean()
            sizes, names, width = by_name.to_numpy(), tuple(by_name.index), len(by_name)
        largest = ", ".join(f"{names[j]} {sizes[j]:.3g}" for j in np.argsort(-sizes, kind="stable")[:5])
        return (
            f"Explanation of {count:,} row{'s' * (count != 1)} by {width:,} feature{'s' * (width != 1)}: "
            f"{self.meaning()}{f' ({self.method})' if self.method else ''}.\nLargest on average: {largest}."
        )

    def to_shap(self) -> Any:
        """The contributions as a `shap.Explanation`, for the shap library's plots."""
        import shap

        rows = self.rows
        if self.row_features is not None:
            own = zip(self.comparable, self.row_features, strict=True)
            return shap.Explanation(
                tuple(values[: len(names)] for values, names in own),
                base_values=self.base,
                data=tuple([f"{name} " for name in names] for names in self.row_features),
            )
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


class HasLadder(Protocol):
    """An explainer that can split its gap to SHAP into steps. One that wraps `Lime` passes the call on."""

    def rungs(self, case: Case) -> Sequence[np.ndarray | None] | None:
        """Give the four answers on the way from its own to SHAP's, or None if its options allow no ladder.

        They are its values with unlimited samples; those as contributions; the Shapley values of its own
        game; and those of the rows' own values against independent columns. Each is (rows, features), or
        two independent estimates of that, or None where it equals SHAP's.
        """
        ...


@dataclass(frozen=True)
class Traits:
    """What a comparison should know about an explainer. The defaults are safe for any table explainer."""

    inputs: tuple[str, ...] | None = ("table",)
    """The modalities that it explains. None stands for all, as for one that needs only `xaikit.game_of`."""
    shares_noise: bool = True
    """One random draw serves all rows, so intervals need several seeds and not just many rows."""
    model_agnostic: bool = True
    """It needs only the model's outputs, so it can explain the white box in the control run."""
    check_rows: int = 100
    """The number of rows for its extra runs: another seed, nearby rows and the control. 0 skips them."""
    cacheable: bool = False
    """Set it if the values follow from the case, the options and its package alone, and so may be kept."""
    strict: bool = False
    """Its `XaikitError` means bad input, and stops the run. Otherwise the failure is only reported."""
    shapley: bool = False
    """Its values are the Shapley values of the case's usual game, so the ladder can end at them."""
    ignores_model: bool = False
    """It is a baseline such as `random`, so `xaikit check-plugin` expects no right answers of it."""


def traits_of(explainer: Explainer) -> Traits:
    return getattr(explainer, "traits", Traits())
