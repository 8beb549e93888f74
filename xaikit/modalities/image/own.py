"""A comparison on the user's own model and images."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from xaikit.core import records
from xaikit.core.errors import XaikitError, listed
from xaikit.core.modality import RunConfig
from xaikit.core.threads import slices
from xaikit.data.images.pixels import class_folders, listed_images
from xaikit.metrics import performance
from xaikit.modalities.image.case import ImageReader, are_files, image_case
from xaikit.modalities.image.subject import (
    BACKGROUND_IMAGES,
    ImageComparison,
    dataset_record,
    row_records,
    usual_count,
)
from xaikit.models.image.image_model import ImageModel

MOST_SCORED = 500
"""So many of a folder's images are enough to show the model's accuracy."""


def of_own(model: Any, X: Any, y: Any, config: RunConfig) -> ImageComparison:
    """The first of the given images, or a random draw from a folder.

    Each image's class is in `y`, or else is the subfolder that holds it.
    """
    given = listed_images(X)
    if y is not None and np.shape(y) != (len(given),):
        raise XaikitError(f"y must hold one label for each of the {len(given)} images")
    labels = None if y is None else (y.tolist() if hasattr(y, "tolist") else list(y))
    ids = [Path(one).name if isinstance(one, str | Path) else f"image {n}" for n, one in enumerate(given)]
    order, folders, folder = np.arange(len(given)), None, None
    if isinstance(X, str | Path) and Path(X).expanduser().is_dir():
        folder = Path(X).expanduser()
        ids, folders = [file.relative_to(folder).as_posix() for file in given], class_folders(folder, given)
        labels, order = labels or folders, np.random.default_rng(config.seed).permutation(order)[:MOST_SCORED]
    reader = ImageReader.of(model, config.jobs)

    def read(positions: np.ndarray) -> np.ndarray:
        return reader.images([given[position] for position in positions.tolist()])

    if _is_count(config.background):
        behind = read(order[: config.background or BACKGROUND_IMAGES])
    else:
        behind = reader.images(config.background)
    if not _is_count(config.rows):
        raise XaikitError("on images, rows is a count; pass exactly the images to explain as X")
    chosen = order[: config.rows or usual_count(max(behind.shape[2:]))]
    case = image_case(reader, read(chosen), behind, config, labels=labels or (), folders=folders or ())
    assert isinstance(case.model, ImageModel)
    notes = list(case.model.notes)
    actual: list[str | None] = [None] * len(chosen)
    scored: dict[str, Any] = {"test_score": None, "test_score_interval": None}
    if labels is not None:
        truth = [case.model.names.position(label) for label in labels]
        named = [
            label if n is None else case.model.classes[n] for label, n in zip(labels, truth, strict=True)
        ]
        actual = [str(named[position]) for position in chosen]
        if case.model.classes:
            scored |= _accuracy(case.model, order, truth, read)
            notes += _unknown_labels(labels, truth)
    if folder and not folders and any(entry.is_dir() for entry in folder.iterdir()):
        notes.append("Only the images directly in the folder were read.")
    return ImageComparison(
        case=case,
        dataset=dataset_record(
            case,
            name=folder.resolve().name if folder else "your images",
            target="the class" if case.model.classes else "a value",
            training_rows=0,
            held_out_rows=len(order),
            hash=sha256(case.rows.tobytes()).hexdigest()[:16],
            notes=notes,
        ),
        black_box=records.BlackBox(name=case.model.name, **scored, scale=case.model.scale),
        rows=row_records(case, [ids[position] for position in chosen], actual),
        masks=[np.zeros(case.rows.shape[2:], dtype=bool)] * len(chosen),
        pictures=[
            (reader.preprocessing.picture if are_files(given) else _stretched)(one) for one in case.rows
        ],
    )


def _is_count(option: Any) -> bool:
    return option is None or isinstance(option, int | np.integer)


def _accuracy(model: ImageModel, order: np.ndarray, truth: Sequence[int | None], read: Any) -> dict[str, Any]:
    """On the images whose label is one of the model's classes."""
    known = np.array([position for position in order if truth[position] is not None])
    if not len(known):
        return {}
    guesses = [model.predicted_outputs(read(known[part])) for part in slices(len(known), BACKGROUND_IMAGES)]
    right = np.array([truth[position] for position in known])
    return performance.score(right, np.concatenate(guesses), "classification").named("test_score")


def _unknown_labels(labels: Sequence[Any], truth: Sequence[int | None]) -> list[str]:
    unknown = dict.fromkeys(label for label, place in zip(labels, truth, strict=True) if place is None)
    return [f"The model has no class called {listed(unknown)}, so those images are not scored."] * bool(
        unknown
    )


def _stretched(image: np.ndarray) -> Image.Image:
    """To fill the range, because how the image was normalised is not known."""
    planes = np.moveaxis(image, 0, 2) if len(image) == 3 else image.mean(axis=0)
    return Image.fromarray((255 * (planes - planes.min()) / (np.ptp(planes) or 1)).astype(np.uint8))
