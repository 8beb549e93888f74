"""TENet's own explanation (Sipper, "Task and Explanation Network"): words, and where it sees each."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch.nn.functional import interpolate

from xaikit.data.regions import region_sums
from xaikit.errors import XaikitError
from xaikit.interface import Case, Explanation, Traits
from xaikit.tenet.network import TENet
from xaikit.tenet.scores import TOP_WORDS


@dataclass(frozen=True)
class Words(Explanation):
    word_maps: np.ndarray = field(default_factory=lambda: np.empty(0))
    """(images, words, rows, columns): for each of `words`, a map from 0 to 1 on the backbone's grid."""


@dataclass(frozen=True)
class TenetWords:
    """The ten likeliest words. A word's map shows the cells that score above the image's mean for it.

    The values add up those maps, each weighted by its word's probability. They describe the whole
    image and not one class, so they are the same whichever class is explained.
    """

    traits: ClassVar = Traits(("image",), shares_noise=False, model_agnostic=False)

    def explain(self, case: Case) -> Explanation:
        network = case.model.source
        if not isinstance(network, TENet) or case.regions is None:
            raise XaikitError("tenet needs a TENet as the model; `xaikit train` makes one")
        design, words, word_maps, maps = network.design, [], [], []
        for image in case.rows:
            with torch.no_grad():
                summary, cells = network.look(torch.tensor(image[None], device=network.device))
                chances = network.heads(network.pool(summary, cells))[0, len(design.classes) :].sigmoid()
                top = chances.topk(min(TOP_WORDS, len(chances)))
                scores = network.cell_scores(cells[0], len(design.classes) + top.indices)
            above = (scores - scores.mean(dim=(1, 2), keepdim=True)).relu()
            each = above / above.amax(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            together = torch.tensordot(top.values / top.values.sum(), each, dims=1)
            words.append([design.words[index] for index in top.indices.tolist()])
            word_maps.append(each.cpu().numpy())
            maps.append(
                interpolate(together[None, None], image.shape[1:], mode="bilinear")[0, 0].cpu().numpy()
            )
            case.progress("images", len(maps) / len(case.rows))
        return Words(
            region_sums(np.array(maps), case.regions),
            "importance",
            method="the word head, applied to each cell of the last grid",
            deterministic=True,
            words=words,
            maps=np.array(maps),
            word_maps=np.array(word_maps),
        )
