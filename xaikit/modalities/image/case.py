"""From a model and images to the case that every image explainer gets."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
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
from xaikit.core.threads import in_threads
from xaikit.data.images.pixels import listed_images
from xaikit.data.images.regions import REGIONS, median_colour, superpixels
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table
from xaikit.imputers.fill import Fill
from xaikit.models.adapters.outputs import outputs_to_explain
from xaikit.models.differentiable import LIKELIEST
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.loading import LoadedModel, load_image_model
from xaikit.models.image.preprocessing import Preprocessing, preprocessing_of
from xaikit.tenet.hardware import using_threads
from xaikit.tenet.network import TENet

MOST_IMAGES = 1000
MOST_REGIONS = 100
FEWEST_VALUES_FOR_THREADS = 3 * 128 * 128


def for_images(explainer: Any) -> Explainer:
    """An explainer may have another form for images."""
    return explainer.for_images() if hasattr(explainer, "for_images") else explainer


@dataclass(frozen=True)
class ImageReader:
    """Turns what the user gave as images into what one model takes."""

    model: LoadedModel
    jobs: int | None

    @classmethod
    def of(cls, model: Any, jobs: int | None = 1) -> "ImageReader":
        return cls(load_image_model(model), jobs)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return preprocessing_of(self.model)

    def images(self, given: Any) -> np.ndarray:
        """(images, channels, height, width) floats, from a batch as the model takes it, or from files."""
        given = listed_images(given)
        if len(given) > MOST_IMAGES:
            raise XaikitError(f"{len(given):,} images were given; the limit is {MOST_IMAGES:,} at a time")
        if are_files(given):
            return self.preprocessing.images(given, self.jobs)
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

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed in order to read files, if any were read."""
        return (self.model.guess,) if self.model.guess and "preprocessing" in vars(self) else ()


def are_files(given: Sequence[Any]) -> bool:
    return len(given) > 0 and isinstance(given[0], str | Path | Image.Image)


def image_case(
    reader: ImageReader,
    images: np.ndarray,
    background: np.ndarray,
    config: RunConfig,
    *,
    predict: bool = True,
    labels: Sequence[Any] = (),
    folders: Sequence[str] = (),
) -> Case:
    """A hidden region takes the background's median colour.

    Without `predict`, finding each image's likeliest class is left to the explainer. The images' `labels`
    and class `folders` help to tell what the model's outputs mean.
    """
    count, label = config.regions or REGIONS, config.explained_class
    if not 2 <= count <= MOST_REGIONS:
        raise XaikitError(f"regions must lie between 2 and {MOST_REGIONS}, not {count}")
    if background.shape[1] != images.shape[1]:
        raise XaikitError(
            f"the images have {images.shape[1]} channels, and the background {background.shape[1]}"
        )
    classifies = label is not None or set(labels) == {0, 1} or _are_two_names(set(labels))
    model = ImageModel.of(
        reader.model,
        images[0],
        classifies=classifies,
        folders=sorted(set(folders)),
        notes=reader.notes,
        scale=config.output,
    )
    if label is not None and (position := model.names.position(label)) is not None:
        label = model.classes[position]
    if predict or label is not None or len(model.classes) == 2:
        outputs = outputs_to_explain(model, images, label)
    else:
        outputs = np.full(len(images), LIKELIEST)
    config.progress("cutting the images into regions", 0.0)
    jobs = config.jobs if images[0].size >= FEWEST_VALUES_FOR_THREADS else 1
    regions = in_threads(lambda image: superpixels(image, count).astype(np.uint8), images, jobs)
    return Case(
        model,
        images,
        outputs=outputs,
        background=median_colour(background, jobs)[:, None, None] * np.ones_like(images[:1]),
        features=tuple(f"region {number + 1}" for number in range(count)),
        discrete=np.ones(count, dtype=bool),
        seed=config.seed,
        regions=np.stack(list(regions)),
        jobs=config.jobs,
        progress=config.progress,
        remember=config.remember,
        modality="image",
        imputer=Fill(),
    )


def explain_images(model: Any, given: Any, explainer: Explainer, config: RunConfig) -> Explanation:
    reader, explainer = ImageReader.of(model, config.jobs), for_images(explainer)
    images = reader.images(given)
    behind = images if config.background is None else reader.images(config.background)
    with threads_for(reader.model.module, config.jobs):
        predict = not getattr(explainer, "finds_the_class", False)
        case = image_case(reader, images, behind, config, predict=predict)
        assert isinstance(case.model, ImageModel)
        if hasattr(explainer, "learning_from") and case.model.words and config.background is not None:
            outputs = np.vstack([case.model.module.predict(image[None]) for image in behind])
            predicted = outputs[:, : len(case.model.classes)] > 0.5
            explainer = explainer.learning_from(word_table(case.model, outputs, predicted))
        own = run_explainer(explainer, case)
        explanation = replace(own.about(case), regions=case.regions)
    for note in case.model.notes:
        warnings.warn(note, stacklevel=4)
    return explanation if predict else replace(explanation, explained_class=own.explained_class)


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


def _are_two_names(labels: set[Any]) -> bool:
    return len(labels) == 2 and all(isinstance(label, str) for label in labels)
