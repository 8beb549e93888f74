"""Removed features are drawn given the kept ones, so the model sees only realistic rows."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from xaikit.core.game import Imputer
from xaikit.core.interface import Case
from xaikit.core.threads import slices
from xaikit.data.tables.table import Table
from xaikit.imputers.copula import GAP, KNOTS, MOST_ROWS, NUMBER, Copula
from xaikit.imputers.walks import along
from xaikit.models.black_box import BlackBox
from xaikit.models.groups import feature_of_columns, ungrouped
from xaikit.models.walks import explained_outputs

CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Conditional(Imputer):
    """Each draw starts from a background row, and moves its values to fit the row's kept features.

    How the columns depend on each other is learned from the training rows, or else from the background.
    """

    title: str = "realistic values"
    inputs: tuple[str, ...] | None = ("table",)
    realistic: bool = True
    cacheable: bool = True

    def game(self, case: Case) -> "ConditionalGame":
        return ConditionalGame(ungrouped(case), feature_of_columns(case), copula_of(case))


def copula_of(case: Case) -> Copula:
    """Of the table's own columns, whatever groups they are in."""
    case, training = ungrouped(case), case.training
    if training is None or rows_for_copula(training) <= len(case.background):
        return Copula.of(case.background, case.discrete)
    return Copula.of(training.schema.encode(training.X.iloc[: rows_for_copula(training)]), case.discrete)


def rows_for_copula(training: Table) -> int:
    """Half of them, so that the other half can judge the answer."""
    return min(len(training.X) // 2, MOST_ROWS)


class ConditionalGame:
    def __init__(self, case: Case, feature_of_column: np.ndarray, copula: Copula) -> None:
        self.model: BlackBox = case.model
        self.draws, self.thread_safe = len(case.background), case.model.walks_in_threads
        self._case, self._feature_of_column = case, feature_of_column
        self._centred = copula.latent(case.rows) - copula.moments[0]
        self._layout, self._donors = _as_arrays(copula, case)

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        total = np.zeros(coalitions.shape[:2])
        for some in slices(self.draws, CELLS_AT_ONCE // (coalitions.shape[1] * self._case.rows.shape[1])):
            drawn = np.broadcast_to(np.arange(some.start, some.stop), (*total.shape, some.stop - some.start))
            total += self._outputs(rows, coalitions, drawn).sum(axis=2)
        return total / self.draws

    def walks(self, rows: np.ndarray, orders: np.ndarray, draws: np.ndarray) -> np.ndarray:
        coalitions = along(orders)
        drawn = np.broadcast_to(draws[:, None], coalitions.shape[:3]).reshape(len(rows), -1, 1)
        flat = coalitions.reshape(len(rows), -1, orders.shape[2])
        return self._outputs(rows, flat, drawn).reshape(coalitions.shape[:3])

    def on_draws(self, some: slice) -> "ConditionalGame":
        part = copy(self)
        part._donors = type(self._donors)(*(array[some] for array in self._donors))
        part.draws = len(part._donors[0])
        return part

    def filled(self, row: int, coalitions: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """(coalitions, draws, columns): the rows that the model is asked about."""
        from xaikit.imputers.conditional_kernel import fill_in

        kept, values = coalitions.take(self._feature_of_column, axis=1), np.array(self._case.rows[row])
        points = np.empty((*drawn.shape, len(values)))
        fill_in(
            self._layout, self._donors, values, self._centred[row], kept, np.array(drawn, order="C"), points
        )
        return points

    def _outputs(self, rows: np.ndarray, coalitions: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        outputs, columns = np.empty(drawn.shape), self._case.rows.shape[1]
        for some in slices(len(rows), CELLS_AT_ONCE // (drawn[0].size * columns)):
            points = np.concatenate(list(map(self.filled, rows[some], coalitions[some], drawn[some])))
            wanted = self._case.outputs[rows[some]].repeat(drawn[0].size)
            answers = explained_outputs(self.model, points.reshape(-1, columns), wanted)
            outputs[some] = answers.reshape(drawn[some].shape)
        return outputs


def _as_arrays(copula: Copula, case: Case) -> tuple[tuple, tuple]:
    from xaikit.imputers.conditional_kernel import Donors, Layout

    rng, background = np.random.default_rng(case.seed), np.array(case.background, order="C")
    block_of = {column: place for place, block in enumerate(copula.blocks) for column in block.tolist()}
    order = sorted(range(len(copula.variables)), key=lambda place: block_of[copula.variables[place].column])
    variables, met = (
        [copula.variables[place] for place in order],
        np.vstack([background, case.rows, copula.rows]),
    )
    values, limits = np.zeros((len(order), KNOTS)), np.zeros((len(order), 3))
    positions = np.empty((len(background), len(order)))
    for place, variable in enumerate(variables):
        column = met[:, variable.column]
        if variable.kind == NUMBER:
            values[place] = copula.quantiles(variable)
            limits[place] = np.nanmin(column), np.nanmax(column), not np.nanmax(column % 1)
            positions[:, place] = copula.positions(variable, background[:, variable.column], rng)
        else:
            # A donor whose gap is to be filled takes a usual number.
            filler = np.nanquantile(column, 0.5, method="nearest") if variable.kind == GAP else variable.known
            values[place, : len(variable.known)] = filler
            positions[:, place] = variable.latent(background[:, variable.column]).argmax(axis=1)
    layout = Layout(
        np.searchsorted([block_of[variable.column] for variable in variables], range(len(copula.blocks) + 1)),
        np.array([variable.column for variable in variables]),
        np.array([variable.kind for variable in variables]),
        copula.starts[order],
        copula.starts[1:][order],
        values,
        limits,
        copula.moments[0],
        copula.covariance,
    )
    evenly = (rng.random((len(background), 2)).argsort(axis=0) + 0.5) / len(background)
    return layout, Donors(background, copula.latent(background) - copula.moments[0], positions, evenly)
