"""An image model, seen as a model of which regions of one image are shown."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d, interpolate, one_hot

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.core.progress import silent
from xaikit.models.black_box import BlackBox
from xaikit.models.image.image_model import ImageModel
from xaikit.models.torch_module import blaming
from xaikit.tenet.hardware import in_fitting_batches

INPAINTING_CELLS = 28


@dataclass(frozen=True)
class RegionGame:
    """One image, with any choice of its regions hidden behind the background, or painted in from the rest."""

    model: ImageModel
    image: np.ndarray
    regions: np.ndarray
    fill: np.ndarray
    output: int
    inpaints: bool = False

    @classmethod
    def of(cls, case: Case, row: int, *, inpaints: bool = False) -> "RegionGame":
        assert isinstance(case.model, ImageModel)
        assert case.regions is not None
        image, regions = case.rows[row], case.regions[row]
        return cls(case.model, image, regions, case.background[0], int(case.outputs[row]), inpaints)

    @torch.no_grad()
    def __call__(self, shown: np.ndarray) -> np.ndarray:
        """From (coalitions, regions) flags to the explained output and then, for a TENet, each word's."""
        module, first_word = self.model.module, len(self.model.classes)
        image, fill = module.tensor(self.image), module.tensor(self.fill)
        # All that a batch needs goes to the device once, and its masks are made there.
        regions = torch.tensor(self.regions, device=image.device).int()
        flags = torch.tensor(shown > 0.5, device=image.device)
        inpainted = _inpainting(image, regions, shown.shape[1], fill) if self.inpaints else None

        def of_batch(part: slice, _: int) -> torch.Tensor:
            pixels = flags[part].index_select(1, regions.flatten()).view(-1, 1, *regions.shape)
            behind = fill if inpainted is None else inpainted(flags[part])
            scores = module.scores(torch.where(pixels, image, behind))
            explained = module.on_scale(scores, self.model.scale)[:, self.output, None]
            return (
                torch.cat([explained, scores[:, first_word:].sigmoid()], 1) if self.model.words else explained
            )

        with blaming(module.model):
            batches = in_fitting_batches(of_batch, len(shown), module.batch_size(self.image.size))
            outputs = torch.cat([batch for _, batch in batches]).cpu()
        if not outputs.isfinite().all():
            raise XaikitError(
                f"the model {self.model.name} predicted NaN or infinity on a partly hidden image"
            )
        return outputs.numpy()

    def explained(self, shown: np.ndarray) -> np.ndarray:
        return self(shown)[:, 0].astype(float)

    def once(self, request: tuple, make: Callable[[], np.ndarray]) -> np.ndarray:
        """What `make` gave when this game first had this request."""
        digest = hashlib.sha256(repr((self.output, self.inpaints, request)).encode())
        for array in (self.image, self.regions, self.fill):
            digest.update(np.ascontiguousarray(array).data)
        return self.model.answers.get(digest.digest(), make)


def _inpainting(
    image: torch.Tensor, regions: torch.Tensor, count: int, fill: torch.Tensor
) -> Callable[[torch.Tensor], torch.Tensor]:
    """From flags to images that continue the shown regions smoothly, by Shepard's inverse-distance weights.

    A blur of the whole image would give away what is hidden. With nothing shown, the fill remains.
    """
    cells = min(regions.shape[0], INPAINTING_CELLS), min(regions.shape[1], INPAINTING_CELLS)
    places = torch.cartesian_prod(*(torch.arange(side, device=image.device) for side in cells)).float()
    nearness = (((places[:, None] - places) ** 2).sum(dim=2) + 1) ** -2
    masks = one_hot(regions.long(), count).permute(2, 0, 1).float()
    # For each region, its weighted colours and then its weight, as seen from every cell.
    planes = torch.stack([adaptive_avg_pool2d(masks * plane, cells) for plane in (*image.float(), 1)], dim=1)
    seen = (planes.flatten(2) @ nearness).flatten(1)

    def inpainted(flags: torch.Tensor) -> torch.Tensor:
        sums = (flags.float() @ seen).view(len(flags), -1, *cells)
        smooth = interpolate(sums[:, :-1] / sums[:, -1:].clamp(min=1e-30), regions.shape, mode="bilinear")
        return torch.where(flags.any(dim=1).view(-1, 1, 1, 1), smooth.to(image.dtype), fill)

    return inpainted


def as_table(case: Case, function: Callable[[np.ndarray], np.ndarray], copies: int = 1) -> Case:
    """One image as a row of ones against rows of zeros. `function` gives its output from such flags."""
    count = len(case.features)
    return replace(
        case,
        model=BlackBox(case.model.name, function),
        rows=np.ones((1, count)),
        outputs=np.zeros(1, dtype=int),
        background=np.zeros((copies, count)),
        regions=None,
        modality="table",
        imputer=None,
        training=None,
        jobs=1,
        progress=silent,
    )
