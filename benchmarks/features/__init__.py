"""What benchmarks/all.py times. Libraries are imported inside functions, so each side pays for its own."""

from features import circuits, images, metrics, tables
from features.inputs import SIZES

FEATURES = tables.FEATURES | circuits.FEATURES | metrics.FEATURES | images.FEATURES

__all__ = ["FEATURES", "SIZES"]
