"""Checks that the black box is the user's own model, before anything is explained."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from xaikit.core.errors import XaikitError, describe, listed
from xaikit.data.tables.schema import Schema
from xaikit.models.adapters.answers import main_outputs
from xaikit.models.adapters.inputs import Feed
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.adapters.rows import Rows
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.structure import reproduces

BATCH_CHECKED_ROWS = 64
LARGE_BATCH = 512
OTHER_BATCH = 10
"""In a batch of another size, sums run in another order, so rounding may differ this many times as much."""


@dataclass(frozen=True)
class Adapter:
    """The way from the encoded matrix to a user's model's own answers."""

    feed: Feed
    example: Rows
    """One of the user's rows, which shows their container and columns."""
    verified: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    """Matrices that have passed, with their answers. A call to a forest takes longer than a row's SHAP."""

    def remembered(self, matrix: np.ndarray) -> np.ndarray | None:
        for one, answers in self.verified:
            # A large matrix is asked about in equal batches.
            starts = range(0, len(one), max(len(matrix), 1)) if len(matrix) >= LARGE_BATCH else ()
            for start in (*starts, 0):
                some = slice(start, start + len(matrix) if starts else None)
                if np.array_equal(one[some][:1], matrix[:1], True) and np.array_equal(
                    one[some], matrix, True
                ):
                    return answers[some]
        return None

    def aligned(self, rows: Any) -> Rows:
        """Any of the user's tables, in the columns of the matrix."""
        given = rows if isinstance(rows, Rows) else Rows.of(rows)
        return given.in_columns(self.feed.schema.names, named=self.example.named)


def verify(model: BlackBox, schema: Schema, rows: Any) -> BlackBox:
    """The black box, once its outputs on `rows` have equalled the model's on those same rows, untouched.

    `rows` is a table as the user gave it. Use the black box that is returned: it has no compiled form if
    that fails on these rows. A stock model passes as it is.
    """
    if (adapter := model.adapter) is None:
        return model
    feed, own = adapter.feed, adapter.aligned(rows)
    matrix = schema.encode(feed.shown(own))
    if adapter.remembered(matrix) is None:
        # Another kind of container may mean something else to the model, as an array does to LightGBM.
        own = replace(own, is_table=own.is_table and type(own.given) is type(adapter.example.given))
        try:
            is_same = is_fed_untouched(feed, own, inputs := feed(matrix))
            found = main_outputs(feed.predictor.call, inputs)
            expected = found if is_same else own_answers(feed, own)
        except Exception as error:
            raise failure(feed.predictor, error) from error
        if not agree(expected, found, feed.predictor.tolerance):
            raise disagreement(feed, own, matrix, expected)
        adapter.verified.append((matrix, found))
    return (
        model if model.structure is None or reproduces(model, matrix, model(matrix)) else model.uncompiled()
    )


def is_fed_untouched(feed: Feed, rows: Rows, inputs: Any) -> bool:
    """Whether `inputs` are the user's own rows to the last bit, which spares a call.

    A user's own code may also read the index, so it is always called on both.
    """
    return feed.predictor.inputs.are_all_codes_known and rows.select(feed.fed.names).are_exactly(inputs)


def untouched_answers(predictor: Predictor, rows: Rows) -> np.ndarray | None:
    """The model's answers on the user's own container, or None if it does not take that as it is."""
    if rows.from_file or not rows.is_table or predictor.inputs.takes == "tensor":
        return None
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return main_outputs(predictor.call, rows.untouched())
    return None


def own_answers(feed: Feed, rows: Rows) -> np.ndarray:
    """The model's answers on rows that have not been through the matrix."""
    answers = untouched_answers(feed.predictor, rows.select(feed.fed.names))
    return _answers(feed, feed.spelled(rows)) if answers is None else answers


def agree(expected: np.ndarray, found: np.ndarray, tolerance: float) -> bool:
    if expected.shape != found.shape:
        return False
    if expected.dtype.kind not in "iuf" or found.dtype.kind not in "iuf":
        return pd.DataFrame(expected, dtype=object).equals(pd.DataFrame(found, dtype=object))
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(expected, found, rtol=0, atol=tolerance * size, equal_nan=True)


def check_rows_are_independent(feed: Feed, matrix: np.ndarray) -> None:
    """Explainers mix rows in batches, so a row's answer must be the same in any batch, and every time."""
    predictor, matrix = feed.predictor, matrix[-BATCH_CHECKED_ROWS:]
    tolerance = min(OTHER_BATCH * predictor.tolerance, 0.05)
    matrix = np.vstack([matrix, matrix[:1]])
    together = answers_for(feed, matrix)
    # The rows with the highest and the lowest answer are the least like the rest of their batch.
    ranked = np.argsort(together[:, -1].astype(str) if together.dtype == object else together[:, -1])
    for few in (ranked[len(ranked) // 2 :], ranked[-1:], ranked[:1]):
        apart = together.copy()
        # A model that cannot take so few rows fails loudly if an explainer ever gives it that.
        with suppress(Exception):
            apart[few] = main_outputs(predictor.call, feed(matrix[few]))
        if agree(together, apart, tolerance):
            continue
        if not agree(together, answers_for(feed, matrix), tolerance):
            raise _random(predictor)
        raise XaikitError(
            f"the answer of the model {predictor.name} for a row depends on the other rows in its batch, "
            "as when it scales or encodes each batch anew; pass a model that treats each row alone"
        )


def answers_for(feed: Feed, matrix: np.ndarray) -> np.ndarray:
    try:
        return main_outputs(feed.predictor.call, feed(matrix))
    except Exception as error:
        raise failure(feed.predictor, error) from error


def failure(predictor: Predictor, error: Exception) -> XaikitError:
    if type(error).__name__ == "NotFittedError":
        return XaikitError(f"the model {predictor.name} is not fitted; xaikit never fits your model")
    reason = describe(error).partition(" Stack trace")[0]
    return XaikitError(f"the model {predictor.name} failed to predict: {reason}")


def disagreement(feed: Feed, rows: Rows, matrix: np.ndarray, expected: np.ndarray) -> XaikitError:
    """Why the model's answers on the matrix are not the `expected` ones."""
    predictor = feed.predictor

    def changes_answers(frame: pd.DataFrame) -> bool:
        with suppress(Exception):
            return not agree(expected, _answers(feed, frame), predictor.tolerance)
        return True

    if not agree(expected, own_answers(feed, rows), predictor.tolerance):
        return _random(predictor)
    spelled, own = feed.spelled(rows), rows.select(feed.fed.names)
    if not changes_answers(spelled):
        ours = feed.fed.restore(matrix[:, feed.read])
        names = [name for name in ours.columns if changes_answers(spelled.assign(**{name: ours[name]}))]
        cause = "give them the same dtype and categories in all the rows"
    elif sparse.issparse(own.given):
        cells = own.untouched().tocoo()
        names = [feed.fed.names[j] for j in np.unique(cells.col[cells.data == 0])]
        cause = "they hold stored zeros, which it tells from the zeros that are left out"
    else:
        cells = own.own()
        names = [name for name in cells.columns if not cells[name].equals(spelled[name])]
        cause = "give them the dtype and values that it was fitted on"
    if not names:
        return XaikitError(
            f"the model {predictor.name} reads more than the values in the table, such as its index, "
            "so it cannot be asked about other rows; make that a column"
        )
    return XaikitError(
        f"xaikit cannot pass on {listed(names)} so that the model {predictor.name} answers as it does on "
        f"your own rows; {cause}"
    )


def _answers(feed: Feed, spelled: pd.DataFrame) -> np.ndarray:
    return main_outputs(feed.predictor.call, feed.packed(spelled.copy()))


def _random(predictor: Predictor) -> XaikitError:
    return XaikitError(
        f"the model {predictor.name} gives different answers for the same rows; "
        "switch off its dropout or sampling, or fix its seed"
    )
