"""What benchmarks/all.py times. Libraries are imported inside functions, so each side pays for its own."""

from features import boosters, circuits, images, metrics, other_explainers, tables, workflows
from features.inputs import SIZES

FEATURES = tables.FEATURES | other_explainers.FEATURES | boosters.FEATURES | workflows.FEATURES
FEATURES |= circuits.FEATURES | metrics.FEATURES | images.FEATURES

__all__ = ["FEATURES", "SIZES"]
