"""Which code would run: a package's source, and the libraries that it stands on."""

import hashlib
import sys
import sysconfig
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from xaikit import IMPORTED_AT

OWN_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "sklearn", "numba", "lime", "shap", "torch", "captum")
LIBRARIES = (*OWN_LIBRARIES, "xgboost", "lightgbm", "catboost", "timm", "torchvision")
"""Known by their release. A model made of anything else may depend on more than it holds."""


class Unkeyable(Exception):
    """No key could cover this, so it must not be kept."""


def code_identity(package: str) -> str:
    """A digest that changes when the package does, or a library that it may stand on."""
    if package in LIBRARIES:
        return _release(package)
    if package == "xaikit":
        return " ".join([source_digest(package), sys.version, *map(_release, OWN_LIBRARIES)])
    # Installing or removing any package changes this folder.
    return f"{source_digest(package)} {Path(sysconfig.get_path('purelib')).stat().st_mtime_ns}"


def source_digest(package: str) -> str:
    digest = hashlib.sha256()
    for name, path in _files(package):
        _check_unchanged(path)
        with path.open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _release(package: str) -> str:
    """Its version, and when it was installed."""
    spec = find_spec(package)
    found = f"{package} {spec is not None}"
    with suppress(PackageNotFoundError):
        found += version("scikit-learn" if package == "sklearn" else package)
    if spec is not None and spec.has_location:
        _check_unchanged(path := Path(str(spec.origin)))
        found += f" {path.stat().st_mtime_ns}"
    return found


def _check_unchanged(path: Path) -> None:
    if path.stat().st_mtime > IMPORTED_AT:
        raise Unkeyable(f"this process may have imported {path} before it changed")


def _roots(package: str) -> list[Path]:
    spec = find_spec(package)
    places = [] if spec is None else spec.submodule_search_locations or [spec.origin or ""]
    return [Path(place) for place in places if place]


def _files(package: str) -> list[tuple[str, Path]]:
    found = [
        (name.as_posix(), path)
        for root in _roots(package)
        for path in (root, *root.rglob("*"))
        if "__pycache__" not in (name := path.relative_to(root)).parts and path.is_file()
    ]
    if not found:
        raise Unkeyable(f"{package} has no source files")
    return sorted(found)
