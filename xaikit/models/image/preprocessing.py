"""From image files to what a model takes, by that model's own library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from xaikit.core.errors import XaikitError, describe
from xaikit.core.threads import in_threads
from xaikit.data.images.pixels import Source, read_image, read_pixels
from xaikit.models.image.loading import IMAGENET_INPUT, LoadedModel
from xaikit.tenet.network import TENet


@dataclass(frozen=True)
class Preprocessing:
    transform: Callable[[Image.Image], Any]
    """From an upright RGB picture to (channels, height, width)."""
    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)

    def images(self, sources: Sequence[Source], jobs: int | None = 1) -> np.ndarray:
        def prepared(source: Source) -> np.ndarray:
            picture = read_image(source)
            try:
                return np.asarray(self.transform(picture), np.float32)
            except Exception as error:
                raise XaikitError(f"cannot prepare {source} for the model ({describe(error)})") from error

        images = list(in_threads(prepared, sources, jobs))
        if len({image.shape for image in images}) > 1:
            raise XaikitError("the model's own preprocessing gives images of several sizes; pass a tensor")
        return np.stack(images)

    def picture(self, image: np.ndarray) -> Image.Image:
        """What the model sees of a photograph, cropped as it is, so that a map lies on the right place."""
        pixels = 255 * (np.moveaxis(image, 0, 2) * np.array(self.std) + np.array(self.mean))
        return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8).squeeze()).convert("RGB")


def preprocessing_of(model: LoadedModel) -> Preprocessing:
    """Only where the model says how it wants its pixels, since a wrong scale would go unnoticed."""
    module = model.module
    try:
        if isinstance(module, TENet):
            size, bilinear = module.design.size, module.design.paper
            return Preprocessing(
                lambda picture: (
                    read_pixels([picture], size, bilinear=bilinear)[0].transpose(2, 0, 1) / np.float32(255)
                )
            )
        if model.settings:
            return _by_timm(IMAGENET_INPUT | dict(model.settings), getattr(module, "patch_embed", None))
        if source := getattr(module, "name_or_path", None):
            return _by_transformers(source)
    except Exception as error:
        raise XaikitError(
            f"cannot tell how {model.name} prepares a photograph ({describe(error)})"
        ) from error
    raise XaikitError(f"pass a tensor of images, resized and normalised as {model.name} takes them")


def _by_timm(settings: dict[str, Any], patches: Any) -> Preprocessing:
    from timm.data import create_transform

    channels, *size = settings["input_size"]
    # A transformer that was built for another size keeps the configuration of its weights.
    size = getattr(patches, "img_size", None) or size
    options: dict[str, Any] = {key: settings[key] for key in IMAGENET_INPUT} | {
        "input_size": (channels, *size)
    }
    transform = create_transform(**options)
    mode = "L" if channels == 1 else "RGB"
    return Preprocessing(lambda picture: transform(picture.convert(mode)), settings["mean"], settings["std"])


def _by_transformers(source: str) -> Preprocessing:
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(source, trust_remote_code=False)

    def transform(picture: Image.Image) -> Any:
        return processor(picture, return_tensors="pt")["pixel_values"][0]

    if settings := getattr(processor, "data_config", None):  # a timm model in a wrapper
        return Preprocessing(transform, settings["mean"], settings["std"])
    if getattr(processor, "do_normalize", False):
        return Preprocessing(transform, processor.image_mean, processor.image_std)
    return Preprocessing(transform)
