"""Reruns "Towards Model-Driven Explainable AI: Function Identification with Grammatical Evolution"."""

from collections.abc import Iterator

from xaikit.core.progress import Progress
from xaikit.papers import md_xai_iris, md_xai_quadratic
from xaikit.papers.figure import Figure

SEEDS = 20


def rerun(seeds: range, progress: Progress) -> Iterator[Figure]:
    yield from md_xai_quadratic.rerun(seeds, progress)
    yield from md_xai_iris.rerun(seeds, progress)
