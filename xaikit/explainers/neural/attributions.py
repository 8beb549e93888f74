"""What the gradient explainers share: batches, baselines, units, and on images the sums over regions."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from xaikit.core.interface import Case, Explanation, Traits, Unit
from xaikit.core.threads import slices
from xaikit.data.images.regions import region_sums
from xaikit.models.differentiable import Differentiable
from xaikit.models.gradients import differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.models.torch_module import as_array
from xaikit.tenet.hardware import in_fitting_batches, seed_generators

Attribute = Callable[[Differentiable, np.ndarray, int], torch.Tensor]
"""From a model that holds some rows, their outputs and the batch size, to a value for each input."""


GRADIENT_TRAITS = Traits(
    ("table", "image"), shares_noise=False, model_agnostic=False, cacheable=True, strict=True
)


def as_slopes(case: Case, attribute: Attribute, **fields: Any) -> Explanation:
    """A table's gradients. They convert to contributions as gradient × (value − the background's mean)."""
    model = differentiable(case)
    gradients = of_rows(case, model, attribute)
    converted = model.to_features(gradients * (model.rows - model.background.mean(axis=0)))
    return Explanation(model.to_features(gradients * model.per_unit), "gradient", converted, **fields)


def as_contributions(
    case: Case,
    attribute: Attribute,
    on_table: Callable[[Case, Differentiable, Attribute], np.ndarray],
    **fields: Any,
) -> Explanation:
    """For a method that shares out the gap from the background to each row or image."""
    model, fields = differentiable(case), {"deterministic": True} | fields
    if case.regions is None:
        base = case.model(case.background).mean(axis=0)[case.outputs]
        return Explanation(model.to_features(on_table(case, model, attribute)), base=base, **fields)
    maps, values = maps_and_sums(case, attribute)
    base = model.explained(case.background, case.outputs)
    return of_the_logit(case, maps, values, "contribution", base=base, **fields)


def of_rows(case: Case, model: Differentiable, attribute: Attribute) -> np.ndarray:
    """A table's rows, batch by batch."""
    size, batches = model.batch_size, []
    with model.taking_gradients():
        for part in slices(len(model.rows), size):
            batches.append(
                as_array(attribute(replace(model, rows=model.rows[part]), case.outputs[part], size))
            )
            case.progress("gradients", part.stop / len(model.rows))
    return np.concatenate(batches)


def from_each_baseline(case: Case, model: Differentiable, attribute: Attribute) -> np.ndarray:
    """A table's rows, each against every background row in turn. So they start where SHAP's values do."""
    totals, size, count = np.zeros(model.rows.shape), model.batch_size, len(model.background)
    with model.taking_gradients():
        for part in slices(len(model.rows) * count, size):
            rows, baselines = np.divmod(np.arange(part.start, part.stop), count)
            pairs = replace(model, rows=model.rows[rows], background=model.background[baselines])
            np.add.at(totals, rows, as_array(attribute(pairs, case.outputs[rows], size)))
            case.progress("paths", part.stop / (len(totals) * count))
    return totals / count


@contextmanager
def seeded(seed: int, rows: np.ndarray, device: torch.device) -> Iterator[None]:
    """Captum draws from the global generators. They are seeded anew for each batch, and restored after."""
    own, state = zlib.crc32(rows[0].tobytes(), seed % 2**32), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            seed_generators(own, device)
            np.random.seed(own)  # noqa: NPY002
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def maps_and_sums(case: Case, attribute: Attribute) -> tuple[np.ndarray, np.ndarray]:
    """Each image's map and its sum in each region. A batch can take seconds, so each is remembered."""
    model, regions = case.model, case.regions
    assert isinstance(model, ImageModel)
    assert regions is not None

    def of_batch(part: slice, size: int) -> tuple[np.ndarray, np.ndarray]:
        batch = case.rows[part], case.background, case.outputs[part], regions[part]
        return case.remember(_of_batch, attribute, model, *batch, size)

    return in_batches(case, of_batch)


def in_batches(
    case: Case, of_batch: Callable[[slice, int], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    assert isinstance(case.model, ImageModel)
    model, batches = case.model.differentiable(case.rows, case.background), []
    with model.taking_gradients():
        for part, batch in in_fitting_batches(of_batch, len(case.rows), model.batch_size):
            batches.append(batch)
            case.progress("images", part.stop / len(case.rows))
    if len(batches) == 1:
        return batches[0]
    maps, sums = zip(*batches, strict=True)
    return np.concatenate(maps), np.concatenate(sums)


def of_the_logit(
    case: Case, maps: np.ndarray, values: np.ndarray, unit: Unit, method: str, **fields: Any
) -> Explanation:
    """Call it after the passes, which fill in any class that was left to them."""
    classes = np.asarray(case.model.classes)[case.outputs] if case.model.classes else None
    fields.setdefault("deterministic", True)
    method += ", on the logit"
    return Explanation(
        values, unit, method=method, maps=maps, explained_class=classes, scale="value", **fields
    )


def with_sums(attributions: torch.Tensor, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (images, channels, height, width) to maps, which add up the channels, and sums over regions."""
    first, *others = attributions.detach().float().unbind(dim=1)
    maps = sum(others, first)
    if maps.is_cpu:
        return maps.numpy(), region_sums(maps.numpy(), regions)
    labels = torch.tensor(regions, device=maps.device).flatten(1)[:, None]
    # Not a scattered sum, which a GPU adds in no fixed order.
    inside = (
        labels == torch.arange(int(regions[0].max()) + 1, device=maps.device, dtype=labels.dtype)[:, None]
    )
    sums = torch.where(inside, maps.flatten(1)[:, None], 0).sum(dim=2)
    return maps.cpu().numpy(), as_array(sums)


def _of_batch(
    attribute: Attribute,
    model: ImageModel,
    images: np.ndarray,
    background: np.ndarray,
    outputs: np.ndarray,
    regions: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    return with_sums(attribute(model.differentiable(images, background), outputs, size), regions)
