"""Wall time on one core and on several, with the share of the work that did not spread. Needs quiet cores.

    python benchmarks/two_cores.py [JOB ...] [--jobs 2] [--runs 3]

Each job runs as a Python call in a warm process, and as a whole command. The serial share is Amdahl's: the
part that, left to one core, would give the measured gain. It counts cores that wait for each other too.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from command_line import seconds
from sklearn.datasets import load_diabetes, load_wine, make_classification

import xaikit
from xaikit.whitebox import discover

Job = tuple[Callable[[int], object], str]
"""A call that gives its findings for a number of cores, and the same job as a command."""


def comparison(explainers: str, rows: int) -> Job:
    def work(jobs: int) -> object:
        result = xaikit.compare(dataset="table.csv", target="y", explainers=explainers, rows=rows, jobs=jobs)
        return result.row_scores.to_csv()

    return work, f"compare --dataset table.csv --target y --explainers {explainers} --rows {rows}"


def search(name: str, task: str, effort: int) -> Job:
    def work(jobs: int) -> object:
        X = pd.read_csv(f"{name}.csv")
        return discover(X, X.pop("y").to_numpy(), task=task, effort=effort, jobs=jobs).model

    return work, f"discover --dataset {name}.csv --target y --effort {effort}"


def study() -> Job:
    datasets = "iris,wine.csv:target=target,diabetes.csv:target=target"

    def work(jobs: int) -> object:
        return (
            xaikit.study(datasets, "tree,linear", seeds=8, jobs=jobs).table.drop(columns="seconds").to_csv()
        )

    return work, f"study --datasets {datasets} --models tree,linear --seeds 8"


JOBS = {
    "compare-lime-shap": comparison("lime,shap", 2000),
    "compare": comparison("lime,shap,ge", 2000),
    "compare-100-rows": comparison("lime,shap,ge", 100),
    "search-formula": search("noisy", "regression", 10),
    "search-rules": search("table", "classification", 10),
    "search-hard-law": search("hard", "regression", 1),
    "study": study(),
}


def write_tables() -> None:
    X, y = make_classification(12_000, 12, n_informative=7, n_redundant=0, random_state=21)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("table.csv", index=False)
    random = np.random.default_rng(21)
    X = pd.DataFrame(random.uniform(1, 3, (2000, 6)), columns=[*"abcdef"])
    noisy = np.sin(X.a * X.b) / (X.c + X.d**2) + np.cos(X.e / X.f) + random.normal(0, 0.02, len(X))
    X.assign(y=noisy).to_csv("noisy.csv", index=False)
    X.assign(y=X.a / (X.b + X.c) * (1 - ((9 + X.d) / (9 + X.e)) ** (3 * X.f))).to_csv("hard.csv", index=False)
    for name, load in (("wine", load_wine), ("diabetes", load_diabetes)):
        load(as_frame=True).frame.to_csv(f"{name}.csv", index=False)


def in_python(work: Callable[[int], object], findings: list[object], jobs: int) -> float:
    started = time.perf_counter()
    findings.append(work(jobs))
    return time.perf_counter() - started


def as_command(command: str, jobs: int) -> float:
    return seconds(["-m", "xaikit", *command.split(), f"--jobs={jobs}", "--out=out", "--force"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    write_tables()
    comparison("lime,shap,ge", 10)[0](1)  # loads the kernels
    for name in options.names or JOBS:
        (work, command), findings, cells = JOBS[name], list[object](), []
        for run in (partial(in_python, work, findings), partial(as_command, command)):
            one, more = np.median([(run(1), run(options.jobs)) for _ in range(options.runs)], axis=0)
            serial = (options.jobs * more / one - 1) / (options.jobs - 1)
            cells.append(f"{one:.1f} | {more:.1f} | **{one / more:.2f}** | {serial:.0%}")
        differs = "" if all(one == findings[0] for one in findings) else " DIFFERENT FINDINGS"
        print(f"| {name} | {' | '.join(cells)} |{differs}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
