"""Reruns "Task and Explanation Network": its recipe, on whatever COCO is given."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaikit.core.progress import Progress
from xaikit.papers.figure import Figure
from xaikit.tenet.scores import PAPER
from xaikit.tenet.training import train

SEEDS = 1
TRAINING_IMAGES = 118_287
RECIPE: dict[str, Any] = {"epochs": 20, "size": 400, "batch_size": 32, "full": True, "keep_stop_words": True}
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
    setup = [
        Figure.of("The recipe", "training images", str(TRAINING_IMAGES), [images]),
        *(
            Figure.of("The recipe", name, str(RECIPE[name]), [settings[name]])
            for name in ("epochs", "size", "batch_size")
        ),
        Figure("The recipe", "backbone", " or ".join(PAPER), backbone, agrees=backbone in PAPER),
    ]
    yield from setup
    comparable = all(figure.agrees for figure in setup)
    section = "Table 2: held-out accuracy" + ("" if comparable else " (not comparable: the recipe differs)")
    quoted = backbone if backbone in PAPER else "resnet50"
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
