"""Which of a model's outputs the user wants explained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.core.interface import Scale

PREDICTED = "predicted"


@dataclass(frozen=True)
class OutputRequest:
    """The arguments `output`, `explained_class` and `explained_target` of `compare` and `explain`."""

    scale: Scale = "probability"
    label: Any = None
    target: int | str | None = None

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale):
            raise unknown_name("output", str(self.scale), get_args(Scale))

    @property
    def needs_classes(self) -> bool:
        return self.label is not None or self.scale == "log-odds"

    def check_for_images(self) -> None:
        if self.target is not None:
            raise XaikitError("explained_target is for tables, not images")

    def with_labels(self, y: Any) -> tuple["OutputRequest", Any]:
        """Where `y` holds several targets, the request with its target as a position, and that column."""
        if np.ndim(y) != 2 or np.shape(y)[1] == 1:
            return self, y
        labels = pd.DataFrame(y.to_pandas() if hasattr(y, "to_pandas") else y)
        position = self.target_among(list(labels.columns), "y holds")
        return replace(self, target=position), labels.iloc[:, position]

    def target_among(self, names: Sequence[Any], owner: str) -> int:
        """The position of the chosen target, which may be given by name or by position."""
        if self.target is None:
            raise XaikitError(f"{owner} several targets; pick one with explained_target: {listed(names)}")
        for spellings in (list(map(str, names)), list(map(str, range(len(names))))):
            if str(self.target) in spellings:
                return spellings.index(str(self.target))
        raise unknown_name("target", str(self.target), map(str, names))
