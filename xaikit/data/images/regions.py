"""Cutting an image into superpixels, which all explainers then share as its features."""

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.threads import in_threads
from xaikit.data.images import region_kernels as kernels

REGIONS = 12
PIECES_PER_REGION = 25
PIECE_PIXELS = 32
"""A small image is cut into fewer pieces, so that they keep about this size."""
COMPACTNESS = 0.2
PLACE_WEIGHT = 2.0
"""How much a join minds crossing the image, beside crossing the range of a colour."""


def superpixels(image: np.ndarray, count: int = REGIONS) -> np.ndarray:
    """For (channels, height, width) on any scale: exactly `count` connected regions, in reading order.

    SLIC (Achanta et al., 2012) alone gives a number of regions that varies from image to image. So it cuts
    many small pieces, and Ward's rule joins neighbours that are alike in colour and place.
    """
    channels, height, width = image.shape
    if height * width < count:
        raise XaikitError(f"an image of {width} by {height} is too small for {count} regions")
    lowest, highest = image.min() / 2, image.max() / 2  # halves, whose difference cannot overflow
    colours = np.ascontiguousarray((image / 2 - lowest) / (highest - lowest or 1), np.float32)
    wanted = min(count * PIECES_PER_REGION, max(height * width // PIECE_PIXELS, 4 * count))
    pieces, piece_count = kernels.connected(_slic(colours, wanted))
    if piece_count < count:
        pieces, piece_count = np.arange(height * width, dtype=np.int32).reshape(height, width), height * width
    sums = kernels.totals(colours, pieces, piece_count)
    looks = sums[:, :-1] / sums[:, -1:]
    looks[:, channels:] *= PLACE_WEIGHT / max(height, width)
    joins, costs = kernels.ward_joins(looks, sums[:, -1].copy(), kernels.neighbours(pieces))
    return kernels.sets_of(piece_count, joins[costs.argsort(kind="stable")[: piece_count - count]]).take(
        pieces
    )


def region_sums(maps: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(images, regions) from a value for each pixel."""
    count = regions.max() + 1
    return np.stack([np.bincount(r.ravel(), m.ravel(), count) for m, r in zip(maps, regions, strict=True)])


def median_colour(images: np.ndarray, jobs: int | None = 1) -> np.ndarray:
    """The median of each channel. `np.median` selects several ranks at once, which forgoes SIMD."""

    def median(channel: np.ndarray) -> np.ndarray:
        values = channel.flatten()
        middle = len(values) // 2
        values.partition(middle)
        return (values[middle] + values[: len(values) - middle].max()) / 2

    return np.array(list(in_threads(median, images.swapaxes(0, 1), jobs)))


def _slic(colours: np.ndarray, count: int) -> np.ndarray:
    """About `count` labels, by one round of k-means on colour and place from a grid. More gain nothing."""
    _, height, width = colours.shape
    step = max((height * width / count) ** 0.5, 1)
    rows, columns = max(round(height / step), 1), max(round(width / step), 1)
    down, across = (np.arange(n, dtype=np.int32) * m // n for n, m in ((height, rows), (width, columns)))
    sums = kernels.totals(colours, columns * down[:, None] + across, rows * columns)
    centres = (sums[:, :-1] / sums[:, -1:]).reshape(rows, columns, -1)
    return kernels.nearest_centres(colours, centres, (COMPACTNESS / step) ** 2)
