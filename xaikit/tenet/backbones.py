"""The networks that turn an image into features."""

from typing import Any

import torch
from torch import nn

from xaikit.core.errors import XaikitError, describe, unknown_name

TINY = "tiny"

# The paper's six go by torchvision's names. Any other timm name works too.
BACKBONES = {
    "dinov2_small": "vit_small_patch14_dinov2.lvd142m",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "mobilenet_v3_small": "mobilenetv3_small_100.lamb_in1k",
    "regnet_y_400mf": "regnety_004.tv2_in1k",
    "convnext_small": "convnext_small.fb_in1k",
    "swin_v2_b": "swinv2_base_window8_256.ms_in1k",
    "vit_b_16": "vit_base_patch16_224.augreg2_in21k_ft_in1k",
}
TORCHVISION_WEIGHTS = {"resnet50": "resnet50.tv2_in1k", "regnet_y_400mf": "regnety_004.tv2_in1k"}
"""timm's copies of the weights that the paper's Table 2 starts from."""


class Tiny(nn.Module):
    """Four convolutions: enough for `shapes`, and quick to train with no download."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in (3, 16, 2), (16, 32, 2), (32, 64, 1), (64, 64, 2):
            # An even kernel keeps a halved grid centred on the image, and so the maps on the objects.
            layers += [nn.Conv2d(inputs, outputs, 2 + stride, stride, 1), nn.GroupNorm(4, outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        self.width = self.cell_width = 64

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        cells = self.layers(images - 0.5)
        return self.summary_of(cells), cells

    def summary_of(self, cells: torch.Tensor) -> torch.Tensor:
        return cells.amax(dim=(2, 3))


class Timm(nn.Module):
    """A timm model without its last layer."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, model: Any, size: int, *, normalise: bool) -> None:
        super().__init__()
        self.model = model
        self.width, self.cell_width = model.head_hidden_size, model.num_features
        settings = model.pretrained_cfg if normalise else {"mean": [0.0] * 3, "std": [1.0] * 3}
        self.register_buffer("mean", torch.tensor(settings["mean"]).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor(settings["std"]).view(3, 1, 1))
        self._prefix_tokens = getattr(model, "num_prefix_tokens", 0)
        # Not every timm model says whether it gives tokens or a grid.
        with torch.no_grad():
            self.gives_tokens = model.eval().forward_features(torch.zeros(1, 3, size, size)).ndim == 3

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The model's own summary (images, width), and its last grid (images, cell width, rows, columns)."""
        cells = self.model.forward_features((images - self.mean) / self.spread)
        summary = self.model.forward_head(cells, pre_logits=True)
        if self.gives_tokens:
            patches = cells[:, self._prefix_tokens :]
            return summary, patches.mT.unflatten(2, (round(patches.shape[1] ** 0.5), -1))
        return summary, cells.permute(0, 3, 1, 2) if self._layout == "NHWC" else cells

    def summary_of(self, cells: torch.Tensor) -> torch.Tensor:
        """The summary that the model would give for this grid, with its mean as any class token."""
        if self.gives_tokens:
            patches = cells.flatten(2).mT
            prefix = patches.mean(dim=1, keepdim=True).expand(-1, self._prefix_tokens, -1)
            cells = torch.cat([prefix, patches], dim=1)
        elif self._layout == "NHWC":
            cells = cells.permute(0, 2, 3, 1)
        return self.model.forward_head(cells, pre_logits=True)

    @property
    def _layout(self) -> str:
        return getattr(self.model, "output_fmt", "NCHW")


def resolve(name: str) -> str:
    """The timm name, or "tiny", for what the user typed."""
    wanted = name.strip().lower().replace("-", "_")
    if wanted == TINY or wanted in BACKBONES:
        return BACKBONES.get(wanted, TINY)
    import timm

    if ":" in name or not (name in timm.list_pretrained() or name in timm.list_models()):
        raise unknown_name("backbone", name, [*BACKBONES, TINY])
    return name


def usual_size(name: str) -> int:
    return {TINY: 64, BACKBONES["swin_v2_b"]: 256}.get(resolve(name), 224)


def build_backbone(name: str, size: int, *, pretrained: bool, normalise: bool = True) -> Tiny | Timm:
    if (name := resolve(name)) == TINY:
        return Tiny()
    import timm

    settings = timm.get_pretrained_cfg(name)
    options: dict[str, Any] = {"img_size": size} if settings and settings.fixed_input_size else {}
    try:
        model = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except Exception as error:
        if not pretrained:
            raise XaikitError(f"cannot build {name} for {size} pixels ({describe(error)})") from error
        raise XaikitError(
            f"cannot get pretrained weights for {name} from the Hugging Face hub ({describe(error)});"
            " --no-pretrained starts from random weights"
        ) from error
    try:
        return Timm(model, size, normalise=normalise)
    except Exception as error:
        raise XaikitError(
            f"{name} cannot be TENet's backbone at {size} pixels ({describe(error)})"
        ) from error
