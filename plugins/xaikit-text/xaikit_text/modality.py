"""Texts, as xaikit's pipeline sees them. Every run loads this file, so it imports no model library."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from xaikit import Case, Explainer, Explanation, Modality, ModelAndData, RunConfig, XaikitError, run_explainer
from xaikit.data.images.pixels import are_images
from xaikit.data.sources import Source
from xaikit.data.tables.table import find_column
from xaikit.data.texts import are_sentences, are_texts
from xaikit.plugins.registry import Registry

DEFAULT_ROWS = 20
MOST_WORDS = 5000
"""Distinct words in one text. LIME's fit grows with their square."""
MOST_SCORED_WORDS = 200


@dataclass(frozen=True, kw_only=True)
class TextComparison(ModelAndData):
    def adapt(self, explainer: Explainer) -> Explainer:
        from xaikit_text.explainers import for_text

        return for_text(explainer)


class Texts(Modality):
    def accepts(self, data: Any) -> bool:
        """Strings that name no files, or a file whose only feature is a column of sentences."""
        if isinstance(data, Source):
            return data.frame.shape[1] == 1 + (data.target is not None) and len(_text_columns(data)) == 1
        if isinstance(data, str):
            return not (os.path.exists(data) or are_images([data]))  # noqa: PTH110 (Path's raises if long)
        return are_texts(data) and not all(isinstance(one, str) and are_images([one]) for one in data)

    def default_explainers(self, data: Any) -> Sequence[str]:
        return ("lime", "shap", "occlusion")

    def prepare(self, model: Any, data: Any, y: Any, config: RunConfig) -> ModelAndData:
        name = "texts"
        if isinstance(data, Source):
            y = None if data.target is None else data.frame[find_column(data.frame, data.target, "target")]
            name, data = data.name, data.frame[_text_columns(data)[0]].fillna("")
        texts = _as_series(data)
        if y is not None and np.shape(y) != (len(texts),):
            raise XaikitError(f"y must hold one label for each of the {len(texts)} texts")
        actual = np.asarray([None] * len(texts) if y is None else y, dtype=object)
        if config.rows is None or isinstance(config.rows, Number):
            order = np.random.default_rng(config.seed).permutation(len(texts))
            chosen = np.sort(order[: config.rows or DEFAULT_ROWS])
            explained, actual = texts.iloc[chosen], actual[chosen]
        else:
            explained = _as_series(config.rows)
            actual = np.full(len(explained), None)
        case, pieces = _case(model, explained, config)
        notes = ["A row is a text, and its features are its distinct words."]
        if long := sum(len(words) > MOST_SCORED_WORDS for words in case.row_features):
            notes.append(f"Texts with over {MOST_SCORED_WORDS} distinct words are not scored: {long}.")
        subject = TextComparison.of(case, name, notes=notes, most_scored_features=MOST_SCORED_WORDS)
        ids = explained.index.to_flat_index().tolist()
        rows = msgspec.structs.replace(subject.rows, ids=ids, actual=actual.tolist(), pieces=pieces)
        return replace(subject, rows=rows, dataset=msgspec.structs.replace(subject.dataset, rows=len(texts)))

    def explain(self, model: Any, rows: Any, explainer: Explainer, config: RunConfig) -> Explanation:
        if config.background is not None and not are_texts(config.background):
            # Beside a table as the background, strings are one row of categories.
            return Registry.installed().instance("modality", "table").explain(model, rows, explainer, config)
        from xaikit_text.explainers import for_text

        texts = _as_series(rows)
        case, _ = _case(model, texts, config)
        for note in case.model.notes:
            warnings.warn(note, stacklevel=3)
        return replace(run_explainer(for_text(explainer), case), rows=texts.to_frame("text"))

    def example(self) -> tuple[Any, Any]:
        """A model and its data, for `xaikit check-plugin`."""
        texts = ["A good film.", "Not good, not at all.", "Good", ""]
        return (lambda batch: [("good" in text) * (1 - 2 * ("Not" in text)) for text in batch]), texts


def _text_columns(source: Source) -> list[Any]:
    target = str(source.target).casefold()
    return [
        name for name, own in source.frame.items() if str(name).casefold() != target and are_sentences(own)
    ]


def _as_series(data: Any) -> pd.Series:
    data = [data] if isinstance(data, str) else data
    if not are_texts(data):
        raise XaikitError("on text, rows is a number or a list of strings")
    texts = pd.Series(list(data), data.index if isinstance(data, pd.Series) else None, dtype=object)
    if texts.isna().any():
        raise XaikitError(
            f'the text of row {texts.index[texts.isna()][0]} is missing; use "" for an empty one'
        )
    return texts


def _case(model: Any, texts: pd.Series, config: RunConfig) -> tuple[Case, list[Any]]:
    """The case, and each text's pieces for the report."""
    from xaikit.models.adapters.outputs import outputs_to_explain
    from xaikit.models.request import OutputRequest
    from xaikit.models.scales import on_scale
    from xaikit_text.deletion import Deletion
    from xaikit_text.models import black_box_of
    from xaikit_text.words import Text

    for option in ("groups", "id_column", "row_ids", "regions", "explained_target"):
        if getattr(config, option):
            raise XaikitError(f"{option} does not apply to text")
    request, whole = OutputRequest(config.output, config.explained_class), texts.tolist()
    black_box = black_box_of(model, whole)
    read = whole if black_box.source is None else list(map(black_box.source.part_read, whole))
    if cut := sum(len(part) < len(text) for part, text in zip(read, whole, strict=True)):
        window = black_box.source.window
        note = f"The model reads {window} tokens. Longer texts are explained only that far: {cut}."
        black_box = replace(black_box, notes=(*black_box.notes, note))
    parsed, rows = list(map(Text.of, read)), np.array(read, dtype=str)
    if (width := max(1, *(len(text.words) for text in parsed))) > MOST_WORDS:
        raise XaikitError(f"a text has {width:,} distinct words; the limit is {MOST_WORDS:,}")
    if black_box.scale == "probability" or not black_box.classes:
        black_box = on_scale(black_box, request.scale, rows)
    elif request.scale == "log-odds":
        raise XaikitError(f"the model {black_box.name} gives no probabilities, so it has no log-odds")
    case = Case(
        black_box,
        rows,
        outputs_to_explain(black_box, rows, request.label),
        background=np.array([""]),
        features=tuple(f"word {place + 1}" for place in range(width)),
        discrete=np.ones(width, dtype=bool),
        seed=config.seed,
        jobs=config.jobs,
        progress=config.progress,
        modality="text",
        imputer=Deletion(),
        row_features=[text.words for text in parsed],
    )
    rests = [[(text[len(part) :], None)] * (part != text) for part, text in zip(read, whole, strict=True)]
    return case, [text.for_report() + rest for text, rest in zip(parsed, rests, strict=True)]
