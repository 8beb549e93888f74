"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Done = TypeVar("Done")

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the share of that stage that is done (0 to 1)."""


def silent(stage: str, done: float) -> None:
    """The default: report nothing."""


def counted(results: Iterable[Done], total: int, progress: Progress, stage: str) -> Iterator[Done]:
    """The results as they come, each reported as one more of `total`."""
    for done, result in enumerate(results, 1):
        progress(stage, done / total)
        yield result
