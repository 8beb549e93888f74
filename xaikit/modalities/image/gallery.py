"""The pictures that a result keeps, so that its report can be built again without the data."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from xaikit.core.interface import Case
from xaikit.core.runs import Run
from xaikit.data.images.pixels import Source, read_image
from xaikit.models.image.image_model import ImageModel
from xaikit.tenet.prediction import ranked
from xaikit.tenet.scores import TOP_CLASSES, TOP_WORDS

GALLERY_IMAGES = 12
PHOTO_PIXELS = 224
MAP_CELLS = 56


def gallery_records(
    case: Case,
    runs: Mapping[str, Run],
    pictures: Sequence[Source],
    masks: Sequence[np.ndarray],
    conflict: np.ndarray,
) -> list[dict[str, Any]]:
    """The most disputed images first. Pictures are files in base64. In a map's grey levels, 128 is zero."""
    model, records = case.model, []
    assert isinstance(model, ImageModel)
    assert case.regions is not None
    for row in np.argsort(-conflict, kind="stable")[:GALLERY_IMAGES].tolist():
        outputs = model.module.predict(case.rows[[row]])[0].tolist()
        picture = read_image(pictures[row])
        picture.thumbnail((PHOTO_PIXELS, PHOTO_PIXELS))
        explanations = {name: run.explanation for name, run in runs.items()}
        worded: Any = next((one for one in explanations.values() if hasattr(one, "word_maps")), None)
        records.append(
            {
                "row": row,
                "photograph": _encoded(picture, "JPEG", quality=88),
                "regions": _encoded(Image.fromarray(case.regions[row]), "PNG"),
                "mask": _encoded(Image.fromarray(masks[row]), "PNG"),
                "classes": ranked(model.classes, outputs[: len(model.classes)], TOP_CLASSES),
                "words": ranked(model.words, outputs[len(outputs) - len(model.words) :], TOP_WORDS),
                "maps": {name: _map(e.maps[row]) for name, e in explanations.items() if e.maps is not None},
                "word_maps": {}
                if worded is None or worded.words is None
                else dict(zip(worded.words[row], map(_map, worded.word_maps[row]), strict=True)),
            }
        )
    return records


def _map(values: np.ndarray) -> str:
    picture = Image.fromarray(values.astype(np.float32))
    picture.thumbnail((MAP_CELLS, MAP_CELLS), Image.Resampling.BOX)
    coarse = np.asarray(picture)
    # A few extreme pixels would leave the rest of a gradient map blank.
    scale = np.quantile(np.abs(coarse), 0.99) or np.abs(coarse).max() or 1
    return _encoded(
        Image.fromarray((128 + 127 * (coarse / scale).clip(-1, 1)).round().astype(np.uint8)), "PNG"
    )


def _encoded(picture: Image.Image, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()
