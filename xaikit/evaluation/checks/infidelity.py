"""Infidelity, from Yeh et al. (2019), "On the (In)fidelity and Sensitivity of Explanations"."""

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case
from xaikit.core.runs import Run
from xaikit.evaluation.checks.perturbations import output_unit
from xaikit.imputers.marginal import game_of
from xaikit.imputers.walks import draws_of, in_pieces, on_every_row

ORDERS = 10


class Infidelity(Check):
    """The mean squared gap between the removed features' contributions and the output's fall.

    As in Quantus, features are removed one after another. It takes them in the order of the columns,
    which would favour the first; here the orders are random.
    """

    title = "Infidelity"
    bounds = None
    unit_free = True
    higher_is_better = False
    default = False
    question = "reliance"

    def score(self, run: Run) -> np.ndarray | None:
        explanation = run.explanation
        if (
            run.subject is None
            or explanation.unit == "importance"
            or explanation.scale != run.case.model.scale
        ):
            return None
        claimed = run.subject.as_contributions(explanation) @ removals(run.case).T
        return ((claimed - run.shared(_falls)[: len(claimed)]) ** 2).mean(axis=1) / output_unit(run.case) ** 2


def removals(case: Case) -> np.ndarray:
    """(orders × features, features): the features that are gone after each step of each order."""
    count = len(case.features)
    places = np.random.default_rng([case.seed, 5]).random((ORDERS, 1, count)).argsort(axis=2)
    return (places <= np.arange(count)[:, None]).reshape(-1, count)


def _falls(case: Case) -> np.ndarray:
    """It is the same for every explainer. Every order ends with all features gone, which is asked once."""
    game, removed = game_of(case), removals(case)
    is_last = removed.all(axis=1)
    kept = np.vstack([removed[-1], ~removed[-1], ~removed[~is_last]])
    outputs = in_pieces(
        lambda rows: on_every_row(game, rows, kept), game, case, len(kept) * draws_of(game), "infidelity"
    )
    return outputs[:, :1] - outputs[:, np.where(is_last, 1, 1 + (~is_last).cumsum())]
