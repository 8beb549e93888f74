"""Coloured shapes with masks and captions, generated in COCO's layout."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from xaikit.core.files import write_text
from xaikit.core.progress import Progress, silent
from xaikit.data.cache import cache_folder, filling
from xaikit.data.images.annotations import HELD_OUT, TRAINING, ImageSet, annotation_file

SIZE = 64
COUNTS = {TRAINING: 1500, HELD_OUT: 200}
OBJECT_COUNT_ODDS = (0.02, 0.28, 0.4, 0.3)
COLOURS = {
    "red": (220, 50, 47),
    "green": (60, 180, 75),
    "blue": (60, 110, 240),
    "yellow": (240, 220, 50),
    "white": (240, 240, 240),
}
RADII = {"small": 9, "large": 13}


def _around(corners: int, radii: tuple[float, ...] = (1,), turn: float = 0) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(corners) / corners + turn)
    return np.resize(radii, corners)[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)])


OUTLINES = {
    "circle": _around(24),
    "square": _around(4, (1.15,), turn=1 / 8),
    "triangle": _around(3),
    "diamond": _around(4),
    "star": _around(10, (1, 0.45)),
    "cross": _around(12, (1, 0.42, 1), turn=1 / 24),
}
# Each shape also has a looser name, so that the words are more than a copy of the classes.
NICKNAMES = {
    "circle": "round thing",
    "square": "box",
    "triangle": "pointed thing",
    "diamond": "tilted box",
    "star": "pointed spiky thing",
    "cross": "plus sign",
}


@dataclass(frozen=True)
class _Shape:
    kind: str
    colour: str
    size: str
    centre: np.ndarray

    @property
    def corners(self) -> np.ndarray:
        return (self.centre + RADII[self.size] * OUTLINES[self.kind]).round(1)


def shapes(data_dir: Path | None = None) -> ImageSet:
    folder = cache_folder() / "shapes-1" if data_dir is None else Path(data_dir).expanduser()
    return ImageSet("shapes", folder, backbone="tiny", provide=partial(generate, folder, COUNTS))


def generate(folder: Path, counts: dict[str, int], progress: Progress = silent) -> None:
    """Draw the set into `folder`, unless that already holds annotations, which are never overwritten."""
    unfinished = folder / ".unfinished"

    def is_there() -> bool:
        return (folder / "annotations").exists() and not unfinished.exists()

    if is_there():
        return
    with filling(folder):
        if not is_there():
            unfinished.touch()
            for seed, (split, count) in enumerate(counts.items()):
                _write_split(folder, split, count, np.random.default_rng(seed), progress)
            unfinished.unlink()


def _write_split(folder: Path, split: str, count: int, rng: np.random.Generator, progress: Progress) -> None:
    (folder / split).mkdir(exist_ok=True)
    labels = {kind: label for label, kind in enumerate(OUTLINES)}
    images, instances, captions = [], [], []
    for number in range(count):
        scene, name = _scene(rng), f"shapes-{number:05}.png"
        _paint(scene, rng).save(folder / split / name, compress_level=1)
        images.append({"id": number, "file_name": name, "width": SIZE, "height": SIZE})
        instances += [{"image_id": number, "category_id": labels[s.kind], **_outline(s)} for s in scene]
        captions += [{"image_id": number, "caption": _caption(scene, rng)} for _ in range(5)]
        progress("Drawing shapes", (number + 1) / count)
    categories = [{"id": label, "name": kind} for kind, label in labels.items()]
    for kind, entries in ("instances", instances), ("captions", captions):
        numbered = [{"id": number, **entry} for number, entry in enumerate(entries)]
        content = {"images": images, "annotations": numbered, "categories": categories}
        write_text(annotation_file(folder, kind, split), json.dumps(content))


def _scene(rng: np.random.Generator) -> list[_Shape]:
    """Up to three shapes of different kinds that do not touch."""
    count = rng.choice(len(OBJECT_COUNT_ODDS), p=OBJECT_COUNT_ODDS)
    kinds = rng.choice(list(OUTLINES), count, replace=False)
    sizes, colours = rng.choice(list(RADII), count), rng.choice(list(COLOURS), count)
    radii = np.array([RADII[size] for size in sizes]).reshape(-1, 1)
    while True:
        centres = rng.uniform(radii, SIZE - 1 - radii, (count, 2))
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) - radii - radii.T
        if (gaps[np.triu_indices(count, 1)] > 3).all():
            return [_Shape(*parts) for parts in zip(kinds, colours, sizes, centres, strict=True)]


def _paint(scene: list[_Shape], rng: np.random.Generator) -> Image.Image:
    backdrop = Image.fromarray(rng.integers(20, 80, (4, 4, 3), dtype=np.uint8))
    image = backdrop.resize((SIZE, SIZE), Image.Resampling.BICUBIC)
    for shape in scene:
        ImageDraw.Draw(image).polygon(shape.corners.ravel().tolist(), fill=COLOURS[shape.colour])
    return image


def _outline(shape: _Shape) -> dict[str, object]:
    corners = shape.corners
    (x, y), (next_x, next_y) = corners.T, np.roll(corners, -1, axis=0).T
    return {
        "segmentation": [corners.ravel().tolist()],
        "bbox": [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).round(1).tolist()],
        "area": round(abs(x @ next_y - y @ next_x) / 2, 1),
        "iscrowd": 0,
    }


def _caption(scene: list[_Shape], rng: np.random.Generator) -> str:
    phrases = [
        f"a {shape.size} {shape.colour} {shape.kind if rng.random() < 0.6 else NICKNAMES[shape.kind]}"
        for shape in scene
        if shape is scene[0] or rng.random() < 0.7
    ]
    return f"{' and '.join(phrases) or 'a blank dark picture'}.".capitalize()
