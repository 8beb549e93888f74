"""What a comparison found, as frozen records. `result.json` holds exactly these."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct

from xaikit.core.check import Check
from xaikit.core.interface import Case, Scale, Unit, WhiteBoxKind
from xaikit.core.storage import packed

FORMAT_VERSION = 2

Figure = float | None
"""None stands for one that does not exist, or is infinite."""


class Record(Struct, frozen=True, eq=False):
    """Records hold arrays, so they are compared through `xaikit.core.storage.as_json_values`."""


class Interval(Record, frozen=True):
    """A mean, with the ends of its 95% interval."""

    mean: Figure
    low: Figure
    high: Figure


class Provenance(Record, frozen=True):
    seed: int
    command: str | None
    versions: dict[str, str]


class Dataset(Record, frozen=True, kw_only=True):
    name: str
    rows: int
    features: list[str]
    target: str
    task: str
    classes: list[Any]
    training_rows: int
    held_out_rows: int
    background_rows: int
    hash: str
    notes: list[str]


class BlackBox(Record, frozen=True, kw_only=True):
    name: str
    test_score: Figure = None
    test_score_interval: list[Figure] | None = None
    commonest_share: Figure = None
    """The accuracy of always naming the commonest class, on the rows of `test_score`."""
    trained_here: bool = False
    scale: Scale = "probability"
    tenet: dict[str, Any] | None = None


class WhiteBox(Record, frozen=True, kw_only=True):
    explainer: str
    text: str
    complexity: int
    inputs: list[str]
    test_score: Figure
    test_score_interval: list[Figure]
    fidelity: Figure
    fidelity_interval: list[Figure]
    is_reference: bool
    why_not: str | None
    model: dict[str, Any]
    summary: dict[str, Any] | None = None
    classes: dict[str, Any] | None = None
    """On images, the rules of each explained class."""
    kind: WhiteBoxKind = "fit"
    mixed_fidelity: Figure = None
    """R² against the black box's outputs, on mixes of held-out and background rows."""
    search_distance: Figure = None
    """Between its Shapley values and those of a second search's white box, from 0 (equal) to 1."""
    without_exceptions: dict[str, float] | None = None
    """For a law whose error comes from a few rows: its R² (`score`) on the others, and their `share`."""


class Rows(Record, frozen=True, kw_only=True):
    ids: list[Any]
    labels: list[str] | None = None
    """What a report calls each row, if the table has an identifier that does not give the ids."""
    values: list[list[Any]]
    actual: list[Any]
    explained_class: list[Any] | None
    output: np.ndarray
    predicted: list[Any] | None = None
    """The class that the model gives each row of a table."""
    counts_lines: bool = False
    """The ids count a file's rows of data, from 1."""
    is_chosen: bool = False
    """The user picked these rows, so they are no sample of the data."""
    hidden: int = 0
    """How many rows were explained, if `Result.without_rows` has left them all out."""
    regions: str | None = None
    """On images, each pixel's feature, packed by `storage.packed`."""
    features: list[list[str]] | None = None
    """Each row's own features, where they differ from row to row. They take the first columns."""
    pieces: list[list[tuple[str, int | None]]] | None = None
    """For each text, its pieces in reading order, each with its feature's column if it has one."""

    @classmethod
    def of(
        cls,
        case: Case,
        *,
        ids: list[Any],
        values: list[list[Any]],
        actual: list[Any],
        **more: Any,
    ) -> "Rows":
        """The rows of a case, under the names and with the values that a report should show."""
        classes = case.model.classes
        return cls(
            ids=ids,
            values=values,
            actual=actual,
            explained_class=[classes[output] for output in case.outputs] if classes else None,
            output=case.model(case.rows)[np.arange(len(case.rows)), case.outputs],
            regions=packed(case.regions),
            features=None if case.row_features is None else list(map(list, case.row_features)),
            **more,
        )


class Attributions(Record, frozen=True, kw_only=True):
    values: np.ndarray
    unit: Unit
    converted: np.ndarray | None
    base: np.ndarray | None
    words: list[list[str]] | None
    importance: np.ndarray
    method: str
    seconds: float
    maps: str | None = None
    """On images, a value for each pixel, packed by `storage.packed`."""
    white_box: dict[str, Any] | None = None
    doubt: str | None = None
    error: np.ndarray | None = None
    """The standard errors of sampled values."""


class Metric(Record, frozen=True):
    summary: str
    uses_k: bool


class Agreement(Interval, frozen=True):
    a: str
    b: str
    metric: str
    k: int
    chance: float
    ceiling: Figure
    a_again: Figure = None
    b_again: Figure = None
    """Each one's agreement with itself under another seed. In format 1, `ceiling` is the lower of them."""


class Step(Interval, frozen=True):
    size: float
    values: np.ndarray


class Ladder(Record, frozen=True):
    start: str
    end: str
    exact: bool
    steps: dict[str, Step]


class CheckDefinition(Record, frozen=True):
    title: str
    meaning: str
    bounds: tuple[float, float] | None
    higher_is_better: bool
    question: str | None = None
    best_answer: str | None = None
    unit_free: bool = False

    @classmethod
    def of(cls, check: Check, meaning: str) -> "CheckDefinition":
        return cls(
            str(check.title),
            meaning,
            check.bounds,
            check.higher_is_better,
            check.question,
            check.best_answer,
            check.unit_free,
        )


class CheckScore(Interval, frozen=True):
    explainer: str
    check: str
    rows: np.ndarray | None = None
    """The score of each explained row. Format 1 did not keep them."""


class Shortcut(Interval, frozen=True):
    features: list[str]


class Verdict(Record, frozen=True, kw_only=True):
    question: str | None = None
    """None in a result of format 1, whose verdict set the explainers against each other."""
    trust: list[str]
    cannot_tell: str | None
    leaders: list[str]
    wins: list[dict[str, Any]] = []
    """Only in a result of format 1."""
    conflict: np.ndarray
    conflict_rows: list[int]
    conflict_between: list[str] = []
    """The explainers whose differences `conflict` measures."""
    shortcut: Shortcut | None


class Driver(Record, frozen=True, kw_only=True):
    feature: str
    status: Literal["agreed", "disputed"]
    direction: Literal["up", "down", "mixed"]
    """Whether higher values, or the value `level`, raise the output."""
    level: str | None
    explained_class: Any
    shares: dict[str, float]
    """For each question, the feature's share of the weight."""
    reason: str | None
    """Why it is disputed."""


class Dependence(Record, frozen=True):
    groups: list[list[str]]
    """Sets of columns that largely say the same."""
    strengths: list[float]
    """For each set, the highest rank correlation or Cramér's V in it."""
    unrealistic: dict[str, float]
    """For each imputer's mixed rows, the share that lie further out than 99% of the real rows."""


class Comparison(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    run: Provenance
    dataset: Dataset
    black_box: BlackBox
    white_box: WhiteBox | None
    rows: Rows
    explanations: dict[str, Attributions]
    metrics: dict[str, Metric]
    agreement: list[Agreement]
    agreement_converted: list[Agreement]
    ladder: dict[str, float]
    ladder_detail: Ladder | None
    check_definitions: dict[str, CheckDefinition] = {}
    checks: list[CheckScore]
    verdict: Verdict
    drivers: list[Driver] = []
    dependence: Dependence | None = None
    enrichment: dict[str, Any] | None = None
    reasoning: dict[str, Any] | None = None
    gallery: list[dict[str, Any]] | None = None
    failures: dict[str, str]

    def check_shapes(self) -> None:
        """Raise `ValueError` unless the parts agree on the rows and the features."""
        rows, features = len(self.rows.ids), len(self.dataset.features)
        steps = self.ladder_detail.steps if self.ladder_detail else {}
        tables: list[Any] = [step.values for step in steps.values()]
        by_row: list[Any] = [self.rows.values, self.rows.actual, self.rows.explained_class, self.rows.output]
        by_row += [self.rows.labels, self.rows.predicted, self.rows.features, self.rows.pieces]
        by_row += [self.verdict.conflict, *(score.rows for score in self.checks)]
        for one in self.explanations.values():
            tables += [one.values, one.converted, one.error]
            by_row += [one.base, one.words]
        if not (rows or self.rows.hidden):
            raise ValueError("it holds no row")
        if not self.explanations:
            raise ValueError("it holds no explanation")
        if (
            any(table is not None and table.shape != ((rows, features) if rows else (0,)) for table in tables)
            or any(column is not None and len(column) != rows for column in by_row)
            or any(len(values) != features for values in self.rows.values)
            or any(len(own) > features for own in self.rows.features or ())
            or any(not 0 <= (column or 0) < features for text in self.rows.pieces or () for _, column in text)
            or any(not 0 <= position < rows for position in self.verdict.conflict_rows)
        ):
            raise ValueError(f"not all of its parts have {rows} rows and {features} features")
