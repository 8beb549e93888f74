"""Every feature, from Python and from the command line, on a small and a large input, beside its peer.

    pip install ".[test,torch]" ./plugins/xaikit-text
    pip install quantus pyoperon cpmpy python-sat shapiq woodelf-explainer interpret-core
    python benchmarks/all.py [FEATURE ...] [--keep FOLDER]

Everything runs on one thread and is timed in CPU seconds. docs/benchmarks.md says what each column means.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
sys.path += [str(HERE / "whitebox"), str(HERE / "images")]

from features import FEATURES, SIZES, inputs  # noqa: E402
from features.feature import Seconds  # noqa: E402

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)
HEADER = [
    "feature",
    "input",
    "Python",
    "cold",
    "MB",
    "command",
    "cold",
    "MB",
    "peer",
    "warm",
    "cold",
    "MB",
    "ratio",
]


def timed(work) -> float:
    """The median of three calls, or of as many as fit in a third of a second. Past five seconds, of fewer."""
    times, began = [], time.process_time()
    while time.process_time() - began < (5 if len(times) < 3 else 0.3):
        started = time.process_time()
        own = work()
        times.append(own if isinstance(own, Seconds) else time.process_time() - started)
    return median(times)


def measure_here(name: str, side: str, folder: Path) -> None:
    """In a fresh process: the first call with its imports, then warm calls on each input."""
    warnings.simplefilter("ignore")
    prepare, found = getattr(FEATURES[name], side), {}
    for size in SIZES:
        work = prepare(folder / size)
        if not found:
            own = work()
            found["cold"] = None if isinstance(own, Seconds) else time.process_time()
        found[size] = timed(work), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    (folder / f"{name}.json").write_text(json.dumps(found))


def run(arguments: list[str], *, compiled: bool = True) -> tuple[float, float]:
    """A process's CPU seconds and peak megabytes. Its cache starts empty, so no earlier run serves it."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        environment = os.environ | ONE_THREAD | {"XAIKIT_CACHE": cache}
        environment |= {} if compiled else {"NUMBA_CACHE_DIR": cache}
        child = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            output.seek(0)
            raise RuntimeError(output.read().strip().splitlines()[-1])
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(name: str, side: str, folder: Path) -> dict:
    run([__file__, name, "--side", side, "--keep", str(folder)])
    return json.loads((folder / f"{name}.json").read_text())


def rows_of(name: str, folder: Path):
    feature, absent = FEATURES[name], {"cold": None} | dict.fromkeys(SIZES, (None, None))
    ours = measure(name, "ours", folder)
    theirs = measure(name, "peer", folder) if feature.peer else absent
    for size in SIZES:
        is_small, command, first_ever = size == SIZES[0], (None, None), None
        if feature.command:
            values = {"folder": shlex.quote(str(folder / size)), **inputs.settings(folder / size)}
            arguments = ["-m", "xaikit", *shlex.split(feature.command.format(**values))]
            command = run(arguments)
            first_ever = run(arguments, compiled=False)[0] if is_small and feature.compiles else None
        (warm, memory), (peer, peer_memory) = ours[size], theirs[size]
        figures = [seconds(warm), seconds(is_small and ours["cold"]), whole(memory)]
        figures += [seconds(command[0]), seconds(first_ever), whole(command[1]), feature.peer_name]
        figures += [seconds(peer), seconds(is_small and theirs["cold"]), whole(peer_memory)]
        yield [name, size, *figures, f"**{ratio(peer / warm)}**" if peer else ""]


def seconds(value) -> str:
    return (
        ""
        if not value
        else f"{value:.0f}"
        if value >= 10
        else f"{value:.5f}"
        if value < 1e-4
        else f"{value:.2g}"
    )


def ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def whole(value) -> str:
    return f"{value:.0f}" if value else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, to use them again")
    parser.add_argument("--side", choices=["inputs", "ours", "peer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"no such feature: {', '.join(unknown)}")
    if options.side:
        is_inputs = options.side == "inputs"
        return (
            inputs.write(options.keep)
            if is_inputs
            else measure_here(*options.features, options.side, options.keep)
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        # In a process of its own, since a child's peak memory starts from its parent's.
        run([__file__, "--side", "inputs", "--keep", str(folder)])
        print("|", " | ".join(HEADER), "|\n" + "|---" * len(HEADER) + "|")
        for name in options.features or FEATURES:
            try:
                for row in rows_of(name, folder):
                    print("|", " | ".join(row), "|", flush=True)
            except RuntimeError as error:
                print(f"| {name} | failed: {error} |", flush=True)
    return None


if __name__ == "__main__":
    main()
