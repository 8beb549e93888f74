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
    """One row for each figure: `section`, `figure`, `paper`, `ours`, `spread` over seeds, and `agrees`.

    `agrees` is None where the two cannot be compared. The options of "tenet" are those of `xaikit.train`.
    """
    if paper.casefold() not in PAPERS:
        raise unknown_name("paper", paper, PAPERS)
    check_numbers(0, seeds=seeds)
    module = import_module(PAPERS[paper.casefold()])
    figures = module.rerun(range(seeds or module.SEEDS), progress, **options)
    return pd.DataFrame([asdict(figure) for figure in figures], dtype=object)
