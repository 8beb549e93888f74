"""Does a map fall on the object? Each function takes one image's (height, width) arrays."""

import numpy as np
from scipy import ndimage


def painted(values: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """A map from a value for each region, spread evenly over its pixels."""
    return (values / np.bincount(regions.ravel(), minlength=len(values)).clip(1))[regions]


def innermost(values: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """A map whose peak is the point deepest inside the region of highest value, for the pointing game."""
    top = np.pad(values[regions] == values.max(), 1)
    return ndimage.distance_transform_edt(top)[1:-1, 1:-1] * (np.ptp(values) > 0)


def centre_map(shape: tuple[int, ...]) -> np.ndarray:
    """The baseline that ignores image and model: a bell on the centre, a quarter of the image wide."""
    rows, columns = (np.exp(-(np.linspace(-2, 2, length) ** 2) / 2) for length in shape)
    return np.outer(rows, columns)


def pointing_game(heat: np.ndarray, mask: np.ndarray) -> float:
    """Whether the highest point lies on the object (Zhang et al., 2018), with no margin. Ties share it."""
    return float(mask[heat == heat.max()].mean())


def mass_inside(heat: np.ndarray, mask: np.ndarray) -> float:
    """The share of the positive values that lies on the object. A map with none counts as even."""
    positive = heat.clip(0)
    return float(positive[mask].sum() / positive.sum()) if positive.any() else float(mask.mean())
