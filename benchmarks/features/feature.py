"""One row of the benchmark."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Prepare = Callable[[Path], Callable[[], object]]
"""From an input's folder to the work to time."""
FEW_ROWS = 20


@dataclass(frozen=True)
class Feature:
    ours: Prepare
    command: str = ""
    peer_name: str = ""
    peer: Prepare | None = None
    compiles: bool = False
    """Also time the command's first run ever, in which Numba compiles."""


class Seconds(float):
    """Returned by work that has timed itself."""


def scaled(work: Callable, rows, few: int = FEW_ROWS, spent: float = 0.0) -> Seconds | None:
    """For a peer that would take minutes: its time on the first rows, scaled up to them all."""
    began = time.process_time()
    work(rows[:few])
    return None if len(rows) <= few else Seconds(spent + (time.process_time() - began) * len(rows) / few)
