"""Loading a fitted model from a file."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, describe, listed
from xaikit.models.adapters.skops_guard import is_trusted


def names_a_file(model: Any) -> bool:
    return isinstance(model, Path) or (
        isinstance(model, str) and bool(Path(model).suffix or Path(model).parent.name)
    )


def load_model(path: Path) -> Any:
    """The model in a file. A pickle runs code, so only its suffix, never its content, gets one opened."""
    try:
        with path.open("rb") as file:
            start = file.read(200)
    except OSError as error:
        raise XaikitError(f"cannot read the model {path}: {error.strerror}") from error
    load = _BY_SUFFIX.get(path.suffix.lower()) or _by_content(start)
    if load is None:
        raise XaikitError(
            f"{path} is no model file of XGBoost, LightGBM or CatBoost, and its name ends in none of "
            f"{listed(_BY_SUFFIX)}"
        )
    try:
        return load(path)
    except ModuleNotFoundError as error:
        raise XaikitError(
            f"the model {path} needs the package {error.name}, which is not installed"
        ) from error
    except Exception as error:
        raise XaikitError(
            f"cannot load the model {path}: {describe(error).partition(' Stack trace')[0]}"
        ) from error


def _by_content(start: bytes) -> Callable[[Path], Any] | None:
    if start.startswith(b"CBM1") or b'"features_info"' in start or b'"ctr_data"' in start:
        return _catboost
    if start.startswith(b"{") and b"learner" in start:
        return _xgboost
    return _lightgbm if start.split()[:1] == [b"tree"] else None


def _skops(path: Path) -> Any:
    from skops import io

    names = io.get_untrusted_types(file=path)
    if strange := [name for name in names if not is_trusted(name)]:
        raise XaikitError(
            f"it holds {listed(strange)}, which could run any code; "
            "if you trust it, load it in Python and pass it to xaikit.compare"
        )
    return io.load(path, trusted=names)


def _pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)


def _xgboost(path: Path) -> Any:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(path.read_bytes()))
    best = booster.attr("best_iteration")
    # An estimator that stopped early saves all its rounds, but predicts with the best ones.
    return booster[: int(best) + 1] if best and booster.attr("scikit_learn") else booster


def _lightgbm(path: Path) -> Any:
    import lightgbm

    text = path.read_text(encoding="utf-8")
    # LightGBM ends the whole process when it meets a tree that is cut short.
    if "\nend of trees" not in text:
        raise XaikitError("the file is cut short")
    return lightgbm.Booster(model_str=text)


def _catboost(path: Path) -> Any:
    import catboost

    with path.open("rb") as file:
        return catboost.CatBoost().load_model(str(path), "cbm" if file.read(4) == b"CBM1" else "json")


def _torch_export(path: Path) -> Any:
    import torch

    return torch.export.load(path).module()


def _torch_script(path: Path) -> Any:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
            return torch.jit.load(path, map_location="cpu")
    except RuntimeError as error:
        raise XaikitError(
            "it is not TorchScript; save the whole model with torch.export.save, as .pt2"
        ) from error


_BY_SUFFIX: dict[str, Callable[[Path], Any]] = {
    ".skops": _skops,
    ".joblib": _pickle,
    ".pkl": _pickle,
    ".pickle": _pickle,
    ".pt2": _torch_export,
    ".pt": _torch_script,
    ".pth": _torch_script,
}
