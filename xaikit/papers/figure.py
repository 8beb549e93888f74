"""One published figure beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    section: str
    figure: str
    paper: str
    ours: str
    spread: str = ""
    agrees: bool | None = None

    @classmethod
    def of(cls, section: str, figure: str, paper: str | None, runs: Sequence[float] | np.ndarray) -> "Figure":
        """They agree if the paper's number, as rounded there, lies within the range of our runs."""
        decimals = 4 if paper is None else len(paper.partition(".")[2])
        low, median, high = (f"{value:z.{decimals}f}" for value in np.quantile(runs, [0, 0.5, 1]))
        agrees = None if paper is None else float(low) <= float(paper) <= float(high)
        return cls(section, figure, paper or "", median, "" if low == high else f"{low} to {high}", agrees)
