"""`xaikit.explain`: one explainer on the rows that the user picks."""

from dataclasses import replace
from typing import Any

from xaikit.core.extras import require_torch
from xaikit.core.interface import Explanation, Scale
from xaikit.core.progress import Progress, silent
from xaikit.data.images.pixels import are_images
from xaikit.modalities.table.case import table_case
from xaikit.models.request import OutputRequest
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.lineup import line_up
from xaikit.pipeline.trials import run
from xaikit.plugins.registry import Registry


def explain(
    model: Any,
    rows: Any,
    *,
    explainer: Any = "shap",
    background: Any = None,
    regions: int | None = None,
    output: Scale = "probability",
    explained_class: Any = None,
    explained_target: int | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Explain a model's output for each row.

    For a classifier, `output` is "probability", "log-odds" or "value", the model's own raw score.
    `explained_class` is a label, or "predicted" for each row's own class. By default it is the second
    class of two, and the predicted class of more. `explained_target` picks one of a model's several
    targets, by position.

    Every row of `background` is used, so SHAP's time grows with it. `ge` learns its white box from
    the model's predictions on the background.

    With a torch model, `rows` may be images: a batch as the model takes it, or files for a TENet or a
    timm model. Their features are `regions` superpixels, hidden behind the background's median colour.

        xaikit.explain(model, X_test[:5], explainer="lime", background=X_train).values
    """
    check_numbers(seed, regions=regions, jobs=jobs)
    request = OutputRequest(output, explained_class, explained_target)
    (chosen,) = line_up([explainer], Registry.installed()).values()
    if are_images(rows):
        request.check_for_images()
        require_torch("work on images")
        from xaikit.modalities.image.case import ImageSetting
        from xaikit.modalities.image.flow import explain_images

        setting = ImageSetting(explained_class, regions, seed, jobs, progress)
        return explain_images(model, rows, background, chosen, setting)
    case, frame = table_case(model, rows, background, request, seed=seed, jobs=jobs, progress=progress)
    return replace(run(chosen, case).about(case), rows=frame)
