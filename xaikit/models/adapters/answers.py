"""Finds the one array to explain in whatever a model returns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.request import OutputRequest

_MAIN_PARTS = ("logits", "logit", "probabilities", "probs", "proba", "scores", "predictions", "prediction")


def parts_of(answer: Any, count: int) -> dict[Any, Any]:
    """The parts of a tuple or dict that have an entry for each of `count` rows. The main one is first."""
    if hasattr(answer, "logits") and not isinstance(answer, Mapping):
        answer = {"logits": answer.logits}
    if isinstance(answer, Mapping):
        named = {key: answer[key] for key in (*_MAIN_PARTS, *answer) if key in answer}
    elif isinstance(answer, tuple) or (isinstance(answer, list) and answer and np.ndim(answer[0]) == 2):
        named = dict(zip(getattr(answer, "_fields", range(len(answer))), answer, strict=True))
    else:
        named = {}
    parts = {key: part for key, part in named.items() if tuple(getattr(part, "shape", ()))[:1] == (count,)}
    return parts or {None: answer}


def as_outputs(part: Any, count: int) -> np.ndarray:
    """A new array of (rows, outputs)."""
    if hasattr(part, "detach"):
        part = part.detach().cpu()
        part = (part.double() if part.is_floating_point() else part).numpy()
    outputs = np.array(part.toarray() if hasattr(part, "toarray") else part)
    if outputs.dtype == object and pd.api.types.infer_dtype(outputs.ravel()) in ("floating", "integer"):
        outputs = np.array(outputs.tolist())
    # A model that squeezes its answer loses the axis of a single row.
    if count == 1 and outputs.ndim < 2:
        return outputs.reshape(1, -1)
    if outputs.shape[:1] != (count,) or sum(size > 1 for size in outputs.shape[1:]) > 1:
        raise XaikitError(f"it must give one prediction for each row, not an array of shape {outputs.shape}")
    return outputs.reshape(count, -1)


def main_part(answer: Any, count: int) -> np.ndarray:
    return as_outputs(next(iter(parts_of(answer, count).values())), count)


def main_outputs(call: Callable[[Any], Any], inputs: Any) -> np.ndarray:
    count = inputs.shape[0]
    return main_part(call(inputs), count)


def with_one_target(
    predictor: Predictor, answer: Any, decided: np.ndarray | None, count: int, request: OutputRequest
) -> tuple[Predictor, bool]:
    """The predictor, whose calls now give (rows, outputs) for one target, and whether one was picked.

    `answer` is what it gave for `count` rows, and `decided` its own labels for some rows.
    """
    parts, owner = parts_of(answer, count), f"the model {predictor.name} predicts"
    keys, classes, notes = list(parts), list(predictor.classes), predictor.notes
    key, position = keys[0], None
    if len(keys) > 1 and (request.target is not None or isinstance(answer, list)):
        key = keys[position := request.target_among(keys, owner)]
    elif len(keys) > 1 and key not in _MAIN_PARTS:
        if isinstance(answer, Mapping):
            request.target_among(keys, owner)
        others = f"explained_target picks another of {listed(keys)}"
        notes += (f"{predictor.name} returns {len(keys)} arrays, and the first is explained; {others}.",)

    width, column = as_outputs(parts[key], count).shape[1], None
    names = list(getattr(parts[key], "columns", range(width)))
    has_targets = any(np.ndim(label) for label in classes) or (decided is not None and decided.shape[1] > 1)
    may_have_targets = request.target is not None and predictor.gives in ("unknown", "separate logits")
    if position is None and width > 1 and (has_targets or may_have_targets or predictor.gives == "values"):
        position = column = request.target_among(classes if _are_names(classes) else names, owner)
    if position is not None:
        classes = list(classes[position]) if classes and np.ndim(classes[0]) else [0, 1] * has_targets
    elif not classes and hasattr(parts[key], "columns") and width > 1:
        classes = names

    def picking(call: Callable[[Any], Any], column: int | None) -> Callable[[Any], np.ndarray]:
        def picked(inputs: Any) -> np.ndarray:
            rows = inputs.shape[0]
            own = parts_of(call(inputs), rows)
            outputs = as_outputs(own[key] if key in own else next(iter(own.values())), rows)
            return outputs if column is None else outputs[:, [column]]

        return picked

    return replace(
        predictor,
        call=picking(predictor.call, column),
        classes=classes,
        scores=predictor.scores and picking(predictor.scores, position),
        decide=predictor.decide and picking(predictor.decide, position),
        notes=notes,
    ), position is not None


def _are_names(classes: list[Any]) -> bool:
    return bool(classes) and all(isinstance(label, str) for label in classes)
