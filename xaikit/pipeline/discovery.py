"""What `xaikit discover` does: find a table's white box, score it on held-out rows, and describe it."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from xaikit import __version__
from xaikit.core.progress import Progress, silent
from xaikit.data.tables.table import Table
from xaikit.pipeline.arguments import check_numbers
from xaikit.whitebox import WhiteBox, bootstrap_score, discover, summarise
from xaikit.whitebox.evidence import score_without_exceptions
from xaikit.whitebox.search.discover import JUDGING_ROWS


def discover_table(
    table: Table,
    *,
    seed: int = 0,
    grammar: str | Path | None = None,
    knowledge: Path | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    effort: float = 1.0,
    progress: Progress = silent,
) -> tuple[WhiteBox, dict[str, Any]]:
    """The model, and the data of its report.

    A large table can spare its held-out rows. A small one cannot, nor can a dated one, whose held-out rows
    are its latest. Their model is sought on all rows, and the score is that of a second search without those.
    """
    check_numbers(seed, jobs=jobs)
    search = partial(
        discover,
        task=table.task,
        target=table.target,
        seed=seed,
        grammar=grammar,
        knowledge=knowledge,
        jobs=jobs,
        effort=effort,
        progress=progress,
    )
    training, held_out = table.split(seed)
    can_spare = len(training.y) >= JUDGING_ROWS and table.times is None
    if can_spare:
        found = trial = search(training.X, training.y, time_limit=time_limit)
    else:
        found = trial = search(table.X, table.y, time_limit=time_limit and 0.6 * time_limit)
        if found.stopped != "interrupt":
            trial = search(training.X, training.y, time_limit=time_limit and 0.4 * time_limit)
    is_scored = trial.stopped != "interrupt" or can_spare
    score = _score(trial.model, held_out, seed) if is_scored else None
    data = {
        "dataset": {"name": table.name, "rows": len(table.y), "task": table.task, "notes": list(table.notes)},
        "white_box": summarise(found.model, table.X, table.y, found.front),
        "score": score and {**score, "same_model": str(trial.model) == str(found.model)},
        "run": {
            "seed": seed,
            "seconds": found.seconds,
            "stopped": found.stopped,
            "interrupted": trial.stopped == "interrupt",
            "version": __version__,
        },
    }
    return found.model, data


def _score(model: WhiteBox, held_out: Table, seed: int) -> dict[str, Any]:
    """A law is also scored without its exceptions."""
    X, y = held_out.X, held_out.y
    score = {**asdict(bootstrap_score(model, X, y, seed=seed)), "rows": len(y)}
    return score | {"without_exceptions": score_without_exceptions(model, X, y)}
