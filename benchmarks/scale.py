"""`xaikit compare` with default settings on very long, very wide and many-class tables.

python benchmarks/scale.py long|long-regression|wide|classes|rows

Prints wall time, peak memory and the longest wait between two moves of the progress bar.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import xaikit

SHAPES = {  # rows, features, classes
    "long": (1_000_000, 30, 2),
    "long-regression": (1_000_000, 30, 0),
    "wide": (2000, 500, 2),
    "classes": (5000, 20, 50),
    "rows": (4000, 30, 2),
}


def write_table(path: Path, rows: int, features: int, classes: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)).round(4)
    signal = X[:, 0] * X[:, 1] + X[:, 2:6].sum(axis=1) + rng.normal(scale=0.3, size=rows)
    y = np.char.add("class ", pd.qcut(signal, classes, labels=False).astype(str)) if classes else signal
    pyarrow.csv.write_csv(pyarrow.table(pd.DataFrame(X).add_prefix("x").assign(y=y)), path)


def measure(path: Path, rows: int) -> str:
    ticks = [("start", time.perf_counter())]

    def tick(stage: str, done: float) -> None:
        ticks.append((stage, time.perf_counter()))

    result = xaikit.compare(dataset=path, target="y", rows=rows, progress=tick)
    tick("writing the report", 0)
    page = result.save(path.parent)
    waits = np.diff([*(at for _, at in ticks), time.perf_counter()])
    by_stage = pd.Series(waits).groupby([stage for stage, _ in ticks]).sum().nlargest(5).round(1)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{rows} rows: {waits.sum():.1f} s, {memory:.2f} GB, page {page.stat().st_size / 1e6:.2f} MB, "
        f"longest wait {waits.max():.1f} s ({ticks[waits.argmax()][0]})\n  {by_stage.to_dict()}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    shape = parser.parse_args().shape
    # Each step has a fresh process, so that its peak memory is its own.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        table = Path(folder, "table.csv")
        pool.submit(write_table, table, *SHAPES[shape]).result()
        for explained in (100, 1000) if shape == "rows" else (100,):
            print(pool.submit(measure, table, explained).result(), flush=True)
