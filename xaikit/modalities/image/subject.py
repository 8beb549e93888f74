"""What a comparison on images is about: a data set and its TENet, or the user's own model and images."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from xaikit.core import records
from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer
from xaikit.core.modality import LocalFit, ModelAndData, Reference, RunConfig
from xaikit.core.progress import Progress
from xaikit.core.runs import Run
from xaikit.data.images.annotations import ImageSet, Photo
from xaikit.data.images.masks import class_mask
from xaikit.data.images.pixels import Source
from xaikit.data.images.regions import region_sums
from xaikit.data.tables.table import Table
from xaikit.modalities.image.case import (
    MOST_IMAGES,
    ImageReader,
    for_images,
    image_case,
    threads_for,
    word_table,
)
from xaikit.modalities.image.fading import fading_slopes
from xaikit.modalities.image.gallery import gallery_records
from xaikit.modalities.image.reference import HeldOut, find_reference
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.loading import FILE_SUFFIXES, load_image_model
from xaikit.models.image.surrogate import MEASURED_ERROR
from xaikit.tenet.features import FeatureStore, chunks_of, fingerprint
from xaikit.tenet.hardware import using_threads
from xaikit.tenet.network import TENet
from xaikit.tenet.training import default_network, evaluate, logits_of
from xaikit.tenet.vocabulary import Labels

FEW_IMAGES, MANY_IMAGES = 8, 50
SMALL_SIZE = 96
BACKGROUND_IMAGES = 32
WORD_TABLE_CHUNKS = 40


@dataclass(frozen=True, kw_only=True)
class ImageComparison(ModelAndData):
    pictures: Sequence[Source]
    training: Sequence[Photo] = ()
    held_out: HeldOut | None = None

    def adapt(self, explainer: Explainer) -> Explainer:
        explainer = for_images(explainer)
        if hasattr(explainer, "learning_from") and self.training:
            with using_threads(self.case.jobs):
                return explainer.learning_from(words_and_guesses(self.case, self.training)[0])
        return explainer

    def working(self) -> AbstractContextManager[Any]:
        return threads_for(self.case.model.source, self.case.jobs)

    def local_fit(self) -> LocalFit:
        """All regions fade by the same amounts, so an explanation's values are read as slopes as they are."""
        slopes = self.case.remember(fading_slopes, self.case)
        return LocalFit(slopes, np.ones(slopes.shape[1:]), attrgetter("comparable"))

    def reference(self, runs: Mapping[str, Run]) -> Reference | None:
        return None if self.held_out is None else find_reference(self.case, runs, self.held_out)

    def sections(self, runs: Mapping[str, Run], conflict: np.ndarray) -> dict[str, Any]:
        # The summary opens with these notes, and an estimate must say that it is one.
        estimates = [(name, run.explanation.method) for name, run in runs.items()]
        self.dataset.notes.extend(
            f"{name} rests on {how}." for name, how in estimates if MEASURED_ERROR in how
        )
        return {"gallery": gallery_records(self.case, runs, self.pictures, self.masks, conflict)}


def of_dataset(images: ImageSet, model: Any, config: RunConfig) -> ImageComparison:
    """Held-out images, drawn at random."""
    if (config.rows or 0) > MOST_IMAGES:
        raise XaikitError(f"at most {MOST_IMAGES:,} images can be explained at a time, not {config.rows:,}")
    trained_here = model is None or _names_a_backbone(model)
    network = (
        default_network(images, model, config.progress)
        if trained_here
        else _checked(model, images, config.progress)
    )
    size, reader = network.design.size, ImageReader.of(network, config.jobs)

    def drawn(photos: Sequence[Photo], count: int) -> tuple[list[Photo], np.ndarray]:
        chosen = [
            photos[place] for place in np.random.default_rng(config.seed).permutation(len(photos))[:count]
        ]
        return chosen, reader.images([photo.path for photo in chosen])

    photos, pixels = drawn(images.held_out, config.rows or usual_count(size))
    case = image_case(reader, pixels, drawn(images.training, BACKGROUND_IMAGES)[1], config)
    masks = [class_mask(photo, label, size) for photo, label in zip(photos, case.outputs, strict=True)]
    held_out = HeldOut(*words_and_guesses(case, images.held_out))
    scores = evaluate(network, images, progress=config.progress)
    labels = [(photo.path.name, photo.classes, photo.captions) for photo in images.training + images.held_out]
    dataset: dict[str, Any] = {
        "name": images.name,
        "target": "whether each explained class is present",
        "training_rows": len(images.training),
        "held_out_rows": len(images.held_out),
        "hash": fingerprint(labels)[:16],
        "notes": [
            f"TENet's top 3 classes score {_beside(scores, 'task')}, "
            f"and its top 10 words {_beside(scores, 'explanation')}.",
            f"{sum(mask.any() for mask in masks)} of the explained images hold the explained class.",
        ],
    }
    black_box = records.BlackBox(
        name=f"TENet ({network.design.backbone})",
        **held_out.accuracy(case).named("test_score"),
        trained_here=trained_here,
        scale=case.model.scale,
        tenet=scores,
    )
    actual = [", ".join(images.classes[label] for label in photo.classes) or "no object" for photo in photos]
    return ImageComparison(
        case=case,
        dataset=dataset_record(case, **dataset),
        black_box=black_box,
        rows=row_records(case, [photo.path.name for photo in photos], actual),
        masks=masks,
        pictures=[photo.path for photo in photos],
        training=images.training,
        held_out=held_out,
    )


def dataset_record(case: Case, *, notes: list[str], **own: Any) -> records.Dataset:
    return records.Dataset(
        **own,
        rows=own["training_rows"] + own["held_out_rows"],
        features=list(case.features),
        task="classification" if case.model.classes else "regression",
        classes=list(case.model.classes),
        background_rows=len(case.background),
        notes=[f"A row is an image, and its features are {len(case.features)} regions.", *notes],
    )


def row_records(case: Case, ids: list[Any], actual: list[Any]) -> records.Rows:
    """A region's "value" is its share of the image."""
    assert case.regions is not None
    shares = region_sums(np.ones(case.regions.shape, np.uint8), case.regions) / case.regions[0].size
    return records.Rows.of(case, ids=ids, values=shares.tolist(), actual=actual)


def usual_count(size: int) -> int:
    return MANY_IMAGES if size <= SMALL_SIZE else FEW_IMAGES


def _names_a_backbone(model: Any) -> bool:
    """A timm name may hold a dot, as in resnet18.a1_in1k."""
    if not isinstance(model, str):
        return False
    path = Path(model)
    return not (path.exists() or path.parent.name or path.suffix.lower() in FILE_SUFFIXES)


def _checked(model: Any, images: ImageSet, progress: Progress) -> TENet:
    if not isinstance(network := load_image_model(model).module, TENet):
        raise XaikitError(
            f"on {images.name} the model must be a TENet, its checkpoint or a backbone's name;"
            " for any other network, give a folder of pictures as the data set"
        )
    images.provide(progress)
    if network.design.classes != images.classes:
        raise XaikitError(f"the model was trained on other classes than those of {images.name}")
    return network


def words_and_guesses(case: Case, photos: Sequence[Photo]) -> tuple[Table, np.ndarray]:
    """For up to a few thousand photos: the words with the true classes, and the classes predicted."""
    assert isinstance(case.model, ImageModel)
    store, count = FeatureStore(case.model.source, photos), len(case.model.classes)
    store.fill(chunks := chunks_of(len(photos), WORD_TABLE_CHUNKS), progress=case.progress)
    outputs = np.vstack([logits.sigmoid().numpy() for _, logits in logits_of(store, chunks)])
    chosen = [photos[position] for chunk in chunks for position in chunk]
    truth = Labels(chosen, count, ()).of(range(len(chosen))).numpy() > 0
    return word_table(case.model, outputs, truth), outputs[:, :count] > 0.5


def _beside(scores: Mapping[str, Any], part: str) -> str:
    commonest, best = scores["most_frequent"][part], scores["best_possible"][part]
    return f"{scores[part]:.3f} (always the commonest: {commonest:.3f}; best possible: {best:.3f})"
