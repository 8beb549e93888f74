"""Asking for the optional libraries."""

from importlib.util import find_spec

from xaikit.core.errors import XaikitError, listed

TORCH_EXTRA = ("torch", "torchvision", "timm", "captum", "safetensors")


def require_torch(purpose: str) -> None:
    if missing := [name for name in TORCH_EXTRA if find_spec(name) is None]:
        raise XaikitError(
            f'{purpose} needs {listed(missing)}; in xaikit\'s source folder, run: pip install ".[torch]"'
        )
