"""`xaikit.prepare`: an explainer for a service, which is asked about one row at a time."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from xaikit.core.interface import Scale
from xaikit.core.threads import within_jobs
from xaikit.modalities.table.prepared import PreparedExplainer
from xaikit.models.adapters.files import load_model, names_a_file
from xaikit.models.request import OutputRequest
from xaikit.pipeline.arguments import check_numbers
from xaikit.pipeline.resolve import explainers_for
from xaikit.plugins.registry import Registry


@within_jobs
def prepare(
    model: Any,
    background: Any,
    *,
    explainer: Any = "shap",
    output: Scale = "probability",
    explained_class: Any = None,
    explained_target: int | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> PreparedExplainer:
    """Do once all the work that does not depend on the row, for a model of a table.

    Parameters
    ----------
    model
        A fitted model, a function, or a model file. If you fit it again, prepare it again.
    background
        The rows that stand for "this feature is unknown", as in `explain`.
    explainer, output, explained_class, explained_target, seed, jobs
        As in `explain`.

    Returns
    -------
    PreparedExplainer
        Its `explain(rows)` gives what `xaikit.explain` would give for those rows.

    Examples
    --------
    >>> explainer = xaikit.prepare(model, X_train[:100])
    >>> explainer.explain(X_test.iloc[0]).values
    """
    check_numbers(seed, jobs=jobs)
    (chosen,) = explainers_for([explainer], Registry.installed()).values()
    request = OutputRequest(output, explained_class, explained_target)
    model = load_model(Path(model).expanduser()) if names_a_file(model) else model
    return PreparedExplainer(model, deepcopy(background), chosen, request, seed, jobs)
