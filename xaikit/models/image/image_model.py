"""A black box on images, and the same seen as a model of which regions are shown."""

import hashlib
import math
import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, Any

import numpy as np
import torch

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Remember
from xaikit.core.progress import silent
from xaikit.models.black_box import BlackBox
from xaikit.models.differentiable import Differentiable
from xaikit.models.image.class_names import ClassNames, class_names
from xaikit.models.image.loading import load_image_model
from xaikit.models.image.outputs import ImageOutputs
from xaikit.models.image.scrambling import scrambled
from xaikit.models.torch_module import Outputs, blaming
from xaikit.tenet.hardware import in_fitting_batches
from xaikit.tenet.network import TENet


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
    _answers: SpooledArrays = field(default_factory=SpooledArrays, init=False, repr=False)

    @classmethod
    def of(
        cls,
        model: Any,
        image: np.ndarray,
        *,
        classifies: bool = False,
        folders: Sequence[str] = (),
        notes: tuple[str, ...] = (),
    ) -> "ImageModel":
        """With `classifies`, a single output is the logit of the second of two classes, and not a value.

        `folders` may name the classes of a model that does not.
        """
        loaded = load_image_model(model)
        if isinstance(network := loaded.module, TENet):
            module, names = ImageOutputs(network, "sigmoid"), ClassNames(network.design.classes)
            return cls._around(module, names, name="TENet", shape=image.shape, words=network.design.words)
        module, count = ImageOutputs.of(network, image, classifies=classifies)
        names = class_names(loaded, count, folders)
        return cls._around(module, names, name=loaded.name, shape=image.shape, notes=notes + names.notes)

    @classmethod
    def _around(cls, module: ImageOutputs, names: ClassNames, **fields: Any) -> "ImageModel":
        def function(images: np.ndarray) -> np.ndarray:
            batches = in_fitting_batches(lambda part, _: module.predict(images[part]), len(images), size)
            return np.vstack([outputs[:, : len(names.names) or 1] for _, outputs in batches])

        size = module.batch_size(values := math.prod(fields["shape"]))
        fields |= {"module": module, "names": names, "batch_cells": size * values}
        return cls(function=function, classes=names.names, source=module.model, **fields)

    def scrambled(self, seed: int, images: np.ndarray) -> "ImageModel":
        """With its weights shuffled, and its activations kept to a usual range on these images."""
        module = scrambled(self.module, images, seed)
        return self._around(module, self.names, name=self.name, shape=self.shape, words=self.words)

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

    def differentiable(self, images: np.ndarray, background: np.ndarray) -> Differentiable:
        return Differentiable(self._in_full_precision, images, background, width=len(self.classes) or 1)

    @cached_property
    def _in_full_precision(self) -> Outputs:
        return self.module.in_full_precision()

    def identity(self) -> tuple:
        """For the cache. Its answer to a fixed image shows outside settings, such as autocast."""
        noise = np.random.default_rng(0).random((1, *self.shape))
        return self.name, self.classes, self.words, self.module, self.module.predict(noise)


@dataclass(frozen=True)
class RegionGame:
    """One image, with any choice of its regions hidden behind the background."""

    model: ImageModel
    image: np.ndarray
    regions: np.ndarray
    fill: np.ndarray
    output: int

    @classmethod
    def of(cls, case: Case, row: int) -> "RegionGame":
        assert isinstance(case.model, ImageModel)
        assert case.regions is not None
        return cls(case.model, case.rows[row], case.regions[row], case.background[0], int(case.outputs[row]))

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        """From (coalitions, regions) flags to the explained output and then, for a TENet, each word's."""
        module, first_word = self.model.module, len(self.model.classes)
        columns = [self.output, *range(first_word, first_word + len(self.model.words))]
        image, fill = module.tensor(self.image), module.tensor(self.fill)
        regions = torch.tensor(self.regions, device=image.device).int()
        flags = torch.tensor(shown > 0.5, device=image.device)

        def of_batch(part: slice, _: int) -> torch.Tensor:
            pixels = flags[part].index_select(1, regions.flatten()).view(-1, 1, *regions.shape)
            return module(torch.where(pixels, image, fill))[:, columns]

        size = module.batch_size(self.image.size)
        with torch.no_grad(), blaming(module.model):
            outputs = torch.cat([batch for _, batch in in_fitting_batches(of_batch, len(shown), size)]).cpu()
        if not outputs.isfinite().all():
            raise XaikitError(
                f"the model {self.model.name} predicted NaN or infinity on a partly hidden image"
            )
        return outputs.numpy()

    def explained(self, shown: np.ndarray) -> np.ndarray:
        return self(shown)[:, 0].astype(float)

    def shared(self, shown: np.ndarray, remember: Remember) -> np.ndarray:
        """The same as a call, but free for every explainer and check that asks the same again.

        Only whole requests are shared, because an answer's last digits depend on the batch that it is in.
        """
        parts = (self.image, self.regions, self.fill, np.array(self.output), shown)
        name = hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()
        return self.model._answers.get(name, lambda: remember(self, shown)).astype(float)


def as_table(case: Case, function: Callable[[np.ndarray], np.ndarray], copies: int = 1) -> Case:
    """One image as a row of ones against rows of zeros. `function` gives its output from such flags."""
    count = len(case.features)
    return replace(
        case,
        model=BlackBox(case.model.name, function),
        rows=np.ones((1, count)),
        outputs=np.zeros(1, dtype=int),
        background=np.zeros((copies, count)),
        regions=None,
        modality="table",
        imputer=None,
        training=None,
        jobs=1,
        progress=silent,
    )
