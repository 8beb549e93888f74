"""The MD-XAI paper's table: the coefficients of ax² + bx + c, and the number of real roots."""

from pathlib import Path

import numpy as np
import pandas as pd

from xaikit.data.tables.table import Table

# Small positive ranges hold so few one-root triples that a balanced table must repeat them.
LARGEST_COEFFICIENT = 100
ROWS_PER_CLASS = 300


def roots(data_dir: Path | None = None) -> Table:
    return Table.of(equations().drop(columns="d"), "roots", name="quadratic")


def roots_with_d(data_dir: Path | None = None) -> Table:
    return Table.of(equations(), "roots", name="quadratic-d")


def equations(
    largest: int = LARGEST_COEFFICIENT, per_class: int = ROWS_PER_CLASS, seed: int = 0
) -> pd.DataFrame:
    """Distinct equations with a ≠ 0, as many with no real root as with one and with two."""
    rng = np.random.default_rng(seed)
    span = np.arange(-largest, largest + 1)
    drawn = rng.choice(span, size=(20 * per_class, 3))
    # One root is too rare to draw, so list every such triple.
    a, c = (grid.ravel() for grid in np.meshgrid(span, span))
    b = np.sqrt(np.abs(4 * a * c)).round().astype(int)
    square = (b * b == 4 * a * c) & (b <= largest)
    listed = [np.column_stack([a, sign * b, c])[square] for sign in (1, -1)]
    frame = pd.DataFrame(rng.permutation(np.vstack([drawn, *listed])), columns=["a", "b", "c"])
    frame = frame[frame["a"] != 0].drop_duplicates()
    frame["d"] = frame["b"] ** 2 - 4 * frame["a"] * frame["c"]
    frame["roots"] = np.sign(frame["d"]) + 1
    frame = frame.groupby("roots").head(per_class)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
