"""What xaikit needs to know of a user's model, whichever library made it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from xaikit.models.black_box import SINGLE_ROUNDING

Gives = Literal["probabilities", "scores", "separate logits", "labels", "values", "unknown"]
Levels = Mapping[int, Sequence[Any]]


@dataclass(frozen=True)
class Inputs:
    """What a model knows of the table that it was fitted on."""

    takes: Literal["frame", "array", "tensor", "as given"] = "as given"
    columns: Sequence[str] = ()
    width: int | None = None
    levels: Levels = field(default_factory=dict)
    """The positions of the columns that it reads as categories, each with its values if it knows them.

    The values include NaN if it has met gaps, or has its own way with them.
    """
    prepare: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame
    """Makes the changes without which the library would refuse a table, such as text to categories."""
    unseen: Callable[[Levels], Levels] | None = None
    """Finds which of each column's values the model never saw, where `levels` cannot tell."""
    are_all_codes_known: bool = False
    """It holds no code of the user's, so `levels` has every column that it reads as categories."""
    takes_arrow_text: bool = True
    """LightGBM ends the whole process when it is given a polars or Arrow table with text."""


@dataclass(frozen=True)
class Predictor:
    source: Any
    name: str
    call: Callable[[Any], Any]
    gives: Gives = "unknown"
    classes: Sequence[Any] = ()
    """The label of each output, if the model knows them. With several targets, a list for each."""
    inputs: Inputs = Inputs()
    scores: Callable[[Any], Any] | None = None
    """A classifier's raw scores, where `call` gives probabilities."""
    decide: Callable[[Any], Any] | None = None
    """The predicted labels, where they may not be the likeliest ones."""
    last_step: Callable[[Any], Literal["linear", "bounded"] | None] = lambda rows: None
    """For a network, whether its output for these rows comes out of a linear layer or a sigmoid."""
    tolerance: float = SINGLE_ROUNDING
    """How far two of its answers may differ by rounding, as a share of the largest."""
    notes: tuple[str, ...] = ()


def level_key(level: Any) -> str:
    """One spelling for a label or category, whether it came as 3, 3.0 or "3", as "Yes" or " yes"."""
    text = str(level).strip().casefold().removesuffix(" 00:00:00").removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def respelled(values: Sequence[Any], known: Sequence[Any]) -> list[Any]:
    """Each value as it is spelled in `known`, or as it is if it is not there."""
    exact, loose = {level: level for level in known}, {level_key(level): level for level in known}
    return [exact[value] if value in exact else loose.get(level_key(value), value) for value in values]


def with_gaps(levels: Levels) -> Levels:
    return {place: [*known, np.nan] if len(known) else known for place, known in levels.items()}


def as_categories(frame: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    """Those columns in pandas' category dtype, with a gap for a value that is not among the known ones."""
    frame = frame.copy(deep=False)
    for place, known in levels.items():
        if len(known):
            codes = pd.Index(known, dtype=object).get_indexer(frame.iloc[:, place].astype(object))
            frame.isetitem(place, pd.Categorical.from_codes(codes, known))
    return frame
