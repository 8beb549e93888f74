"""What the gradient explainers share on images: batches, and sums over the regions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from xaikit.core.interface import Case, Explanation, Unit
from xaikit.data.images.regions import region_sums
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.image_model import ImageModel
from xaikit.tenet.hardware import in_fitting_batches

Attribute = Callable[[Differentiable, np.ndarray, int], torch.Tensor]
"""From a model that holds some images, their outputs and the batch size, to a value for each input."""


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


def of_the_logit(case: Case, maps: np.ndarray, values: np.ndarray, unit: Unit, **fields: Any) -> Explanation:
    """Call it after the passes, which fill in any class that was left to them."""
    classes = np.asarray(case.model.classes)[case.outputs] if case.model.classes else None
    fields = {"deterministic": True} | fields
    return Explanation(values, unit, maps=maps, explained_class=classes, scale="value", **fields)


def with_sums(attributions: torch.Tensor, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (images, channels, height, width) to maps, which add up the channels, and sums over regions."""
    first, *others = attributions.detach().float().unbind(dim=1)
    maps = sum(others, first)
    if maps.is_cpu:
        return maps.numpy(), region_sums(maps.numpy(), regions)
    labels, exact = torch.tensor(regions, device=maps.device), maps.double()
    # Region by region, because a GPU's scattered sums add in no fixed order.
    sums = [(exact * (labels == region)).sum(dim=(1, 2)) for region in range(regions[0].max() + 1)]
    return maps.cpu().numpy(), torch.stack(sums, dim=1).cpu().numpy()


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
