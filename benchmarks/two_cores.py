"""Median wall time of `xaikit study` on one core and on two. Needs two quiet cores, and three minutes.

python benchmarks/two_cores.py [--seeds 8]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from command_line import seconds
from sklearn.datasets import load_diabetes, load_wine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    seeds = parser.parse_args().seeds
    with tempfile.TemporaryDirectory() as scratch:
        folder, datasets = Path(scratch), ["iris"]
        for name, load in (("wine", load_wine), ("diabetes", load_diabetes)):
            load(as_frame=True).frame.to_csv(folder / f"{name}.csv", index=False)
            datasets.append(f"{folder / name}.csv:target=target")

        def study(jobs: int, datasets: list[str], seeds: int) -> float:
            grid = ["--datasets", ",".join(datasets), "--models", "tree,linear", f"--seeds={seeds}"]
            return seconds(["-m", "xaikit", "study", *grid, f"--jobs={jobs}", f"--out={folder / str(jobs)}"])

        study(2, datasets[:2], 1)  # compiles, if this is the first run ever
        for size, grid, runs in (("small", (["quadratic"], 3), 9), ("large", (datasets, seeds), 3)):
            one, two = np.median([(study(1, *grid), study(2, *grid)) for _ in range(runs)], axis=0)
            a, b = (pd.read_csv(folder / jobs / "study.csv").drop(columns="seconds") for jobs in "12")
            numbers = "the same numbers" if a.equals(b) else "DIFFERENT NUMBERS"
            print(
                f"{size}: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}x, {numbers}",
                flush=True,
            )


if __name__ == "__main__":
    main()
