"""A black box on images, and the same seen as a model of which regions are shown."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Remember
from xaikit.core.progress import silent
from xaikit.core.threads import slices
from xaikit.models.black_box import BlackBox
from xaikit.models.torch_module import Outputs
from xaikit.tenet.hardware import images_at_once
from xaikit.tenet.network import TENet


class _Shelf:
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

    module: Outputs
    """Gives the black box's outputs and then, for a TENet, each word's probability."""
    shape: tuple[int, ...]
    """That of one image."""
    words: tuple[str, ...] = ()
    _answers: _Shelf = field(default_factory=_Shelf, init=False, repr=False)

    @classmethod
    def of(cls, model: Any, image: np.ndarray) -> "ImageModel":
        if isinstance(model, TENet):
            design = model.design
            return cls._around(Outputs(model, "sigmoid"), "TENet", image.shape, design.classes, design.words)
        if not isinstance(model, nn.Module):
            raise XaikitError(f"images need a torch module as the model, not {type(model).__name__}")
        module, width = Outputs.of(model, image)
        return cls._around(module, type(model).__name__, image.shape, tuple(range(width if width > 1 else 0)))

    @classmethod
    def _around(
        cls, module: Outputs, name: str, shape: tuple[int, ...], classes: tuple, words: tuple[str, ...] = ()
    ) -> "ImageModel":
        def function(images: np.ndarray) -> np.ndarray:
            return module.predict(images)[:, : len(classes) or 1]

        return cls(name, function, classes, module.model, module=module, shape=shape, words=words)

    def scrambled(self, seed: int) -> "ImageModel":
        return self._around(self.module.scrambled(seed), self.name, self.shape, self.classes, self.words)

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
        found = []
        for part in slices(len(shown), images_at_once(module, self.image.size)):
            pixels = torch.from_numpy((shown[part] > 0.5).take(self.regions, axis=1)).to(image.device)
            with torch.no_grad():
                found.append(module(torch.where(pixels[:, None], image, fill))[:, columns])
        return torch.cat(found).to("cpu", torch.promote_types(image.dtype, torch.float32)).numpy()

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
        training=None,
        jobs=1,
        progress=silent,
    )
