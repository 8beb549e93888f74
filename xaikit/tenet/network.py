"""The dual-head network."""

from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from xaikit.core.errors import XaikitError, describe
from xaikit.tenet.backbones import TINY, build_backbone
from xaikit.tenet.hardware import OneDnnLinear, fused_attention_is_slow, mixed_precision
from xaikit.tenet.prototypes import Prototypes

LARGEST_STRIDE = 64


@dataclass(frozen=True)
class Design:
    """All that is needed to build the network again, short of its weights."""

    backbone: str
    size: int
    classes: tuple[str, ...]
    words: tuple[str, ...]
    prototypes: int = 0
    """With none, the heads read the backbone's own summary alone, as in the paper."""
    paper: bool = False
    """As in the program behind the paper: bilinear resizing, pixels not normalised, and no bfloat16."""


class TENet(nn.Module):
    """Takes (images, 3, size, size) between 0 and 1. Gives logits for the classes, then for the words."""

    def __init__(self, design: Design, *, pretrained: bool = False, mixed: bool = True) -> None:
        super().__init__()
        self.design = design
        self.backbone = build_backbone(
            design.backbone, design.size, pretrained=pretrained, normalise=not design.paper
        )
        self.prototypes = Prototypes(design.prototypes, self.backbone.cell_width)
        width = self.backbone.width + design.prototypes
        self.classification_head = nn.Linear(width, len(design.classes))
        self.caption_head = nn.Linear(width, len(design.words))
        # A tiny backbone loses more than it gains from bfloat16, and from a second thread.
        self.mixed = mixed and design.backbone != TINY and not design.paper
        self.threads = 1 if design.backbone == TINY else None
        if self.mixed and fused_attention_is_slow(design.size):
            for layer in self.backbone.modules():
                if hasattr(layer, "fused_attn"):
                    layer.fused_attn = False  # type: ignore[assignment]

    @property
    def device(self) -> torch.device:
        return self.caption_head.weight.device

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        with OneDnnLinear() if self.mixed and images.is_cpu and not self.training else nullcontext():
            return self.heads(self.pool(*self.look(images)))

    def look(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The backbone's summary of each image, and its last grid of cells."""
        # bfloat16 moves a logit by about 0.02, but its gradient at a pixel by 40%.
        explains = torch.is_grad_enabled() and not self.training
        with mixed_precision(self.device, wanted=self.mixed and not explains):
            summary, cells = self.backbone(images.contiguous(memory_format=torch.channels_last))
        return summary.float(), cells.float()

    def pool(self, summary: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
        return torch.cat([summary, self.prototypes(cells)], dim=1) if self.design.prototypes else summary

    def word_scores(self, cells: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """(images, words, rows, columns): the logits of each image's words, were a cell the whole image."""
        alone = cells.flatten(2).mT.flatten(0, 1)[:, :, None, None]
        features = self.pool(self.backbone.summary_of(alone), alone).unflatten(0, (len(cells), -1))
        logits = self.caption_head.weight[words] @ features.mT + self.caption_head.bias[words, None]
        return logits.unflatten(2, cells.shape[2:])

    @torch.no_grad()
    def check_backbone(self) -> None:
        """Raises unless the backbone gives a grid that the heads can read, whole and cell by cell."""
        design = self.design
        try:
            summary, cells = self.look(torch.zeros(1, 3, design.size, design.size, device=self.device))
            if cells[0, 0].numel() == 1 and design.size > LARGEST_STRIDE:
                raise ValueError("it gives one cell")
            self.heads(self.pool(summary, cells))
            self.word_scores(cells, torch.zeros(1, 1, dtype=torch.long, device=self.device))
        except Exception as error:
            raise XaikitError(
                f"{design.backbone} cannot be TENet's backbone: it gives no grid of cells ({describe(error)})"
            ) from error

    def heads(self, features: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.classification_head(features), self.caption_head(features)], dim=1)

    def set_heads(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        """From (outputs, features) and (outputs,), with the classes before the words."""
        count = len(self.design.classes)
        self.classification_head.load_state_dict({"weight": weight[:count], "bias": bias[:count]})
        self.caption_head.load_state_dict({"weight": weight[count:], "bias": bias[count:]})


def loss(logits: torch.Tensor, labels: torch.Tensor, class_count: int) -> torch.Tensor:
    """For each image, the sum of the two heads' mean binary cross-entropies."""
    each = binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return each[:, :class_count].mean(dim=1) + each[:, class_count:].mean(dim=1)
