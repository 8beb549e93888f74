"""One explainer's run on a case: its checked answer, and its answers under other seeds."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import numpy as np

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.interface import Case, Explainer, Explanation, Traits, Unit, traits_of

if TYPE_CHECKING:
    from xaikit.core.modality import ModelAndData, Reference

Shared = TypeVar("Shared")

SHARED_NOISE_REPEATS = 5
REPEAT_ROWS = 20
"""A dear check scores only so many rows of a repeat, which serves just the width of an interval."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a check is given: one explainer, its case and its answer."""

    name: str
    explainer: Explainer
    case: Case
    explanation: Explanation
    seconds: float = 0.0
    repeats: tuple[Explanation, ...] = ()
    """The first rows, explained again under other seeds."""
    subject: ModelAndData | None = None
    reference: Reference | None = None
    """The comparison's white box, if it has one."""
    is_repeat: bool = False
    """The answer is one of another run's repeats, which is scored only for the width of an interval."""
    memory: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """What `shared` has computed. All the runs of a comparison have the same one."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.explainer)

    @cached_property
    def reruns(self) -> list[Run]:
        """The repeats that intervals must allow for: those whose noise does not average out over rows."""
        seeds = other_seeds(self.case.seed, len(self.repeats))
        return [
            replace(
                self,
                case=replace(first_rows(self.case, len(repeat.values)), seed=seeds[place]),
                explanation=repeat,
                repeats=self.repeats[place + 1 :],
                is_repeat=True,
            )
            for place, repeat in enumerate(self.repeats if self.traits.shares_noise else ())
        ]

    def explain(self, case: Case) -> Explanation:
        """Run the explainer on a changed case, cut to the number of rows that it allows for that."""
        return run_explainer(self.explainer, first_rows(case, self.traits.check_rows))

    def shared(self, function: Callable[..., Shared], *args: Hashable) -> Shared:
        """`function(case, *args)` on all the explained rows, computed once for all explainers and checks."""
        if (key := (function, *args)) not in self.memory:
            self.memory[key] = function(self.case if self.subject is None else self.subject.case, *args)
        return self.memory[key]


def run_with_repeats(name: str, explainer: Explainer, case: Case, *, repeat_white_box: bool = True) -> Run:
    """A white box's repeat is a second search, which a study can do without."""
    own = labelled(case, name)
    explanation, seconds = case.remember(_timed_run, explainer, own)
    traits = traits_of(explainer)
    is_wanted = explanation.white_box is None or repeat_white_box
    count = 1 if is_wanted and traits.check_rows and not explanation.deterministic else 0
    count *= SHARED_NOISE_REPEATS if traits.shares_noise else 1
    few = labelled(first_rows(own, traits.check_rows), "another seed")
    again = for_repeats(explainer, explanation)
    repeats = tuple(run_explainer(again, replace(few, seed=seed)) for seed in other_seeds(case.seed, count))
    return Run(name, explainer, case, explanation, seconds, repeats)


def for_repeats(explainer: Explainer, first: Explanation) -> Explainer:
    """An explainer may offer a form that skips what its first run has settled."""
    return explainer.for_repeats(first) if hasattr(explainer, "for_repeats") else explainer


def other_seeds(seed: int, count: int) -> list[int]:
    """Not seed + 1, which is the user's next run."""
    return np.random.SeedSequence(seed).generate_state(count).tolist()


def run_explainer(explainer: Explainer, case: Case) -> Explanation:
    """Run an explainer from inside a plugin, and check the shape of its answer.

    Parameters
    ----------
    explainer
        It gets copies of the case's arrays, so it cannot change what the next one sees.
    case
        The model, the rows and the background.

    Returns
    -------
    Explanation
        A finite value for each row and feature.

    Examples
    --------
    >>> xaikit.run_explainer(xaikit.Shap(), case).values
    """
    return case.remember(_timed_run, explainer, case)[0]


def first_rows(case: Case, count: int) -> Case:
    regions = None if case.regions is None else case.regions[:count]
    own = None if case.row_features is None else case.row_features[:count]
    return replace(
        case, rows=case.rows[:count], outputs=case.outputs[:count], regions=regions, row_features=own
    )


def parts_of(case: Case) -> Iterator[tuple[np.ndarray, Case]]:
    """Where features differ from row to row: the rows that have equally many, as positions and as a case.

    Rows without any feature are in no part.
    """
    widths = np.array([len(own) for own in case.row_features or ()], dtype=int)
    for width in np.unique(widths[widths > 0]):
        positions = np.flatnonzero(widths == width)
        part = replace(case, rows=case.rows[positions], outputs=case.outputs[positions], row_features=None)
        yield positions, replace(part, features=case.features[:width], discrete=case.discrete[:width])


def labelled(case: Case, label: str) -> Case:
    """The case, with `label` put before the stages that it reports."""
    case.progress(label, 0.0)
    return replace(case, progress=lambda stage, done: case.progress(f"{label}: {stage}", done))


def _timed_run(explainer: Explainer, case: Case) -> tuple[Explanation, float]:
    started = time.perf_counter()
    if (inputs := traits_of(explainer).inputs) is not None and case.modality not in inputs:
        raise XaikitError(f"{type(explainer).__name__} does not explain {case.modality}s")
    if case.row_features is not None:
        return _explained_in_parts(explainer, case).about(case), time.perf_counter() - started
    copies = {name: getattr(case, name).copy() for name in ("rows", "outputs", "background", "discrete")}
    explanation = _checked(explainer.explain(replace(case, **copies)), case)
    # An explainer of images may have found the class by itself, in the pass that it needed anyway.
    if (case.outputs >= 0).all():
        explanation = explanation.about(case)
    return explanation, time.perf_counter() - started


def _explained_in_parts(explainer: Explainer, case: Case) -> Explanation:
    count = len(case.rows)
    values, converted = np.zeros((2, count, len(case.features)))
    base = case.model(case.rows)[np.arange(count), case.outputs]
    words: list[Any] = [()] * count
    answers, done = [], 0
    for positions, part in parts_of(case):

        def progress(stage: str, share: float, before: int = done, size: int = len(positions)) -> None:
            case.progress(stage, (before + share * size) / count)

        answers.append(answer := _timed_run(explainer, replace(part, progress=progress))[0])
        cells, done = np.s_[positions, : len(part.features)], done + len(positions)
        values[cells], converted[cells] = answer.values, answer.comparable
        base[positions] = np.nan if answer.base is None else answer.base
        for position, own in zip(positions, answer.words or (), strict=False):
            words[position] = own
    first = answers[0] if answers else Explanation(values)
    return Explanation(
        values,
        first.unit,
        None if first.converted is None else converted,
        None if np.isnan(base).any() else base,
        "; ".join(dict.fromkeys(answer.method for answer in answers)),
        all(answer.deterministic for answer in answers),
        None if first.words is None else words,
    )


def _checked(explanation: Explanation, case: Case) -> Explanation:
    if not isinstance(explanation, Explanation):
        raise TypeError(f"explain returned {type(explanation).__name__}, not an Explanation")
    arrays = {"values": np.asarray(explanation.values, dtype=float)}
    for name in ("converted", "error"):
        if (array := getattr(explanation, name)) is not None:
            arrays[name] = np.asarray(array, dtype=float)
    expected = (len(case.rows), len(case.features))
    for array in arrays.values():
        if array.shape != expected:
            raise ValueError(f"its values have the shape {array.shape}, not (rows, features) = {expected}")
        if not np.isfinite(array).all():
            raise ValueError("its values hold NaN or infinity")
    if explanation.unit not in get_args(Unit):
        raise unknown_name("unit", str(explanation.unit), get_args(Unit))
    for name in ("base", "words"):
        if (each := getattr(explanation, name)) is not None and len(each) != len(case.rows):
            raise ValueError(f"its {name} must have one entry for each row")
    return replace(
        explanation, values=arrays["values"], converted=arrays.get("converted"), error=arrays.get("error")
    )
