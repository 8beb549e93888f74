"""A comparison on images, from top to bottom, and one explainer on a user's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xaikit.core.interface import Explainer, Explanation
from xaikit.data.images.annotations import ImageSet
from xaikit.data.images.regions import region_sums
from xaikit.explainers.neural.ge import ImageEvolution
from xaikit.modalities.image.case import ImageSetting, as_images, as_model, for_images, word_table
from xaikit.modalities.image.checks import mask_checks, model_checks
from xaikit.modalities.image.gallery import gallery_records
from xaikit.modalities.image.reference import ladder_records, white_box_record
from xaikit.modalities.image.subject import ImageSubject, of_dataset, of_own, words_and_guesses
from xaikit.models.image.image_model import ImageModel
from xaikit.pipeline import findings
from xaikit.pipeline.pairs import agreement_records
from xaikit.pipeline.trials import explanation_records, run, run_trials
from xaikit.plugins.registry import Registry
from xaikit.tenet.hardware import using_threads
from xaikit.tenet.network import TENet


def compare_on_images(
    model: Any,
    X: Any,
    y: Any,
    rows: int | None,
    setting: ImageSetting,
    lineup: Mapping[str, Explainer],
    registry: Registry,
) -> dict[str, Any]:
    """`X` is an `ImageSet`, or the user's own images."""
    explainers = {name: for_images(explainer) for name, explainer in lineup.items()}
    with using_threads(setting.jobs):
        if isinstance(X, ImageSet):
            subject = of_dataset(X, model, rows, setting)
            if learners := {name: one for name, one in explainers.items() if isinstance(one, ImageEvolution)}:
                words, _ = words_and_guesses(subject.case, X.training)
                explainers |= {name: replace(one, training=words) for name, one in learners.items()}
        else:
            subject = of_own(model, X, y, rows, setting)
    case = subject.case
    with using_threads(_threads(case.model.source, setting)):
        trials, failed_explainers = run_trials(case, explainers)
        agreement, failed_metrics = agreement_records(trials, registry)
        white_box = None if subject.held_out is None else white_box_record(case, trials, subject.held_out)
        checks, failed_checks = model_checks(case, trials)
        on_objects = mask_checks(case, trials, subject.masks)
        all_checks = {name: checks.get(name, {}) | on_objects.get(name, {}) for name in checks | on_objects}
        return {
            "dataset": _dataset_record(subject),
            "black_box": subject.black_box,
            "white_box": white_box,
            "rows": _row_records(subject),
            "explanations": explanation_records(trials),
            **agreement,
            **ladder_records(case, trials, white_box["explainer"] if white_box else None),
            "checks": findings.check_records(all_checks),
            "verdict": findings.trust_record(trials, checks, bool(white_box and white_box["is_reference"])),
            "enrichment": None,
            "gallery": gallery_records(case, trials, subject.pictures, subject.masks),
            "failures": failed_explainers | failed_metrics | failed_checks,
        }


def explain_images(
    model: Any, given: Any, background: Any, explainer: Explainer, setting: ImageSetting
) -> Explanation:
    model, explainer = as_model(model), for_images(explainer)
    images = as_images(given, model)
    behind = images if background is None else as_images(background, model)
    with using_threads(_threads(model, setting)):
        case = setting.case(model, images, behind, predict=not getattr(explainer, "finds_the_class", False))
        assert isinstance(case.model, ImageModel)
        if isinstance(explainer, ImageEvolution) and case.model.words and background is not None:
            outputs = np.vstack([case.model.module.predict(image[None]) for image in behind])
            predicted = outputs[:, : len(case.model.classes)] > 0.5
            explainer = replace(explainer, training=word_table(case.model, outputs, predicted))
        return replace(run(explainer, case), regions=case.regions)


def _threads(model: Any, setting: ImageSetting) -> int | None:
    return (model.threads if isinstance(model, TENet) else None) or setting.jobs


def _dataset_record(subject: ImageSubject) -> dict[str, Any]:
    own, case = subject.dataset, subject.case
    return own | {
        "rows": own["training_rows"] + own["held_out_rows"],
        "features": case.features,
        "task": "classification" if case.model.classes else "regression",
        "classes": case.model.classes,
        "background_rows": len(case.background),
        "notes": [f"A row is an image, and its features are {len(case.features)} regions.", *own["notes"]],
    }


def _row_records(subject: ImageSubject) -> dict[str, Any]:
    """A region's "value" is its share of the image."""
    case = subject.case
    assert case.regions is not None
    return {
        "ids": subject.ids,
        "values": region_sums(np.ones(case.regions.shape, np.uint8), case.regions) / case.regions[0].size,
        "actual": subject.actual,
        "explained_class": [case.model.classes[i] for i in case.outputs] if case.model.classes else None,
        "output": case.model(case.rows)[np.arange(len(case.rows)), case.outputs],
    }
