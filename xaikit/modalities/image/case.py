"""From a model and images to the case that every image explainer gets."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer, Explanation
from xaikit.core.modality import RunConfig
from xaikit.core.runs import run_explainer
from xaikit.data.images.pixels import listed_images, read_pixels
from xaikit.data.images.regions import REGIONS, median_colour, superpixels
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table
from xaikit.imputers.fill import Fill
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.differentiable import LIKELIEST
from xaikit.models.image.image_model import ImageModel
from xaikit.tenet.checkpoint import load_network
from xaikit.tenet.hardware import using_threads
from xaikit.tenet.network import TENet

MOST_IMAGES = 1000
MOST_REGIONS = 100


def for_images(explainer: Any) -> Explainer:
    """An explainer may have another form for images."""
    return explainer.for_images() if hasattr(explainer, "for_images") else explainer


def as_model(model: Any) -> Any:
    return load_network(model) if isinstance(model, str | Path) else model


def as_images(given: Any, model: Any) -> np.ndarray:
    """(images, channels, height, width) floats, from a batch as the model takes it, or from files."""
    given = listed_images(given)
    if len(given) > MOST_IMAGES:
        raise XaikitError(f"{len(given):,} images were given; the limit is {MOST_IMAGES:,} at a time")
    if len(given) and isinstance(given[0], str | Path | Image.Image):
        return _from_files(given, model)
    if not len(given) or not _holds_floats(given[0]):
        raise XaikitError("images must be files, or floats of shape (images, channels, height, width)")
    is_batch = isinstance(given, np.ndarray | torch.Tensor)
    if not is_batch and len({np.shape(image) for image in given}) > 1:
        raise XaikitError("images given as arrays must all have one shape")
    images = _as_floats(given) if is_batch else np.stack([_as_floats(image) for image in given])
    if images.ndim != 4 or not np.isfinite(images).all():
        raise XaikitError(
            f"images must be finite, of shape (images, channels, height, width), not {images.shape}"
        )
    return images


def image_case(
    model: Any, images: np.ndarray, background: np.ndarray, config: RunConfig, *, predict: bool = True
) -> Case:
    """A hidden region takes the background's median colour.

    Without `predict`, finding each image's likeliest class is left to the explainer.
    """
    count = config.regions or REGIONS
    if not 2 <= count <= MOST_REGIONS:
        raise XaikitError(f"regions must lie between 2 and {MOST_REGIONS}, not {count}")
    if background.shape[1] != images.shape[1]:
        raise XaikitError(
            f"the images have {images.shape[1]} channels, and the background {background.shape[1]}"
        )
    black_box = ImageModel.of(model, images[0])
    if predict or config.explained_class is not None:
        outputs = outputs_to_explain(black_box, images, config.explained_class)
    else:
        outputs = np.full(len(images), LIKELIEST)
    config.progress("cutting the images into regions", 0.0)
    return Case(
        black_box,
        images,
        outputs=outputs,
        background=median_colour(background)[:, None, None] * np.ones_like(images[:1]),
        features=tuple(f"region {number + 1}" for number in range(count)),
        discrete=np.ones(count, dtype=bool),
        seed=config.seed,
        regions=np.stack([superpixels(image, count).astype(np.uint8) for image in images]),
        jobs=config.jobs,
        progress=config.progress,
        remember=config.remember,
        modality="image",
        imputer=Fill(),
    )


def explain_images(model: Any, given: Any, explainer: Explainer, config: RunConfig) -> Explanation:
    model, explainer = as_model(model), for_images(explainer)
    images = as_images(given, model)
    behind = images if config.background is None else as_images(config.background, model)
    with threads_for(model, config.jobs):
        case = image_case(
            model, images, behind, config, predict=not getattr(explainer, "finds_the_class", False)
        )
        assert isinstance(case.model, ImageModel)
        if hasattr(explainer, "learning_from") and case.model.words and config.background is not None:
            outputs = np.vstack([case.model.module.predict(image[None]) for image in behind])
            predicted = outputs[:, : len(case.model.classes)] > 0.5
            explainer = explainer.learning_from(word_table(case.model, outputs, predicted))
        return replace(run_explainer(explainer, case), regions=case.regions)


def threads_for(model: Any, jobs: int | None) -> AbstractContextManager[Any]:
    return using_threads((model.threads if isinstance(model, TENet) else None) or jobs)


def word_table(model: ImageModel, outputs: np.ndarray, classes: np.ndarray) -> Table:
    """What `ge` learns from: each word's probability in `outputs`, and a flag for each class."""
    words = pd.DataFrame(outputs[:, len(model.classes) :], columns=list(model.words))
    return Table("words", words, classes, "classes", "classification", Schema.of(words))


def _holds_floats(array: Any) -> bool:
    return (
        array.is_floating_point() if isinstance(array, torch.Tensor) else np.asarray(array).dtype.kind == "f"
    )


def _as_floats(array: Any) -> np.ndarray:
    if isinstance(array, torch.Tensor):
        array = array.detach().cpu().float().numpy()
    return np.ascontiguousarray(array, np.float32)


def _from_files(sources: Any, model: Any) -> np.ndarray:
    """Only where the model says how it wants its pixels, since a wrong scale would go unnoticed."""
    if isinstance(model, TENet):
        size, mean, spread = model.design.size, 0, 1
    elif settings := getattr(model, "pretrained_cfg", None):
        size, mean, spread = settings["input_size"][-1], settings["mean"], settings["std"]
    else:
        raise XaikitError(
            f"pass a tensor of images, resized and normalised as {type(model).__name__} takes them"
        )
    pixels = read_pixels(sources, size) / np.float32(255)
    return np.moveaxis((pixels - np.float32(mean)) / np.float32(spread), 3, 1).copy()
