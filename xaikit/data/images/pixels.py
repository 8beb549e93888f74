"""From image files of any colour mode and orientation to arrays of RGB bytes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from xaikit.core.errors import XaikitError, describe

Source = str | Path | Image.Image

IMAGE_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def read_image(source: Source) -> Image.Image:
    """The image as a viewer shows it: upright, in RGB, with white behind anything transparent."""
    if isinstance(source, Image.Image):
        return _as_shown(source)
    with opened(source) as image:
        return _as_shown(image)


@contextmanager
def opened(path: str | Path) -> Iterator[Image.Image]:
    """The image as it is stored. Any failure to read it names the file."""
    try:
        with Image.open(Path(path).expanduser()) as image:
            yield image
    except FileNotFoundError:
        raise XaikitError(f"the image {path} does not exist") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise XaikitError(f"cannot read the image {path} ({describe(error)})") from error


def read_pixels(sources: Sequence[Source], size: int, *, bilinear: bool = False) -> np.ndarray:
    """(images, size, size, 3) bytes. Images are squeezed, not cropped, so that no object is lost."""
    resampling = Image.Resampling.BILINEAR if bilinear else Image.Resampling.BICUBIC
    return np.stack([np.asarray(read_image(source).resize((size, size), resampling)) for source in sources])


def are_images(rows: Any) -> bool:
    """Files, Pillow images, or arrays of more than two dimensions. A row of text is not a list of files."""
    if isinstance(rows, list | tuple) and rows:
        first = rows[0]
        return Path(first).suffix.lower() in IMAGE_SUFFIXES if isinstance(first, str) else are_images(first)
    if isinstance(rows, str | Path):
        return Path(rows).suffix.lower() in IMAGE_SUFFIXES or Path(rows).expanduser().is_dir()
    return isinstance(rows, Image.Image) or getattr(rows, "ndim", 0) > 2


def listed_images(given: Any) -> Any:
    """A sequence of images, from one, a folder, or a sequence."""
    if isinstance(given, str | Path):
        return image_files(Path(given).expanduser())
    return [given] if isinstance(given, Image.Image) else given


def image_files(path: Path) -> list[Path]:
    """One image, or a folder's images in order of name. If it has none itself, its subfolders'."""
    if not path.is_dir():
        return [path]
    for pattern in ("*", "*/**/*"):
        files = (file for file in path.glob(pattern) if file.suffix.lower() in IMAGE_SUFFIXES)
        if shown := sorted(file for file in files if not _is_hidden(file.relative_to(path))):
            return shown
    raise XaikitError(f"the folder {path} holds no image")


def class_folders(folder: Path, files: Sequence[Path]) -> list[str] | None:
    """The subfolder of each of a folder's images, if they lie in subfolders."""
    return None if files[0].parent == folder else [file.relative_to(folder).parts[0] for file in files]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _as_shown(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
