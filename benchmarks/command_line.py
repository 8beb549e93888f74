"""Wall time of whole commands, beside a plain script that runs only stock LIME and TreeSHAP.

python benchmarks/command_line.py [--runs 5]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from xaikit.data.tables.quadratic import roots


def seconds(arguments: list[str]) -> float:
    # An empty cache each time: a run pays for filling it, and gains nothing from the run before.
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XAIKIT_CACHE": cache}
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        training, held_out = roots().split(seed=0)
        np.savetxt(Path(folder, "training.csv"), np.column_stack([training.X, training.y]), delimiter=",")
        np.savetxt(Path(folder, "rows.csv"), held_out.X[:100], delimiter=",")
        compare = ["-m", "xaikit", "compare", "--dataset", "quadratic", "--out", folder]
        commands = {
            "xaikit --help": ["-m", "xaikit", "--help"],
            "xaikit list": ["-m", "xaikit", "list"],
            "xaikit compare": [*compare, "--force"],
            "only lime, shap": [*compare, "--explainers", "lime,shap", "--force"],
            "stock script": [str(Path(__file__).with_name("stock_script.py")), folder],
        }
        # The first round compiles and warms the system's file cache.
        times = np.array([[seconds(command) for command in commands.values()] for _ in range(runs + 1)])[1:]
    for name, median in zip(commands, np.median(times, axis=0), strict=True):
        print(f"{name:16}{median:6.2f} s")


if __name__ == "__main__":
    main()
