"""What xaikit needs to know of a user's model, whichever library made it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Gives = Literal["probabilities", "scores", "labels", "values", "unknown"]


@dataclass(frozen=True)
class Predictor:
    source: Any
    name: str
    call: Callable[[Any], Any]
    gives: Gives = "unknown"
    classes: Sequence[Any] = ()
    """The label of each output, if the model knows them."""
    takes: Literal["frame", "array", "tensor", "as given"] = "as given"
    columns: Sequence[str] = ()
    """The names of the columns that it was fitted on, if it knows them."""
    width: int | None = None
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    """The positions of the columns that it reads as categories, each with its values if it knows them."""
    pandas_categories: bool = False
    """It takes text only in pandas' category dtype."""
    scores: Callable[[Any], Any] | None = None
    """A classifier's raw scores, where `call` gives probabilities."""


def level_key(level: Any) -> str:
    """One spelling for a label or category, whether it came as 3, 3.0 or "3", as "Yes" or " yes"."""
    text = str(level).strip().casefold().removesuffix(" 00:00:00").removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def respelled(values: Sequence[Any], known: Sequence[Any]) -> list[Any]:
    """Each value as it is spelled in `known`, or as it is if it is not there."""
    exact, loose = {level: level for level in known}, {level_key(level): level for level in known}
    return [exact[value] if value in exact else loose.get(level_key(value), value) for value in values]
