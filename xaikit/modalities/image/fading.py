"""Small changes to an image, which judge the question of sensitivity: each region fades a little."""

import numpy as np
import torch

from xaikit.core.interface import Case
from xaikit.data.images.regions import region_sums
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.outputs import ImageOutputs
from xaikit.tenet.hardware import in_fitting_batches

MOST_FADING = 0.2
"""A region moves up to this share of the way to the background."""
NEARBY_IMAGES, NEARBY_IMAGES_IF_SLOW = 3, 1


def fading_slopes(case: Case) -> np.ndarray:
    """(2, images, regions): two estimates of how the explained output rises with each region's opacity.

    Each is the mean gradient over some nearby images. For a probability it is that of the log-odds, which
    points the same way and does not saturate.
    """
    model, regions = case.model, case.regions
    assert isinstance(model, ImageModel)
    assert regions is not None
    differentiable = model.differentiable(case.rows, case.background)
    module, count = differentiable.module, NEARBY_IMAGES_IF_SLOW if model.is_slow else NEARBY_IMAGES
    assert isinstance(module, ImageOutputs)
    scale = "log-odds" if model.scale == "probability" else model.scale
    rows = np.arange(len(case.rows)).repeat(2 * count)
    fading = np.random.default_rng([case.seed, 1]).uniform(0, MOST_FADING, (len(rows), len(case.features)))

    def of_batch(part: slice, _: int) -> np.ndarray:
        own = rows[part]
        fades = module.tensor(
            np.stack([fade[labels] for fade, labels in zip(fading[part], regions[own], strict=True)])
        )
        images = module.tensor(case.rows[own])
        nearby = images - fades.requires_grad_()[:, None] * (images - module.tensor(case.background))
        outputs = module.on_scale(module.scores(nearby), scale)[range(len(own)), case.outputs[own].tolist()]
        if not outputs.requires_grad:
            return np.zeros(fading[part].shape)
        (gradient,) = torch.autograd.grad(outputs.sum(), fades, materialize_grads=True)
        case.progress("small changes", part.stop / len(rows))
        return -region_sums(gradient.cpu().numpy(), regions[own])

    with differentiable.taking_gradients():
        slopes = np.vstack(
            [one for _, one in in_fitting_batches(of_batch, len(rows), differentiable.batch_size)]
        )
    return slopes.reshape(len(case.rows), 2, count, -1).mean(axis=2).swapaxes(0, 1)
