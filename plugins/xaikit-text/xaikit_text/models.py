"""From the user's model to a black box on texts."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaikit import BlackBox, XaikitError
from xaikit.core.errors import describe
from xaikit.models.adapters.files import load_model

MOST_REMEMBERED = 200_000


def black_box_of(model: Any, sample: list[str]) -> BlackBox:
    """A classifier's outputs are probabilities, if it has any."""
    if isinstance(model, str | Path) and Path(model).expanduser().is_file():
        model = load_model(Path(model).expanduser())
    if isinstance(model, str | Path | tuple) or _is_from_transformers(model):
        from xaikit_text.transformer import Transformer

        return Transformer.of(model).black_box()
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return _of_estimator(model)
    if callable(model):
        return _of_function(model, sample)
    raise XaikitError(
        "on text, the model must be a fitted scikit-learn pipeline, a function of a list of strings, "
        "or a Hugging Face classifier"
    )


def remembered(function: Callable[[list[str]], Any]) -> Callable[[Any], np.ndarray]:
    """Explainers and checks ask for many of the same texts, which a slow model should see only once."""
    known: dict[bytes, Any] = {}

    def answers(batch: Any) -> np.ndarray:
        if len(known) > MOST_REMEMBERED:
            known.clear()
        texts = batch.tolist()
        keys = [blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest() for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known.update(zip(new, _numbers(function(list(new.values())), len(new)).tolist(), strict=True))
        return np.array([known[key] for key in keys])

    return answers


def _is_from_transformers(model: Any) -> bool:
    return any(kind.__module__.startswith("transformers.") for kind in type(model).__mro__)


def _of_estimator(model: Any) -> BlackBox:
    from sklearn.pipeline import Pipeline

    from xaikit_text.vectorizers import QuickVectorizer

    columns, rest = list(getattr(model, "feature_names_in_", ())), model

    def inputs(batch: Any) -> Any:
        return pd.DataFrame({columns[0]: batch.tolist()}) if len(columns) == 1 else batch.tolist()

    if type(model) is Pipeline and len(model) > 1 and QuickVectorizer.takes(model[0]):
        inputs, rest = QuickVectorizer(model[0]).transform, model[1:] if len(model) > 2 else model[1]

    def method(name: str) -> Any:
        if not hasattr(rest, name):
            return None
        return lambda batch: _numbers(getattr(rest, name)(inputs(batch)), len(batch))

    name = type(model[-1] if isinstance(model, Pipeline) else model).__name__
    classes = tuple(np.asarray(getattr(model, "classes_", ())).tolist())
    if not classes:
        if hasattr(model, "predict_proba"):
            return _of_function(model.predict_proba, [""])
        return BlackBox(name, method("predict"))
    scores = method("decision_function")
    black_box = BlackBox(name, method("predict_proba"), classes, scores=scores)
    if black_box.function is not None:
        return black_box
    if scores is None:
        raise XaikitError(f"the model {name} gives neither probabilities nor scores")

    def for_each_class(batch: Any) -> np.ndarray:
        own = scores(batch)
        return own if own.shape[1] > 1 else np.hstack([-own, own])

    note = f"{name} gives no probabilities, so its raw scores are explained."
    return replace(black_box, function=for_each_class, scale="value", notes=(note,))


def _of_function(function: Callable[[list[str]], Any], sample: list[str]) -> BlackBox:
    name, answers = getattr(function, "__name__", "<").strip("<>") or "function", remembered(function)
    try:
        first = answers(np.array(sample, dtype=object))
    except Exception as error:
        raise XaikitError(f"the model {name} failed on a list of strings: {describe(error)}") from error
    if first.shape[1] == 1:
        return BlackBox(name, answers)
    scale = "probability" if first.min() >= 0 and first.max() <= 1 else "value"
    return BlackBox(name, answers, tuple(range(first.shape[1])), scale=scale)


def _numbers(answer: Any, count: int) -> np.ndarray:
    try:
        numbers = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer, dtype=float)
    except (TypeError, ValueError) as error:
        raise XaikitError("it must give numbers, such as each class's probability, and not labels") from error
    if numbers.ndim not in (1, 2) or len(numbers) != count:
        raise XaikitError(
            f"it must give one answer for each text, but gave the shape {numbers.shape} for {count}"
        )
    return numbers.reshape(count, -1)
