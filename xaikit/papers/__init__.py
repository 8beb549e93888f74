"""Reruns of the two papers, with each published figure set beside ours."""

from dataclasses import asdict
from importlib import import_module
from typing import Any

import pandas as pd

from xaikit.core.errors import unknown_name
from xaikit.core.progress import Progress, silent
from xaikit.pipeline.arguments import check_numbers

PAPERS = {"md-xai": "xaikit.papers.md_xai", "tenet": "xaikit.papers.tenet"}


def reproduce(
    paper: str, *, seeds: int | None = None, progress: Progress = silent, **options: Any
) -> pd.DataFrame:
    """Rerun a paper's experiments, and set our figures beside its own.

    Parameters
    ----------
    paper
        "md-xai" or "tenet".
    seeds
        How many times each experiment is run.
    progress
        Is called with the name of the current stage, and the share of it that is done.
    **options
        For "tenet", those of `train`.

    Returns
    -------
    DataFrame
        A row for each figure: `section`, `figure`, `paper`, `ours`, `spread` over seeds, and `agrees`, which
        is None where the two cannot be compared.

    Examples
    --------
    >>> xaikit.reproduce("md-xai", seeds=3)
    """
    if paper.casefold() not in PAPERS:
        raise unknown_name("paper", paper, PAPERS)
    check_numbers(0, seeds=seeds)
    module = import_module(PAPERS[paper.casefold()])
    figures = module.rerun(range(seeds or module.SEEDS), progress, **options)
    return pd.DataFrame([asdict(figure) for figure in figures], dtype=object)
