"""Peak memory of `xaikit train` and `xaikit compare` as the data set grows tenfold.

python benchmarks/images/memory.py [--images 2000,20000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from xaikit.data.images.shapes import generate


def peak_megabytes(arguments: str, scratch: Path) -> float:
    command = [sys.executable, "-m", "xaikit", *arguments.split(), "--dataset=shapes", "--data-dir=data"]
    environment = os.environ | {"XAIKIT_CACHE": str(scratch / "cache")}
    process = subprocess.Popen(command, cwd=scratch, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"xaikit {arguments} failed")
    return usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", default="2000,20000")
    runs = {
        "fast": "train --backbone mobilenet_v3_small --size 32 --epochs 2 --out fast",
        "full": "train --epochs 1 --size 32 --out full",
        "compare": "compare --model full --rows 4 --explainers lime,shap,gradcam",
    }
    for count in map(int, parser.parse_args().images.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            generate(Path(scratch, "data"), {"train2017": count, "val2017": count // 10})
            peaks = (f"{name} {peak_megabytes(run, Path(scratch)):,.0f} MB" for name, run in runs.items())
            print(f"{count:,} images:", ", ".join(peaks), flush=True)


if __name__ == "__main__":
    main()
