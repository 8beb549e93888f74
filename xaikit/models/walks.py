"""A model's output on walks from a background row towards a row, one feature at a time."""

import numpy as np

from xaikit.core.threads import slices
from xaikit.models.black_box import BlackBox
from xaikit.models.routes import Route

SCORES_AT_ONCE = 1 << 23


def walk(
    model: BlackBox, kept: np.ndarray, removed: np.ndarray, route: Route, outputs: np.ndarray
) -> np.ndarray:
    """The explained output at every point of every walk, as (rows, pairs, points).

    A walk starts at `removed[pair]`, and its route switches features to their values in
    `kept[row, pair]` and back. An axis of length 1 in `kept` serves all pairs.
    """
    rows, (pairs, features), points = len(kept), removed.shape, len(route.stops)
    if (structure := model.structure) is not None:
        # For each point, a compiled form holds a score for each class, or a bit for each feature.
        size = rows * points * max(len(model.classes), features // 64 + 1)
        parts = [
            structure.walk(
                _of_pairs(kept, some),
                removed[some],
                Route(np.ascontiguousarray(_of_pairs(route.toggles, some)), route.stops),
                outputs,
            )
            for some in slices(pairs, SCORES_AT_ONCE // size)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    is_shared = route.toggles.shape[:2] == (1, 1)
    shared = _kept_masks(route.toggles[0], route.stops, features) if is_shared else None
    kept = np.broadcast_to(kept, (rows, pairs, features))
    toggles = np.broadcast_to(route.toggles, (rows, pairs, route.toggles.shape[2]))
    found = np.empty((rows, pairs, points))
    for piece in slices(rows * pairs, model.batch_cells // (points * features)):
        row, pair = np.divmod(np.arange(piece.start, piece.stop), pairs)
        masks = _kept_masks(toggles[row, pair], route.stops, features) if shared is None else shared
        # Column by column is the long way through memory for NumPy, and what DataFrames store.
        batch = np.where(masks, kept[row, pair].T[:, :, None], removed[pair].T[:, :, None])
        answers = model.evaluate(batch.reshape(features, -1).T).reshape(len(row), points, -1)
        found[row, pair] = answers[np.arange(len(row)), :, outputs[row]]
    return found


def explained_outputs(model: BlackBox, points: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The output `outputs[i]` at each of the `points`, from the compiled form where there is one."""
    route, answers = Route.through(np.ones((1, points.shape[1]))), []
    for some in slices(len(points), SCORES_AT_ONCE // max(len(model.classes), points.shape[1])):
        if model.structure is None:
            answers.append(model.evaluate(points[some])[np.arange(some.stop - some.start), outputs[some]])
        else:
            answers.append(walk(model, points[some, None], points[:1], route, outputs[some]).ravel())
    return np.concatenate(answers)


def _of_pairs(array: np.ndarray, some: slice) -> np.ndarray:
    return array if array.shape[1] == 1 else array[:, some]


def _kept_masks(toggles: np.ndarray, stops: np.ndarray, features: int) -> np.ndarray:
    """(features, walks, points): whether the feature holds its kept value there."""
    walks, steps = toggles.shape
    switches = np.zeros((features + 1, walks, len(stops)), dtype=bool)
    switches[toggles, np.arange(walks)[:, None], stops.searchsorted(np.arange(steps), "right")] = True
    return np.logical_xor.accumulate(switches[:features], axis=2)
