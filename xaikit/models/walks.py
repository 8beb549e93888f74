"""How features are removed: walks from a background row towards a row, one feature at a time."""

import numpy as np

from xaikit.core.threads import slices
from xaikit.models.black_box import BlackBox
from xaikit.models.routes import Route

PIECE_POINTS = 1 << 17
PIECE_ROWS = 25


def walk(
    model: BlackBox, kept: np.ndarray, removed: np.ndarray, route: Route, outputs: np.ndarray
) -> np.ndarray:
    """The explained output at every point of every walk, as (rows, pairs, points).

    A walk starts at `removed[pair]`, and its route switches features to their values in
    `kept[row, pair]` and back. An axis of length 1 in `kept` serves all pairs.
    """
    if model.structure is not None:
        return model.structure.walk(kept, removed, route, outputs)
    rows, (pairs, features), points = len(kept), removed.shape, len(route.stops)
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


def row_pieces(model: BlackBox, rows: int, points_per_row: int) -> list[slice]:
    """Runs of rows whose walks fit in a bounded amount of memory, and are enough to share among cores."""
    return slices(rows, min(PIECE_POINTS // (points_per_row * max(len(model.classes) - 1, 1)), PIECE_ROWS))


def usable_jobs(model: BlackBox, jobs: int | None) -> int | None:
    """Only compiled forms are run in threads: a user's model may not be safe in them."""
    return jobs if model.structure is not None else 1


def _kept_masks(toggles: np.ndarray, stops: np.ndarray, features: int) -> np.ndarray:
    """(features, walks, points): whether the feature holds its kept value there."""
    walks, steps = toggles.shape
    switches = np.zeros((features, walks, len(stops)), dtype=bool)
    switches[toggles, np.arange(walks)[:, None], stops.searchsorted(np.arange(steps), "right")] = True
    return np.logical_xor.accumulate(switches, axis=2)
