"""Cutting an image into superpixels, which all explainers then share as its features."""

import numpy as np
from scipy import ndimage, sparse
from skimage.segmentation import slic
from sklearn.cluster import AgglomerativeClustering

from xaikit.errors import XaikitError

REGIONS = 12
PIECES_PER_REGION = 25
COMPACTNESS = 0.15
PLACE_WEIGHT = 1.0


def superpixels(image: np.ndarray, count: int = REGIONS) -> np.ndarray:
    """For (channels, height, width) on any scale: exactly `count` connected regions, in reading order.

    SLIC alone gives a number of regions that varies from image to image. So it cuts many small
    pieces, and Ward's rule joins neighbours that are alike in colour and place.
    """
    colours = np.moveaxis(image - image.min(), 0, 2) / (np.ptp(image) or 1)
    pieces = slic(colours, count * PIECES_PER_REGION, COMPACTNESS, convert2lab=False, start_label=0)
    if pieces.max() + 1 < count:
        pieces = slic(np.zeros_like(colours), count * PIECES_PER_REGION, convert2lab=False, start_label=0)
    if pieces.max() + 1 < count:
        raise XaikitError(
            f"an image of {image.shape[2]} by {image.shape[1]} is too small for {count} regions"
        )
    places = PLACE_WEIGHT * np.indices(pieces.shape) / max(pieces.shape)
    planes = [*np.moveaxis(colours, 2, 0), *places]
    looks = np.column_stack([ndimage.mean(plane, pieces, range(pieces.max() + 1)) for plane in planes])
    joined = AgglomerativeClustering(count, connectivity=_neighbours(pieces)).fit_predict(looks)[pieces]
    _, first_pixel = np.unique(joined, return_index=True)
    return first_pixel.argsort().argsort()[joined]


def region_sums(maps: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(images, regions) from a value for each pixel."""
    count = regions.max() + 1
    return np.stack([np.bincount(r.ravel(), m.ravel(), count) for m, r in zip(maps, regions, strict=True)])


def _neighbours(pieces: np.ndarray) -> sparse.csr_array:
    here = np.concatenate([pieces[:-1].ravel(), pieces[:, :-1].ravel()])
    there = np.concatenate([pieces[1:].ravel(), pieces[:, 1:].ravel()])
    return sparse.csr_array((np.ones(len(here)), (here, there)), shape=(pieces.max() + 1,) * 2)
