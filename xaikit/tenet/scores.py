"""The paper's scores: the share of the top 3 classes, and of the top 10 words, that are right."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

TOP_CLASSES = 3
TOP_WORDS = 10

PAPER = {
    "resnet50": ((0.631, 0.643), (0.518, 0.522), (0.575, 0.582)),
    "regnet_y_400mf": ((0.638, 0.642), (0.535, 0.539), (0.587, 0.591)),
}
"""The range of task, explanation and overall over its Table 2's ten runs: 118,287 images."""


@dataclass(frozen=True)
class Accuracy:
    task: float
    explanation: float

    @property
    def overall(self) -> float:
        return (self.task + self.explanation) / 2

    def to_dict(self) -> dict[str, float]:
        return {"task": self.task, "explanation": self.explanation, "overall": self.overall}


def score(batches: Iterable[tuple[torch.Tensor, torch.Tensor]], class_count: int) -> Accuracy:
    """Means over images. Each batch is a pair (outputs, labels), with the classes before the words."""
    task = explanation = images = 0.0
    for outputs, labels in batches:
        task += _hits(outputs[:, :class_count], labels[:, :class_count], TOP_CLASSES)
        explanation += _hits(outputs[:, class_count:], labels[:, class_count:], TOP_WORDS)
        images += len(labels)
    return Accuracy(task / images, explanation / images)


def _hits(outputs: torch.Tensor, labels: torch.Tensor, top: int) -> float:
    chosen = outputs.topk(min(top, outputs.shape[1])).indices
    return float(labels.gather(1, chosen).double().mean(dim=1).sum())
