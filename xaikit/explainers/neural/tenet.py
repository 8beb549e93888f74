"""TENet's own explanation (Sipper, "Task and Explanation Network"): words, and where it sees each."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch.nn.functional import interpolate

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.threads import slices
from xaikit.data.images.regions import region_sums
from xaikit.models.torch_module import blaming, evaluating
from xaikit.tenet.batches import batch_size
from xaikit.tenet.network import TENet
from xaikit.tenet.scores import TOP_WORDS


@dataclass(frozen=True, repr=False)
class Words(Explanation):
    word_maps: np.ndarray = field(default_factory=lambda: np.empty(0))
    """(images, words, rows, columns): for each of `words`, a map from 0 to 1 on the backbone's grid."""


@dataclass(frozen=True)
class TenetWords:
    """The ten likeliest words. A word's map shows the cells that score above the image's mean for it.

    The values add up those maps, each weighted by its word's probability. They describe the whole
    image and not one class, so they are the same whichever class is explained.
    """

    traits: ClassVar = Traits(
        ("image",), shares_noise=False, model_agnostic=False, cacheable=True, strict=True
    )
    finds_the_class: ClassVar = True
    """It needs none."""

    def explain(self, case: Case) -> Explanation:
        network = case.model.source
        if not isinstance(network, TENet) or case.regions is None:
            raise XaikitError("tenet needs a TENet as the model; `xaikit train` makes one")
        batches = []
        for part in slices(len(case.rows), batch_size(network)):
            batches.append(_seen(network, torch.tensor(case.rows[part], device=network.device)))
            case.progress("images", part.stop / len(case.rows))
        top, word_maps, maps = (torch.cat(parts).cpu().numpy() for parts in zip(*batches, strict=True))
        return Words(
            region_sums(maps, case.regions),
            "importance",
            method="the word head, applied to each cell of the last grid",
            deterministic=True,
            words=[[network.design.words[index] for index in row] for row in top],
            maps=maps,
            word_maps=word_maps,
        )


@torch.no_grad()
def _seen(network: TENet, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For each image: its likeliest words, a map for each, and their weighted sum at the image's size."""
    with blaming(network), evaluating(network):
        summary, cells = network.look(images)
        chances = network.caption_head(network.pool(summary, cells)).sigmoid()
        top = chances.topk(min(TOP_WORDS, chances.shape[1]))
        scores = network.word_scores(cells, top.indices)
    above = (scores - scores.mean(dim=(2, 3), keepdim=True)).relu()
    each = above / above.amax(dim=(2, 3), keepdim=True).clamp(min=1e-12)
    shares = top.values / top.values.sum(dim=1, keepdim=True)
    together = (shares[:, :, None, None] * each).sum(dim=1, keepdim=True)
    return top.indices, each, interpolate(together, images.shape[2:], mode="bilinear")[:, 0]
