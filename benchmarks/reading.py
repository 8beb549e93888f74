"""Time `read_table` against `pandas.read_csv` on a million rows by 30 columns, and time refusals."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from xaikit.core.errors import XaikitError
from xaikit.data.tables import limits
from xaikit.data.tables.reader import read_table

ROWS = 1_000_000


def write_table(path: Path) -> None:
    rng = np.random.default_rng(0)
    columns = {f"real{i}": rng.normal(size=ROWS).round(4) for i in range(18)}
    columns |= {f"whole{i}": rng.integers(0, 5000, ROWS) for i in range(6)}
    columns |= {f"label{i}": rng.choice(["north", "south", "east", "west"], ROWS) for i in range(5)}
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, ROWS)
    pyarrow.csv.write_csv(pa.table(columns), path)


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def refuse(path: Path) -> None:
    try:
        read_table(path)
    except XaikitError:
        return
    raise AssertionError(f"{path} was read")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path)
        ours = best_seconds(lambda: read_table(path))
        theirs = best_seconds(lambda: pd.read_csv(path, parse_dates=["day"]))
        print(f"read_table {ours:.2f} s, pandas.read_csv {theirs:.2f} s, ratio {theirs / ours:.1f}")

        for limit, rows, columns in [
            ("rows", limits.MAX_ROWS + 1, 15),
            ("columns", 1000, limits.MAX_COLUMNS + 1),
            ("cells", limits.MAX_CELLS // 100 + 1, 100),
        ]:
            header = ",".join(f"c{i}" for i in range(columns))
            path.write_text(header + "\n" + (",".join(["1.25"] * columns) + "\n") * rows)
            print(f"too many {limit}: refused in {best_seconds(lambda: refuse(path)):.2f} s")


if __name__ == "__main__":
    main()
