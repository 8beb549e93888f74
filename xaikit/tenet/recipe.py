"""How to train."""

from dataclasses import dataclass

from xaikit.core.errors import XaikitError
from xaikit.tenet.backbones import TINY, TORCHVISION_WEIGHTS, resolve, usual_size

SIZES = range(32, 1025)


@dataclass(frozen=True)
class Recipe:
    backbone: str
    size: int
    full: bool
    pretrained: bool
    epochs: int
    batch_size: int
    keep_stop_words: bool
    seed: int
    paper: bool = False
    """Follow the program behind the paper in every detail; docs/papers.md lists them."""

    @classmethod
    def of(
        cls,
        backbone: str,
        *,
        size: int | None = None,
        full: bool = False,
        pretrained: bool = True,
        epochs: int = 20,
        batch_size: int = 32,
        keep_stop_words: bool = False,
        seed: int = 0,
        paper: bool = False,
    ) -> "Recipe":
        """Checks the options. Random weights are not worth freezing, so they are trained in full."""
        size = usual_size(backbone) if size is None else size
        if size not in SIZES:
            raise XaikitError(f"the image size must lie between {SIZES[0]} and {SIZES[-1]}, not {size}")
        for name, value, least in ("epochs", epochs, 1), ("batch size", batch_size, 1), ("seed", seed, 0):
            if value < least:
                raise XaikitError(f"the {name} must be at least {least}, not {value}")
        backbone = resolve(TORCHVISION_WEIGHTS.get(backbone, backbone) if paper else backbone)
        pretrained = pretrained and backbone != TINY
        full = full or paper or not pretrained
        return cls(backbone, size, full, pretrained, epochs, batch_size, keep_stop_words, seed, paper)
