"""From what the user gave as an image model to a module, with what is known about its input and classes."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError, describe, listed, unknown_name
from xaikit.models.adapters.files import load_model
from xaikit.models.image.outputs import ImageOutputs, example_input
from xaikit.tenet.checkpoint import FILE_NAME, load_network
from xaikit.tenet.hardware import best_device

GRAPH_SUFFIXES = (".pt2", ".pt", ".pth")
FILE_SUFFIXES = (*GRAPH_SUFFIXES, ".safetensors")
IMAGENET_INPUT = {
    "input_size": (3, 224, 224),
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    "crop_pct": 0.875,
    "crop_mode": "center",
    "interpolation": "bilinear",
}
"""torchvision's way to prepare a photograph, in the terms of timm's `pretrained_cfg`."""
MOST_PIXELS = 4096
SETTINGS = (*IMAGENET_INPUT, "label_names")


@dataclass(frozen=True)
class LoadedModel:
    module: nn.Module
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """How to prepare a photograph, and perhaps `label_names`, as in timm's `pretrained_cfg`."""
    guess: str | None = None
    """Says so, if the settings for photographs were assumed."""


def load_image_model(model: Any) -> LoadedModel:
    """A module, a file, a folder, or a name at timm or on the Hugging Face hub.

    What is loaded here goes to the GPU, if there is one. A module stays where the user put it.
    """
    if isinstance(model, LoadedModel):
        return model
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, nn.Module):
        return LoadedModel(model, type(model).__name__, getattr(model, "pretrained_cfg", None) or {})
    if model is None:
        raise XaikitError(
            "your own images need a model: a timm name, a Hugging Face model, or a .pt2 or TorchScript file"
            " (images in COCO's layout go in as --dataset coco --data-dir DIR)"
        )
    if not isinstance(model, str | Path):
        raise XaikitError(f"images need a torch module as the model, not {type(model).__name__}")
    path, name = Path(model).expanduser(), str(model)
    if path.suffix.lower() in GRAPH_SUFFIXES:
        return _from_graph(path)
    if (path / "config.json").is_file():
        is_timm = "architecture" in _read_json(path / "config.json")
        return (
            _from_timm(f"local-dir:{path}", path.name)
            if is_timm
            else _from_transformers(str(path), path.name)
        )
    if path.is_file() or path.suffix.lower() == ".safetensors" or (path / FILE_NAME).exists():
        return LoadedModel(load_network(path), "TENet")
    if path.is_dir() or isinstance(model, Path) or name.count("/") > 1 or name.startswith((".", "/", "~")):
        raise XaikitError(
            f"{path} is no model's folder, and its name ends in none of {listed(FILE_SUFFIXES)}"
        )
    if "/" in name and not name.startswith(("timm/", "hf-hub:", "hf_hub:")):
        return _from_transformers(name, name)
    return _from_timm(name.removeprefix("timm/"), name)


def _from_timm(source: str, name: str) -> LoadedModel:
    import timm

    if ":" not in source and source not in (known := timm.list_pretrained() + timm.list_models()):
        raise unknown_name("timm model", source, known)
    try:
        with torch.random.fork_rng([]):
            module: Any = timm.create_model(source, pretrained=True)
    except Exception as error:
        raise XaikitError(f"cannot get the model {name} from timm ({describe(error)})") from error
    if not module.num_classes:
        raise _headless(name)
    return LoadedModel(module.to(best_device()).eval(), name, module.pretrained_cfg)


def _from_transformers(source: str, name: str) -> LoadedModel:
    try:
        import transformers
    except ImportError:
        raise XaikitError(f"the Hugging Face model {name} needs `pip install transformers`") from None
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would print a table of the missing weights
    try:
        with torch.random.fork_rng([]):
            module, report = transformers.AutoModelForImageClassification.from_pretrained(
                source, output_loading_info=True, trust_remote_code=False
            )
    except Exception as error:
        reason = describe(error).partition(" Model type should be")[0]
        raise XaikitError(f"cannot load {name} as an image classifier of Hugging Face ({reason})") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if report["missing_keys"]:  # which the library has filled with random numbers
        raise _headless(name)
    return LoadedModel(module.to(best_device()).eval(), name)


def _headless(name: str) -> XaikitError:
    return XaikitError(f"{name} has no trained classifier, only features; choose a model that names classes")


def _from_graph(path: Path) -> LoadedModel:
    """A graph does not say how to prepare a photograph. A JSON file of the same name can."""
    module, beside = load_model(path), path.with_suffix(".json")
    usual = dict(IMAGENET_INPUT)
    if (example := example_input(module)) is not None:
        if example.ndim != 4:
            raise XaikitError(f"{path} takes inputs of shape {tuple(example.shape)}, which are not images")
        usual["input_size"] = tuple(map(int, example.shape[1:]))
    given = _read_json(beside) if beside.is_file() else {}
    if strange := [key for key in given if key not in SETTINGS]:
        raise XaikitError(f"{beside}: {unknown_name('setting', strange[0], SETTINGS)}")
    size = given.get("input_size", usual["input_size"])
    if not (
        isinstance(size, list | tuple)
        and len(size) == 3
        and all(type(n) is int and 0 < n <= MOST_PIXELS for n in size)
    ):
        raise XaikitError(
            f"input_size must be [channels, height, width], of at most {MOST_PIXELS:,}, not {size}"
        )
    if size[0] == 1:
        usual |= {"mean": (0.0,), "std": (1.0,), "crop_pct": 1.0}
    settings, guess = usual | given, None
    if assumed := [key for key in ("input_size", "crop_pct", "mean", "std") if key not in given]:
        values = ", ".join(f"{key} {settings[key]}" for key in assumed)
        guess = (
            f"{path.name} does not say how to prepare a photograph, so this is assumed: {values}."
            f" To change it, put those keys in {beside.name}."
        )
    return LoadedModel(_on_best_device(module, size), path.name, settings, guess)


@torch.no_grad()
def _on_best_device(module: nn.Module, shape: Sequence[int]) -> nn.Module:
    """A graph may have the CPU written into it. It then stays there."""
    if (device := best_device()).type == "cpu":
        return module
    try:
        moved = copy.deepcopy(module).to(device)
        if isinstance(moved, torch.fx.GraphModule):
            for node in moved.graph.nodes:
                if node.kwargs.get("device") is not None:
                    node.update_kwarg("device", device)
            moved.recompile()
            moved.range_constraints = module.range_constraints
        (outputs := ImageOutputs(moved)).scores(outputs.tensor(np.zeros((1, *shape))))
    except Exception:
        return module
    return moved


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise XaikitError(f"cannot read {path} ({describe(error)})") from error
    if not isinstance(content, dict):
        raise XaikitError(f"{path} must hold one JSON object")
    return content
