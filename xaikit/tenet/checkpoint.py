"""Storing tensors and trained networks as safetensors, which hold no code."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from xaikit.core.errors import XaikitError, describe
from xaikit.core.files import replacing
from xaikit.tenet.hardware import best_device
from xaikit.tenet.network import Design, TENet

FORMAT_VERSION = 1
FILE_NAME = "tenet.safetensors"


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor], **notes: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(_as_bytes(tensors, notes))


def _as_bytes(tensors: Mapping[str, torch.Tensor], notes: dict[str, str]) -> bytes:
    return save({name: value.cpu().contiguous() for name, value in tensors.items()}, notes)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata() or {}
    except FileNotFoundError:
        raise XaikitError(f"{path} does not exist") from None
    except (OSError, SafetensorError) as error:
        raise XaikitError(f"{path} is no safetensors file, or is damaged ({describe(error)})") from error


def network_bytes(network: TENet) -> bytes:
    notes = {"format_version": FORMAT_VERSION, "design": asdict(network.design)}
    return _as_bytes(network.state_dict(), {"tenet": json.dumps(notes)})


def load_network(path: str | Path) -> TENet:
    """Open a trained TENet.

    Parameters
    ----------
    path
        A `tenet.safetensors`, or the folder that `xaikit train` wrote.

    Returns
    -------
    TENet
        A torch module in evaluation mode, on the GPU if there is one.

    Examples
    --------
    >>> xaikit.describe_images(xaikit.load_network("tenet/"), "photos/")
    """
    path = Path(path).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    tensors, notes = read_tensors(path)
    try:
        stored = json.loads(notes["tenet"])
        if stored["format_version"] > FORMAT_VERSION:
            raise XaikitError(f"{path} was written by a newer xaikit; upgrade to open it")
        fields = {name: tuple(v) if isinstance(v, list) else v for name, v in stored["design"].items()}
        with torch.random.fork_rng([]):
            network = TENet(Design(**fields))  # type: ignore[arg-type]
        network.load_state_dict(tensors)
    except (KeyError, TypeError, AttributeError, RuntimeError, json.JSONDecodeError) as error:
        raise XaikitError(f"{path} is no checkpoint of `xaikit train`") from error
    return network.to(best_device()).eval()
