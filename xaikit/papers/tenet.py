"""Reruns "Task and Explanation Network": its recipe, on whatever COCO is given."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.progress import Progress
from xaikit.papers.figure import Figure
from xaikit.tenet.backbones import TORCHVISION_WEIGHTS
from xaikit.tenet.scores import PAPER
from xaikit.tenet.training import train

SEEDS = 1
TRAINING_IMAGES = 118_287
RECIPE: dict[str, Any] = {"epochs": 20, "size": 400, "batch_size": 32, "paper": True}
SCORES = ("task", "explanation", "overall")


def rerun(
    seeds: range,
    progress: Progress,
    *,
    backbone: str = "resnet50",
    out: str | Path = "reports/reproduce-tenet",
    **options: Any,
) -> Iterator[Figure]:
    """We agree if our runs overlap the paper's ten. With other data or settings there is no comparing."""
    settings = RECIPE | options
    runs = [
        train(
            "coco", backbone=backbone, out=Path(out, f"seed-{seed}"), seed=seed, progress=progress, **settings
        ).metrics
        for seed in seeds
    ]
    images = runs[0]["dataset"]["training"]
    recipe = runs[0]["recipe"]
    weights = recipe["backbone"] if recipe["pretrained"] else "random"
    quoted = next((name for name, own in TORCHVISION_WEIGHTS.items() if own == weights), None)
    changed = [name for name, usual in (("paper", True), ("keep_stop_words", False)) if recipe[name] != usual]
    setup = [
        Figure.of("The recipe", "training images", str(TRAINING_IMAGES), [images]),
        *(
            Figure.of("The recipe", name, str(RECIPE[name]), [settings[name]])
            for name in ("epochs", "size", "batch_size")
        ),
        Figure(
            "The recipe",
            "weights",
            " or ".join(TORCHVISION_WEIGHTS.values()),
            weights,
            agrees=quoted is not None,
        ),
        # Batch norm is live, so it would see only each process's share of a batch.
        Figure.of("The recipe", "processes", "1", [int(os.environ.get("WORLD_SIZE", 1))]),
        Figure("The recipe", "other options", "none", ", ".join(changed) or "none", agrees=not changed),
    ]
    yield from setup
    comparable = all(figure.agrees for figure in setup)
    section = "Table 2: held-out accuracy" + ("" if comparable else " (not comparable: the recipe differs)")
    quoted = quoted or "resnet50"
    for name, (low, high) in zip(SCORES, PAPER[quoted], strict=True):
        ours = [run[name] for run in runs]
        agrees = round(min(ours), 3) <= high and round(max(ours), 3) >= low if comparable else None
        yield replace(
            Figure.of(section, name, f"{high:.3f}", ours),
            paper=f"{low:.3f} to {high:.3f} ({quoted})",
            agrees=agrees,
        )
    yield Figure.of(
        section, "overall, always guessing the most frequent", None, [runs[0]["most_frequent"]["overall"]]
    )
