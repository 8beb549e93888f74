"""A black box on images, and the same seen as a model of which regions are shown."""

import hashlib
import sqlite3
import weakref
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.errors import XaikitError
from xaikit.interface import Case
from xaikit.models.black_box import BlackBox
from xaikit.models.torch_module import Outputs
from xaikit.tenet.network import TENet
from xaikit.threads import slices

CPU_VALUES_AT_ONCE = 8 * 3 * 224 * 224
GPU_VALUES_AT_ONCE = 64 * 3 * 224 * 224


class _Answers:
    """Outputs by key, in a temporary file so that memory stays flat however many images are explained."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("", check_same_thread=False)
        self._file.execute("CREATE TABLE answers (key BLOB PRIMARY KEY, outputs BLOB)")
        weakref.finalize(self, self._file.close)

    def get(self, key: bytes) -> np.ndarray | None:
        found = self._file.execute("SELECT outputs FROM answers WHERE key = ?", [key]).fetchone()
        return None if found is None else np.frombuffer(found[0])

    def put(self, key: bytes, outputs: np.ndarray) -> None:
        self._file.execute("INSERT INTO answers VALUES (?, ?)", [key, outputs.tobytes()])


@dataclass(frozen=True, kw_only=True)
class ImageModel(BlackBox):
    """Takes (images, channels, height, width)."""

    module: Outputs
    """Gives the black box's outputs and then, for a TENet, each word's probability."""
    words: tuple[str, ...] = ()
    _answers: _Answers = field(default_factory=_Answers, init=False, repr=False)

    @classmethod
    def of(cls, model: Any, sample: np.ndarray) -> "ImageModel":
        if isinstance(model, TENet):
            return cls._around(
                Outputs(model, torch.sigmoid), "TENet", model.design.classes, model.design.words
            )
        if not isinstance(model, nn.Module):
            raise XaikitError(f"images need a torch module as the model, not {type(model).__name__}")
        module = Outputs.of(model, sample)
        width = module.predict(sample[:1]).shape[1]
        return cls._around(module, type(model).__name__, tuple(range(width)) if width > 1 else (), ())

    @classmethod
    def _around(
        cls, module: Outputs, name: str, classes: tuple[Any, ...], words: tuple[str, ...]
    ) -> "ImageModel":
        def function(images: np.ndarray) -> np.ndarray:
            return module.predict(images)[:, : len(classes) or 1]

        return cls(name, function, classes, module.model, module=module, words=words)

    def scrambled(self, seed: int) -> "ImageModel":
        return self._around(self.module.scrambled(seed), self.name, self.classes, self.words)


@dataclass(frozen=True)
class RegionGame:
    """One image, with any choice of its regions hidden behind the background.

    The model's answers are remembered, so every explainer and metric that asks again gets them free.
    """

    model: ImageModel
    image: np.ndarray
    regions: np.ndarray
    fill: np.ndarray

    @classmethod
    def of(cls, case: Case, row: int) -> "RegionGame":
        assert isinstance(case.model, ImageModel)
        assert case.regions is not None
        return cls(case.model, case.rows[row], case.regions[row], case.background[0])

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        """From (coalitions, regions) flags to all the outputs of `ImageModel.module`."""
        shown, answers = shown > 0.5, self.model._answers
        name = hashlib.sha256(self.image.tobytes() + self.regions.tobytes() + self.fill.tobytes()).digest()
        keys = [name + flags.tobytes() for flags in np.packbits(shown, axis=1)]
        known = {key: answers.get(key) for key in keys}
        new = list({key: place for place, key in enumerate(keys) if known[key] is None}.values())
        module = self.model.module
        image, fill = module.tensor(self.image), module.tensor(self.fill)
        at_once = GPU_VALUES_AT_ONCE if image.is_cuda else CPU_VALUES_AT_ONCE
        for part in slices(len(new), at_once // self.image.size):
            pixels = torch.from_numpy(shown[new[part]].take(self.regions, axis=1)).to(image.device)
            with torch.no_grad():
                found = module(torch.where(pixels[:, None], image, fill)).cpu().double().numpy()
            for place, outputs in zip(new[part], found, strict=True):
                known[keys[place]] = outputs
                answers.put(keys[place], outputs)
        return np.array([known[key] for key in keys])


def as_table(case: Case, function: Any, copies: int = 1) -> Case:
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
        progress=lambda stage, done: None,
    )


def real_table(case: Case, row: int) -> Case:
    """`as_table`, answered by the model itself."""
    game, output = RegionGame.of(case, row), case.outputs[row]
    return as_table(case, lambda shown: game(shown)[:, output])
