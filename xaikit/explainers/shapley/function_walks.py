"""Walks on a model that is only a function, without the calls whose answers are known."""

import numpy as np

from xaikit.core.threads import slices
from xaikit.imputers.marginal import MarginalGame

TRIAL_WALKS = 24
"""A feature that has not moved the output in this many walks counts as idle, until it does."""
ROUNDING = 1e-13
CELLS_AT_ONCE = 1 << 20


class FunctionWalks:
    """Gives the same outputs as `MarginalGame.walks`, from fewer calls. It is for one thread only.

    A walk's ends are known, and a feature with equal values in the row and the draw takes no step. The idle
    features take two steps, as two random halves, since an interaction among them could cancel within one.
    If such a step moves the output, the walk is done again in full.
    """

    def __init__(self, game: MarginalGame) -> None:
        self.model, self.rows, self.removed = game.model, game.kept[:, 0], game.removed
        self.outputs, self.draws = game.outputs, game.draws
        self.at_rows = game.model(self.rows)[np.arange(len(self.rows)), game.outputs]
        self.at_draws = game.model(game.removed)
        self.calls = 0
        self.has_moved = np.zeros(game.removed.shape[1], bool)
        self.trials = np.zeros(game.removed.shape[1], int)

    def walks(self, rows: np.ndarray, orders: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """`orders` is (rows, walks, features), and `draws` is (rows, walks)."""
        count, features = orders.shape[1:]
        # Walk by walk, so that the trial meets every row.
        row, draw = np.tile(rows, count), draws.T.ravel()
        orders = orders.swapaxes(0, 1).reshape(-1, features)
        outputs, size = np.empty((len(row), 2 * features + 1)), CELLS_AT_ONCE // features
        trial = 0 if self.trials.any() else TRIAL_WALKS
        for part in (np.arange(len(row))[:trial], np.arange(len(row))[trial:]):
            for some in (part[piece] for piece in slices(len(part), size // features)):
                outputs[some] = self._checked(row[some], draw[some], orders[some])
        return outputs.reshape(count, len(rows), -1).swapaxes(0, 1)

    def costs(self, rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """For each column of `draws`, the calls that its walks would take now."""
        steps = self._stepping(self.rows[rows, None], self.removed[draws], self._idle()).sum(axis=2)
        return 2 * (steps.clip(1) - 1).sum(axis=0)

    def _idle(self) -> np.ndarray:
        idle = np.flatnonzero(~self.has_moved & (self.trials >= TRIAL_WALKS))
        return idle if len(idle) > 2 else idle[:0]

    def _stepping(self, kept: np.ndarray, removed: np.ndarray, idle: np.ndarray) -> np.ndarray:
        """Which features take a step. The first two idle ones take those of them all."""
        differs = (kept != removed) & ((kept == kept) | (removed == removed))  # a gap equals a gap
        differs[..., idle] = np.arange(len(idle)) < 2
        return differs

    def _checked(self, row: np.ndarray, draw: np.ndarray, orders: np.ndarray) -> np.ndarray:
        idle = self._idle()
        outputs = self._walk(row, draw, orders, idle)
        if self.has_moved.all():
            return outputs
        moved = _moves(outputs, orders)

        def redo(again: np.ndarray) -> None:
            if again.any():
                outputs[again] = self._walk(row[again], draw[again], orders[again], idle[:0])
                moved[again] = _moves(outputs[again], orders[again])

        redo(failed := moved[:, idle[:2]].sum(axis=1) > 0)
        # Two idle features that both moved it may have cancelled in the row's other walks.
        redo(np.isin(row, row[moved[:, idle].sum(axis=1) > 1]) & ~failed)
        self.has_moved |= moved.any(axis=0)
        self.trials += self._stepping(self.rows[row], self.removed[draw], idle[:0]).sum(axis=0)
        return outputs

    def _walk(self, row: np.ndarray, draw: np.ndarray, orders: np.ndarray, idle: np.ndarray) -> np.ndarray:
        kept, removed, each = self.rows[row], self.removed[draw], np.arange(len(row))[:, None]
        taken = self._stepping(kept, removed, idle)[each, orders].cumsum(axis=1)
        inner = (taken[:, -1:] - 1).clip(0)  # the points between a walk's ends, each way
        before = np.empty_like(taken)
        before[each, orders] = (taken - 1).clip(0)
        if len(idle):
            is_odd = np.empty(orders.shape, bool)
            is_odd[each, orders] = np.arange(orders.shape[1]) % 2
            before[:, idle[2:]] = np.where(is_odd[:, idle[2:]], before[:, idle[:1]], before[:, idle[1:2]])
        # Along a walk and back, a column is three runs: the draw's value, the row's, and the draw's again.
        runs = np.stack([removed.T, kept.T, removed.T], axis=2)
        lengths = np.stack(np.broadcast_arrays(before.T, inner.T, (inner - before).T), axis=2)
        points = runs.repeat(lengths.ravel()).reshape(len(runs), -1).T
        self.calls += len(points)
        output = self.outputs[row]
        # Each walk's line holds the draw, the way there, the row, the way back, and the draw.
        starts = np.cumsum(2 * inner + 3) - (2 * inner[:, 0] + 3)
        line, is_inner = np.empty(len(points) + 3 * len(row)), np.ones(len(points) + 3 * len(row), bool)
        ends = starts[:, None] + (inner + 1) * np.arange(3)
        line[ends], is_inner[ends] = self.at_draws[draw, output][:, None], False
        line[ends[:, 1]] = self.at_rows[row]
        if len(points):
            line[is_inner] = self.model.evaluate(points)[
                np.arange(len(points)), output.repeat(2 * inner[:, 0])
            ]
        return line[np.hstack([ends[:, :1], ends[:, :1] + taken, ends[:, 1:2] + taken])]


def _moves(outputs: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """(walks, features): whether the feature changed the output, either way."""
    changed = np.abs(np.diff(outputs)) > ROUNDING * np.abs(outputs[:, 1:])
    moved = np.empty(orders.shape, bool)
    np.put_along_axis(moved, orders, changed.reshape(len(orders), 2, -1).any(axis=1), axis=1)
    return moved
