"""What an image model's classes are called, and the other ways in which a user may name them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.models.image.loading import LoadedModel

IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class ClassNames:
    names: tuple[Any, ...]
    """Numbers, where nothing says more."""
    ids: tuple[str, ...] = field(default=(), repr=False)
    """For ImageNet, WordNet's ids, which its folders are named after."""
    notes: tuple[str, ...] = ()
    """What was assumed."""

    def position(self, label: Any) -> int | None:
        """By a class's name, one of its synonyms, its id or its number. None if no one class fits."""
        return self._positions.get(_folded(label))

    @cached_property
    def _positions(self) -> dict[str, int]:
        synonyms = [
            (_folded(part), place)
            for place, name in enumerate(self.names)
            for part in {*str(name).split(", ")}
        ]
        uses = Counter(synonym for synonym, _ in synonyms)
        positions = {synonym: place for synonym, place in synonyms if uses[synonym] == 1}
        # Later entries win, so a class that is called "3" is found before the class at position 3.
        for labels in (range(len(self.names)), self.ids, self.names):
            positions |= {_folded(label): place for place, label in enumerate(labels) if label != ""}
        return positions


def class_names(model: LoadedModel, count: int, folders: Sequence[str] = ()) -> ClassNames:
    """The model's own names; else those of `folders`, if there is one for each class; else ImageNet's."""
    stated = model.settings.get("label_names")
    if stated is not None and count and len(stated) != count and not hasattr(model.module, "pretrained_cfg"):
        raise XaikitError(f"{model.name} has {count} classes, but label_names lists {len(stated)}")
    labels = getattr(getattr(model.module, "config", None), "id2label", None) or {}
    if len(labels) == count and not all(str(name).startswith("LABEL_") for name in labels.values()):
        stated = [labels[key] for key in sorted(labels, key=int)]
    if stated is not None and len(stated) == count:
        is_imagenet = count == IMAGENET_CLASSES and str(stated[0]).startswith("tench")
        return ClassNames(_distinct(stated), _imagenet()[1] if is_imagenet else ())
    if count == IMAGENET_CLASSES:
        is_timm = hasattr(model.module, "pretrained_cfg")
        return ClassNames(
            *_imagenet(), () if is_timm else ("The model's 1,000 classes are taken to be ImageNet's.",)
        )
    numbered = ClassNames(tuple(range(count)))
    if len(folders) == count > 0 and any(numbered.position(folder) is None for folder in folders):
        guess = "The model's classes are taken to be the subfolders, in the order of ImageFolder."
        return ClassNames(tuple(sorted(folders)), notes=(guess,))
    return numbered


@cache
def _imagenet() -> tuple[tuple[str, ...], tuple[str, ...]]:
    from timm.data import ImageNetInfo

    info = ImageNetInfo()
    return _distinct(list(info.label_descriptions())), tuple(info.label_names())


def _distinct(names: Sequence[Any]) -> tuple[str, ...]:
    """ImageNet has two classes called "crane"."""
    uses = Counter(map(str, names))
    return tuple(
        f"{name} ({place})" if uses[str(name)] > 1 else str(name) for place, name in enumerate(names)
    )


def _folded(label: Any) -> str:
    """One spelling for 1, 1.0 and True, and for "Tabby cat" and "tabby_cat"."""
    if isinstance(label, bool | float) and label % 1 == 0:
        label = int(label)
    return re.sub(r"[\s_-]+", " ", str(label)).strip().casefold()
