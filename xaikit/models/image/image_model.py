"""A black box on images."""

import math
import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any

import numpy as np
import torch

from xaikit.core.interface import Scale
from xaikit.models.black_box import BlackBox
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.class_names import ClassNames, class_names
from xaikit.models.image.loading import load_image_model
from xaikit.models.image.outputs import ImageOutputs
from xaikit.models.image.scrambling import scrambled
from xaikit.models.torch_module import Outputs
from xaikit.tenet.hardware import in_fitting_batches
from xaikit.tenet.network import TENet

OVERHEAD_WEIGHTS = 10_000
GPU_SPEED = 2000
SLOW_COST = 5e10


class SpooledArrays:
    """Arrays by name, in a temporary file so that memory stays flat however many images are explained."""

    def __init__(self) -> None:
        self._places: dict[bytes, int] = {}

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def get(self, name: bytes, make: Callable[[], np.ndarray]) -> np.ndarray:
        if name not in self._places:
            place = self._file.seek(0, os.SEEK_END)
            np.save(self._file, make())
            self._places[name] = place
        self._file.seek(self._places[name])
        return np.load(self._file)


@dataclass(frozen=True, kw_only=True)
class ImageModel(BlackBox):
    """Takes (images, channels, height, width)."""

    module: ImageOutputs
    """Gives the black box's outputs and then, for a TENet, each word's probability."""
    shape: tuple[int, ...]
    """That of one image."""
    names: ClassNames
    words: tuple[str, ...] = ()
    is_scrambled: bool = False
    answers: SpooledArrays = field(default_factory=SpooledArrays, init=False, repr=False)

    @classmethod
    def of(
        cls,
        model: Any,
        image: np.ndarray,
        *,
        classifies: bool = False,
        folders: Sequence[str] = (),
        notes: tuple[str, ...] = (),
        scale: Scale = "probability",
    ) -> "ImageModel":
        """With `classifies`, a single output is the logit of the second of two classes, and not a value.

        `folders` may name the classes of a model that does not.
        """
        loaded = load_image_model(model)
        if isinstance(network := loaded.module, TENet):
            module, names = ImageOutputs(network, "sigmoid"), ClassNames(network.design.classes)
            return cls._around(
                module, names, name="TENet", scale=scale, shape=image.shape, words=network.design.words
            )
        module, count = ImageOutputs.of(network, image, classifies=classifies or scale == "log-odds")
        names = class_names(loaded, count, folders)
        return cls._around(
            module, names, name=loaded.name, scale=scale, shape=image.shape, notes=notes + names.notes
        )

    @classmethod
    def _around(cls, module: ImageOutputs, names: ClassNames, **fields: Any) -> "ImageModel":
        def function(images: np.ndarray) -> np.ndarray:
            batches = in_fitting_batches(
                lambda part, _: module.predict(images[part], fields["scale"]), len(images), size
            )
            return np.vstack([outputs[:, : len(names.names) or 1] for _, outputs in batches])

        size = module.batch_size(values := math.prod(fields["shape"]))
        fields |= {"module": module, "names": names, "batch_cells": size * values}
        return cls(function=function, classes=names.names, source=module.model, **fields)

    def scrambled(self, seed: int, images: np.ndarray) -> "ImageModel":
        """With its weights shuffled, and its activations kept to a usual range on these images."""
        module = scrambled(self.module, images, seed)
        return self._around(
            module,
            self.names,
            name=self.name,
            scale=self.scale,
            shape=self.shape,
            words=self.words,
            is_scrambled=True,
        )

    @torch.no_grad()
    def predicted_outputs(self, batch: np.ndarray) -> np.ndarray:
        """Where several sigmoids have reached 1, their logits still tell them apart."""
        outputs = self(batch)
        positions = outputs.argmax(axis=1)
        for row in np.flatnonzero((outputs == 1).sum(axis=1) > 1):
            positions[row] = self.module.scores(self.module.tensor(batch[[row]]))[
                0, : len(self.classes)
            ].argmax()
        return positions

    @cached_property
    def cost(self) -> float:
        """A rough price of one call: weights times pixels. A clock would make results depend on the load."""
        weights = sum(weight.numel() for weight in self.module.parameters()) + OVERHEAD_WEIGHTS
        return weights * math.prod(self.shape[1:]) / (1 if self.module.weight.is_cpu else GPU_SPEED)

    @property
    def is_slow(self) -> bool:
        """A call takes a millisecond or more, so it pays to choose each one."""
        return self.cost > SLOW_COST

    def differentiable(self, images: np.ndarray, background: np.ndarray) -> Differentiable:
        return Differentiable(self._in_full_precision, images, background, width=len(self.classes) or 1)

    @cached_property
    def _in_full_precision(self) -> Outputs:
        return self.module.in_full_precision()

    def identity(self) -> tuple:
        """For the cache. Its answer to a fixed image shows outside settings, such as autocast."""
        noise = np.random.default_rng(0).random((1, *self.shape))
        return (
            self.name,
            self.classes,
            self.words,
            self.scale,
            self.is_scrambled,
            self.module,
            self.module.predict(noise),
        )
