"""An image's classes and words."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch

from xaikit.core.progress import Progress, silent
from xaikit.data.images.pixels import Source, listed_images
from xaikit.tenet.batches import in_batches
from xaikit.tenet.network import TENet
from xaikit.tenet.scores import TOP_CLASSES, TOP_WORDS


@torch.no_grad()
def describe_images(
    network: TENet, images: Source | Sequence[Source], progress: Progress = silent
) -> pd.DataFrame:
    """Name each image's classes and words.

    Parameters
    ----------
    network
        A TENet, from `xaikit.train` or `xaikit.load_network`.
    images
        A file, a folder, a Pillow image, or a list of files or images.

    Returns
    -------
    DataFrame
        A row for each image: its likeliest class, that class's probability, its top classes and words.

    Examples
    --------
    >>> xaikit.describe_images(network, "photos/")
    """
    sources = listed_images(images)
    design, rows = network.design, []
    for batch in in_batches(network, sources):
        for outputs in network(batch).sigmoid().tolist():
            classes = ranked(design.classes, outputs[: len(design.classes)], TOP_CLASSES)
            words = ranked(design.words, outputs[len(design.classes) :], TOP_WORDS)
            rows.append((*next(iter(classes.items())), ", ".join(classes), ", ".join(words)))
        progress("Predicting", len(rows) / len(sources))
    frame = pd.DataFrame(rows, columns=["prediction", "probability", "classes", "words"])
    frame.insert(0, "image", [str(s if isinstance(s, str | Path) else n) for n, s in enumerate(sources)])
    return frame


def ranked(names: Sequence[object], probabilities: Sequence[float], top: int) -> dict[str, float]:
    """The `top` likeliest names, in order. A class id with no name is never one of them."""
    named = [
        (str(name), float(value)) for name, value in zip(names, probabilities, strict=True) if name != ""
    ]
    return dict(sorted(named, key=lambda pair: -pair[1])[:top])
