"""Drawing COCO's outlines: polygons, run lengths, or a box where there is neither."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from xaikit.core.errors import XaikitError, describe
from xaikit.data.images.annotations import Photo
from xaikit.data.images.pixels import opened


def class_mask(photo: Photo, label: int, size: int) -> np.ndarray:
    """(size, size) flags: where objects of one class lie, in the frame of `read_pixels`."""
    canvas = Image.new("L", photo.size)
    try:
        for outline in photo.outlines:
            if outline["category_id"] == label:
                _draw(canvas, outline)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise XaikitError(f"an annotation of {photo.path} is corrupt ({describe(error)})") from error
    with opened(photo.path) as stored:
        # COCO's tools outline a photograph as it is stored. Only a swapped size shows that these did not.
        if (canvas.width - canvas.height) * (stored.width - stored.height) >= 0:
            canvas.info["exif"] = stored.getexif().tobytes()
    canvas = ImageOps.exif_transpose(canvas)
    # Any cover counts, so that a small object does not vanish.
    return np.asarray(canvas.resize((size, size), Image.Resampling.BOX)) > 0


def _draw(canvas: Image.Image, outline: dict[str, Any]) -> None:
    shape, pen = outline.get("segmentation"), ImageDraw.Draw(canvas)
    if isinstance(shape, dict):
        runs = _unpacked(shape["counts"]) if isinstance(shape["counts"], str) else shape["counts"]
        if sum(runs) != canvas.width * canvas.height:
            raise ValueError("its run lengths do not fill the image")
        columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(canvas.size)
        canvas.paste(255, mask=Image.fromarray(columns.T))
    elif shape:
        for polygon in shape:
            pen.polygon(polygon, fill=255)
    else:
        left, top, width, height = outline["bbox"]
        pen.rectangle((left, top, left + max(width - 1, 0), top + max(height - 1, 0)), fill=255)


def _unpacked(text: str) -> list[int]:
    """COCO's compressed run lengths: signed groups of five bits, each run relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:
            value -= (1 << shift) if bits & 0b10000 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
