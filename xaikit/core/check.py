"""A check scores one explainer's answer, row by row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np

    from xaikit.core.runs import Run


class Check(Protocol):
    """A score for each explained row. Offer one through the hook `xaikit_checks`.

    The entry gives its name and, as the summary, one sentence on what it means. A subclass needs only
    `title` and `score`. A method `baselines(subject)` may give, by name, the scores of answers that ignore
    the model, which are then shown beside the explainers'. A method `is_exact(run)` may say that every row
    gets one score by construction, which then has no interval.

    Examples
    --------
    >>> class TopShare(xaikit.Check):
    ...     title = "Share of the top feature"
    ...     def score(self, run):
    ...         size = abs(run.explanation.values)
    ...         return size.max(axis=1) / size.sum(axis=1)
    """

    title: str
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The lowest and highest score. None for a score in the model's own unit, which studies cannot pool."""
    unit_free: bool = False
    """Set it for a score without bounds that means the same on every data set, so that studies pool it."""
    higher_is_better: bool = True
    inputs: tuple[str, ...] | None = None
    """The modalities that it takes, such as ("table",). None stands for all."""
    default: bool = True
    """If false, it runs only when it is asked for by name."""
    scores_repeats: bool = True
    """Also score the answers under other seeds, so that the interval allows for the explainer's noise.

    Turn it off in a check that runs the explainer again.
    """
    scores_white_box: bool = False
    """Also score an answer that explains a white box in place of the model."""

    question: str | None = None
    """The question that it bears on. A check with a question's own name is the judge of that question."""
    best_answer: str | None = None
    """For the judge of a question: the explainer to recommend on a table if none in the run is good."""

    def score(self, run: Run) -> np.ndarray | None:
        """Give a score for each row, or for the first few; or None if the check does not apply.

        NaN marks a row that it cannot score.
        """
        ...
