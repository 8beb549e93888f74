"""Images, as the pipeline sees them. Every run loads this file, so it imports torch only when used."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

from xaikit.core.errors import XaikitError
from xaikit.core.extras import require_torch
from xaikit.core.interface import Explainer, Explanation
from xaikit.core.modality import Modality, ModelAndData, RunConfig
from xaikit.data.images.annotations import ImageSet
from xaikit.data.images.pixels import are_images
from xaikit.models.request import OutputRequest

TENET_EXPLAINERS = ("lime", "shap", "ge", "integrated-gradients", "gradcam", "saliency", "tenet")
OTHER_EXPLAINERS = ("lime", "shap", "integrated-gradients", "gradcam", "saliency")


class Images(Modality):
    def accepts(self, data: Any) -> bool:
        return isinstance(data, ImageSet) or are_images(data)

    def default_explainers(self, data: Any) -> Sequence[str]:
        require_torch("work on images")
        return TENET_EXPLAINERS if isinstance(data, ImageSet) else OTHER_EXPLAINERS

    def prepare(self, model: Any, data: Any, y: Any, config: RunConfig) -> ModelAndData:
        _check(config)
        from xaikit.modalities.image.own import of_own
        from xaikit.modalities.image.subject import of_dataset
        from xaikit.tenet.hardware import using_threads

        with using_threads(config.jobs):
            return (
                of_dataset(data, model, config)
                if isinstance(data, ImageSet)
                else of_own(model, data, y, config)
            )

    def explain(self, model: Any, rows: Any, explainer: Explainer, config: RunConfig) -> Explanation:
        _check(config)
        from xaikit.modalities.image.case import explain_images

        return explain_images(model, rows, explainer, config)

    def example(self) -> tuple[Any, Any]:
        require_torch("work on images")
        import torch

        model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
        return model, torch.rand(2, 3, 24, 24, generator=torch.Generator().manual_seed(0))


def _check(config: RunConfig) -> None:
    if config.groups or config.id_column or config.row_ids or not isinstance(config.rows, Number | None):
        raise XaikitError("on images, rows is a number, and groups, id_column and row_ids do not apply")
    OutputRequest(config.output, config.explained_class, config.explained_target).check_for_images()
    require_torch("work on images")
