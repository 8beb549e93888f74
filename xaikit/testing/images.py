"""What every explainer of images must do. A check raises if it does not."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explainer
from xaikit.core.modality import RunConfig
from xaikit.core.runs import first_rows, run_explainer
from xaikit.modalities.image.case import ImageReader, image_case
from xaikit.testing import explainers

SHAPE, SIDE, REGIONS = (24, 32), 8, 6
CORNERS = (((0, 0), (16, 24)), ((16, 8), (0, 16)))
"""For each image, where its red square starts, and where its green one does."""


def usual_case() -> Case:
    """A network with one output for red and one for green, on images with a square of each."""
    images = np.random.default_rng(0).uniform(0.15, 0.25, (len(CORNERS), 3, *SHAPE)).astype(np.float32)
    images[:, :2][_squares()] = 1
    colours = nn.utils.skip_init(nn.Conv2d, 3, 2, 1)
    colours.load_state_dict({"weight": 30 * torch.eye(2, 3)[:, :, None, None], "bias": torch.full([2], -15)})
    model = nn.Sequential(colours, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Sigmoid())
    return image_case(ImageReader.of(model), images, images, RunConfig(regions=REGIONS, jobs=1))


def gives_a_finite_value_for_each_image_and_region(explainer: Explainer) -> None:
    for case in (usual_case(), first_rows(usual_case(), 1)):
        maps, expected = run_explainer(explainer, case).maps, (len(case.rows), *SHAPE)
        if maps is not None and (np.shape(maps) != expected or not np.isfinite(maps).all()):
            raise XaikitError(f"its maps must be finite, of shape (images, height, width) = {expected}")


def gives_one_answer_for_one_seed_on_images(explainer: Explainer) -> None:
    explainers.gives_one_answer_for_one_seed(explainer, usual_case)


def leaves_the_images_untouched(explainer: Explainer) -> None:
    explainers.leaves_its_inputs_untouched(explainer, usual_case)


def finds_the_square_of_the_class_that_it_is_asked_for(explainer: Explainer) -> None:
    """An importance may describe the whole image, so either square will do for it."""
    case, squares = usual_case(), _squares()
    assert case.regions is not None
    for output in (0, 1):
        found = run_explainer(explainer, replace(case, outputs=np.full(len(case.rows), output)))
        wanted = squares[:, 0] | squares[:, 1] if found.unit == "importance" else squares[:, output]
        for values, regions, square in zip(found.values, case.regions, wanted, strict=True):
            if square[regions == values.argmax()].mean() < 0.5:
                raise XaikitError("its highest value is not on the square; see Case.regions and Case.outputs")


OF_RIGHT_ANSWERS = (finds_the_square_of_the_class_that_it_is_asked_for,)
CHECKS = (
    gives_a_finite_value_for_each_image_and_region,
    gives_one_answer_for_one_seed_on_images,
    leaves_the_images_untouched,
    *OF_RIGHT_ANSWERS,
)


def _squares() -> np.ndarray:
    """(images, colours, height, width) flags."""
    squares = np.zeros((len(CORNERS), 2, *SHAPE), dtype=bool)
    for image, colour in np.ndindex(squares.shape[:2]):
        top, left = CORNERS[image][colour]
        squares[image, colour, top : top + SIDE, left : left + SIDE] = True
    return squares
