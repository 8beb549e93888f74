"""Labelled and captioned images in COCO's layout."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, describe
from xaikit.core.progress import Progress

TRAINING, HELD_OUT = "train2017", "val2017"
HIGHEST_CLASS_ID = 10_000
MAX_ANNOTATION_BYTES = 4_000_000_000


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path
    size: tuple[int, int]
    """The width and height that the outlines refer to."""
    classes: tuple[int, ...]
    captions: tuple[str, ...]
    outlines: tuple[dict[str, Any], ...] = ()
    """Its instance annotations, kept for held-out images only."""


@dataclass(frozen=True)
class ImageSet:
    """A folder with `train2017/`, `val2017/` and `annotations/`. Each split is read when first used."""

    name: str
    folder: Path
    backbone: str = "dinov2_small"
    """The backbone that suits these images."""
    provide: Callable[[Progress], None] = lambda progress: None
    """Downloads or generates the files if they are missing. Call it before reading a split."""

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The name of each class id. COCO uses 80 of its 91 ids; the others have an empty name."""
        path = annotation_file(self.folder, "instances", HELD_OUT)
        with _naming(path):
            names = _categories(self._held_out_instances)
            if not 0 <= min(names) <= max(names) <= HIGHEST_CLASS_ID:
                raise ValueError(f"category ids must lie between 0 and {HIGHEST_CLASS_ID:,}")
        return tuple(names.get(label, "") for label in range(max(names) + 1))

    @cached_property
    def training(self) -> tuple[Photo, ...]:
        instances = _read(annotation_file(self.folder, "instances", TRAINING), _without_outline)
        return self._photos(TRAINING, instances)

    @cached_property
    def held_out(self) -> tuple[Photo, ...]:
        return self._photos(HELD_OUT, self._held_out_instances)

    @cached_property
    def _held_out_instances(self) -> Any:
        return _read(annotation_file(self.folder, "instances", HELD_OUT))

    def _photos(self, split: str, instances: Any) -> tuple[Photo, ...]:
        captions, objects = defaultdict(list), defaultdict(list)
        known = {label: name for label, name in enumerate(self.classes) if name}
        path = annotation_file(self.folder, "captions", split)
        with _naming(path):
            for entry in _read(path)["annotations"]:
                captions[str(entry["image_id"])].append(_text(entry["caption"]))
        with _naming(annotation_file(self.folder, "instances", split)):
            names = _categories(instances)
            for entry in instances["annotations"]:
                label = entry["category_id"] = int(entry["category_id"])
                if label not in known or names.get(label) != known[label]:
                    raise ValueError(f"category {label} must be listed, under one name, in both splits")
                objects[str(entry["image_id"])].append(entry)
            photos = tuple(
                Photo(
                    self.folder / split / image["file_name"],
                    (int(image["width"]), int(image["height"])),
                    tuple(sorted({entry["category_id"] for entry in objects[str(image["id"])]})),
                    tuple(captions[str(image["id"])]),
                    tuple(objects[str(image["id"])]) if split == HELD_OUT else (),
                )
                for image in instances["images"]
            )
            if not photos:
                raise ValueError("it lists no image")
        return photos


def annotation_file(folder: Path, kind: str, split: str) -> Path:
    return folder / "annotations" / f"{kind}_{split}.json"


def _text(caption: Any) -> str:
    if not isinstance(caption, str):
        raise TypeError(f"a caption must be text, not {caption!r}")
    return caption


def _categories(instances: Any) -> dict[int, str]:
    return {int(entry["id"]): entry["name"].strip() for entry in instances["categories"]}


def _without_outline(entry: dict[str, Any]) -> dict[str, Any]:
    """Drops outlines as they are parsed. For the whole training split they would fill gigabytes."""
    if "category_id" in entry:
        return {"image_id": entry["image_id"], "category_id": entry["category_id"]}
    return entry


def _read(path: Path, shrink: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    if not path.is_file():
        raise XaikitError(f"{path} does not exist; --data-dir takes the folder that holds annotations/")
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise XaikitError(f"{path} is over the limit of {MAX_ANNOTATION_BYTES / 1e9:.0f} GB")
    with _naming(path):
        return json.loads(path.read_bytes(), object_hook=shrink)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except XaikitError:
        raise
    except KeyError as error:
        raise XaikitError(f"the annotation file {path} lacks the field {error}") from error
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise XaikitError(f"cannot read the annotation file {path} ({describe(error)})") from error
