"""A result's stored pictures as the tiles of the report's gallery."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from xaikit.report.words import Data, number

TILE_PIXELS, WORD_TILE_PIXELS = 224, 112
# Colour-blind readers can tell these apart.
FOR, AGAINST, EITHER_WAY = (255, 140, 0), (0, 130, 255), (0, 230, 150)


def entries(data: Data, most: int | None = None) -> list[dict[str, Any]]:
    """For each stored image, with the most disputed first: its facts, and its tiles as data addresses."""
    stored = {one.get("row", place): one for place, one in enumerate(data["gallery"] or [])}
    rows = sorted(stored, key=lambda row: -data["verdict"]["conflict"][row])
    return [_entry(data, row, stored[row]) for row in rows[:most]]


def _entry(data: Data, row: int, stored: Data) -> dict[str, Any]:
    photograph = _fitted(_decoded(stored["photograph"]).convert("RGB"), TILE_PIXELS)
    regions, mask = (
        np.asarray(_decoded(stored[name]).resize(photograph.size, Image.Resampling.NEAREST))
        for name in ("regions", "mask")
    )
    maps = []
    for name, explanation in data["explanations"].items():
        is_unsigned = explanation["unit"] == "importance"
        if name in stored["maps"]:
            pixels = _tinted(photograph, _heat(stored["maps"][name], photograph), is_unsigned=is_unsigned)
        else:
            values = np.array(explanation["values"][row])
            heat = (values / (np.abs(values).max() or 1))[regions]
            pixels = _outlined(_tinted(photograph, heat, is_unsigned=is_unsigned), regions, (40, 40, 40))
        maps.append({"name": name, "address": _address(pixels), "is_unsigned": is_unsigned})
    rows, likeliest = data["rows"], max(stored["words"].values(), default=0) or 1
    small = _fitted(photograph, WORD_TILE_PIXELS)
    return {
        "position": row,
        "id": rows["ids"][row],
        "actual": rows["actual"][row],
        "explained": rows["explained_class"][row] if rows["explained_class"] else number(rows["output"][row]),
        "classes": stored["classes"],
        "words": stored["words"],
        "photograph": _address(_outlined(np.array(photograph), mask, (255, 255, 0))),
        "maps": maps,
        "word_maps": {
            w: _address(_tinted(small, stored["words"][w] * _heat(m, small) / likeliest, is_unsigned=True))
            for w, m in stored["word_maps"].items()
        },
    }


def _decoded(text: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(text)), formats=["JPEG", "PNG"])


def _fitted(picture: Image.Image, pixels: int) -> Image.Image:
    width, height = (max(round(side * pixels / max(picture.size)), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def _heat(stored: str, like: Image.Image) -> np.ndarray:
    return (np.asarray(_decoded(stored).resize(like.size, Image.Resampling.BILINEAR)) - 128.0) / 127


def _tinted(photograph: Image.Image, heat: np.ndarray, *, is_unsigned: bool) -> np.ndarray:
    """The photograph in grey, so that every colour is the explainer's."""
    grey = 40 + 0.65 * np.asarray(photograph.convert("L"))[..., None]
    strength = 0.8 * np.abs(heat)[..., None]
    colour = np.where(heat[..., None] > 0, EITHER_WAY if is_unsigned else FOR, AGAINST)
    return ((1 - strength) * grey + strength * colour).astype(np.uint8)


def _outlined(pixels: np.ndarray, areas: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    pixels[1:][areas[1:] != areas[:-1]] = colour
    pixels[:, 1:][areas[:, 1:] != areas[:, :-1]] = colour
    return pixels


def _address(pixels: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", quality=75)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
