"""A comparison on images, from top to bottom, and one explainer on a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xaikit.data.annotations import ImageSet, Photo
from xaikit.data.masks import class_mask
from xaikit.data.regions import region_sums
from xaikit.data.table import Table
from xaikit.errors import XaikitError
from xaikit.explainers.neural.ge import ImageEvolution
from xaikit.harness import findings
from xaikit.harness.gallery import gallery_records
from xaikit.harness.image_case import MOST_IMAGES, ImageSetting, as_images, for_images, word_table
from xaikit.harness.image_checks import mask_checks, model_checks
from xaikit.harness.image_reference import HeldOut, ladder_records, white_box_record
from xaikit.harness.pairs import agreement_records
from xaikit.harness.reference import with_interval
from xaikit.harness.trials import explanation_records, run, run_trials
from xaikit.interface import Case, Explainer, Explanation
from xaikit.models.files import names_a_file
from xaikit.models.image_model import ImageModel
from xaikit.models.torch_module import using_threads
from xaikit.progress import Progress
from xaikit.registry import Registry
from xaikit.tenet.checkpoint import load_network
from xaikit.tenet.features import FeatureStore, chunks_of, fingerprint
from xaikit.tenet.network import TENet
from xaikit.tenet.training import default_network, evaluate, logits_of
from xaikit.tenet.vocabulary import Labels

FEW_IMAGES, MANY_IMAGES = 8, 50
SMALL_SIZE = 96
BACKGROUND_IMAGES = 32
WORD_TABLE_CHUNKS = 40


def compare_on_images(
    images: ImageSet,
    model: Any,
    rows: int | None,
    setting: ImageSetting,
    lineup: Mapping[str, Explainer],
    registry: Registry,
) -> dict[str, Any]:
    explainers = {name: for_images(explainer) for name, explainer in lineup.items()}
    if (rows or 0) > MOST_IMAGES:
        raise XaikitError(f"at most {MOST_IMAGES:,} images can be explained at a time, not {rows:,}")
    with using_threads(setting.jobs):
        network = _network(model, images, setting.progress)
        is_quick = network.design.size <= SMALL_SIZE or network.device.type == "cuda"
        photos = _drawn(images.held_out, setting.seed, rows or (MANY_IMAGES if is_quick else FEW_IMAGES))
        behind = _drawn(images.training, setting.seed, BACKGROUND_IMAGES)
        case = setting.case(
            network, *(as_images([p.path for p in some], network) for some in (photos, behind))
        )
        masks = [class_mask(p, c, network.design.size) for p, c in zip(photos, case.outputs, strict=True)]
        held_out = HeldOut(*_words_and_guesses(case, images.held_out))
        if any(isinstance(explainer, ImageEvolution) for explainer in explainers.values()):
            case = replace(case, training=_words_and_guesses(case, images.training)[0])

        trials, failed_explainers = run_trials(case, explainers)
        agreement, failed_metrics = agreement_records(trials, registry)
        white_box = white_box_record(case, trials, held_out)
        checks, failed_checks = model_checks(case, trials)
        on_objects = mask_checks(case, trials, masks)
        scores = evaluate(network, images, progress=setting.progress)
        return {
            "dataset": _dataset_record(images, case, scores, masks),
            "black_box": {
                "name": f"TENet ({network.design.backbone})",
                **with_interval("test_score", held_out.accuracy(case)),
                "trained_here": not (isinstance(model, TENet) or _is_path(model)),
                "tenet": scores,
            },
            "white_box": white_box,
            "rows": _row_records(case, photos),
            "explanations": explanation_records(trials),
            **agreement,
            **ladder_records(case, trials, white_box["explainer"] if white_box else None),
            "checks": findings.check_records(
                {name: checks.get(name, {}) | on_objects.get(name, {}) for name in checks | on_objects}
            ),
            "verdict": findings.trust_record(trials, checks, bool(white_box and white_box["is_reference"])),
            "enrichment": None,
            "gallery": gallery_records(case, trials, photos, masks),
            "failures": failed_explainers | failed_metrics | failed_checks,
        }


def explain_images(
    model: Any, given: Any, background: Any, explainer: Explainer, setting: ImageSetting
) -> Explanation:
    model = load_network(model) if isinstance(model, str | Path) else model
    images, explainer = as_images(given, model), for_images(explainer)
    behind = images if background is None else as_images(background, model)
    with using_threads(setting.jobs):
        case = setting.case(model, images, behind)
        assert isinstance(case.model, ImageModel)
        if isinstance(explainer, ImageEvolution) and case.model.words and background is not None:
            outputs = np.vstack([case.model.module.predict(image[None]) for image in behind])
            case = replace(
                case, training=word_table(case.model, outputs, outputs[:, : len(case.model.classes)] > 0.5)
            )
        return replace(run(explainer, case), regions=case.regions)


def _drawn(photos: Sequence[Photo], seed: int, count: int) -> list[Photo]:
    return [photos[place] for place in np.random.default_rng(seed).permutation(len(photos))[:count]]


def _is_path(model: Any) -> bool:
    return names_a_file(model) or (isinstance(model, str) and Path(model).is_dir())


def _network(model: Any, images: ImageSet, progress: Progress) -> TENet:
    if _is_path(model):
        model = load_network(model)
    elif model is None or isinstance(model, str):
        return default_network(images, model, progress)
    if not isinstance(model, TENet):
        raise XaikitError(f"on {images.name} the model must be a TENet, its checkpoint or a backbone's name")
    images.provide(progress)
    if model.design.classes != images.classes:
        raise XaikitError(f"the model was trained on other classes than those of {images.name}")
    return model


def _words_and_guesses(case: Case, photos: Sequence[Photo]) -> tuple[Table, np.ndarray]:
    """For up to a few thousand photos: the words with the true classes, and the classes predicted."""
    assert isinstance(case.model, ImageModel)
    store, count = FeatureStore(case.model.source, photos), len(case.model.classes)
    store.fill(chunks := chunks_of(len(photos), WORD_TABLE_CHUNKS), progress=case.progress)
    outputs = np.vstack([logits.sigmoid().numpy() for _, logits in logits_of(store, chunks)])
    chosen = [photos[position] for chunk in chunks for position in chunk]
    truth = Labels(chosen, count, ()).of(range(len(chosen))).numpy() > 0
    return word_table(case.model, outputs, truth), outputs[:, :count] > 0.5


def _row_records(case: Case, photos: Sequence[Photo]) -> dict[str, Any]:
    """A region's "value" is its share of the image."""
    assert case.regions is not None
    names = case.model.classes
    return {
        "ids": [photo.path.name for photo in photos],
        "values": region_sums(np.ones(case.regions.shape, np.uint8), case.regions) / case.regions[0].size,
        "actual": [", ".join(names[label] for label in photo.classes) for photo in photos],
        "explained_class": [names[output] for output in case.outputs],
        "output": case.model(case.rows)[np.arange(len(photos)), case.outputs],
    }


def _dataset_record(
    images: ImageSet, case: Case, scores: Mapping[str, Any], masks: Sequence[np.ndarray]
) -> dict[str, Any]:
    def beside(part: str) -> str:
        return (
            f"{scores[part]:.3f} (always the commonest: {scores['most_frequent'][part]:.3f}; "
            f"best possible: {scores['best_possible'][part]:.3f})"
        )

    labels = [(photo.path.name, photo.classes, photo.captions) for photo in images.training + images.held_out]
    return {
        "name": images.name,
        "rows": len(labels),
        "features": case.features,
        "target": "whether each explained class is present",
        "task": "classification",
        "classes": case.model.classes,
        "training_rows": len(images.training),
        "held_out_rows": len(images.held_out),
        "background_rows": 1,
        "hash": fingerprint(labels)[:16],
        "notes": [
            f"A row is an image, and its features are {len(case.features)} regions.",
            f"TENet's top 3 classes score {beside('task')}, and its top 10 words {beside('explanation')}.",
            f"{sum(mask.any() for mask in masks)} of the explained images hold the explained class.",
        ],
    }
