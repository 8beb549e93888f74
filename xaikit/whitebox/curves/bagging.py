"""On few rows, which terms and knots are chosen is partly luck. Averaging several searches takes it out."""

from collections import Counter
from dataclasses import replace

import numpy as np

from xaikit.whitebox.curves.objective import Objective
from xaikit.whitebox.curves.search import OF_DATA, CurveSearch, CurveSum
from xaikit.whitebox.curves.terms import Term, design
from xaikit.whitebox.expression.tree import names
from xaikit.whitebox.search.state import Search

_FEWEST_ROWS, _MOST_ROWS = 40, 2000
_BAGS = 6
_SHARE = 0.75
_OF_BAG = replace(OF_DATA, bend=0.9, pair=3.0)  # averaging makes up for what a bag overfits
_OF_MEAN = replace(OF_DATA, bend=1.0, name=3.0, pair=8.0, measure=1.0)


def bagged(total: CurveSum, search: Search) -> CurveSum:
    """One sum that copies the mean of several, each sought on a part of the rows; or `total` as it is."""
    problem, count = search.problem, round(_BAGS * min(search.effort, 2))
    if count < 2 or not _FEWEST_ROWS <= len(problem) <= _MOST_ROWS:
        return total
    objective, predictions, uses = Objective.of(problem), [], Counter[str]()
    for _ in range(count):
        rows = search.random.permutation(len(problem))[: int(_SHARE * len(problem))]
        part, inputs = objective.take(rows), [source.take(rows) for source in total.inputs]
        sums = list(CurveSearch(search, part, _OF_BAG, inputs).run())
        terms, weights = (sums[-1].terms, sums[-1].fit.weights) if sums else ([], part.constant.weights)
        uses.update(_names_read(terms))
        columns = design([term.on(problem.columns) for term in terms], len(problem))
        predictions.append(objective.predictions(weights[:, :1] + weights[:, 1:] @ columns))
    mean = replace(objective, targets=np.mean(predictions, axis=0), is_copy=True)
    # A column that hardly any bag uses is most likely noise.
    steady = _names_read(total.terms) | {name for name, bags in uses.items() if bags >= count / 3}
    inputs = [source for source in total.inputs if _names_read([Term(source)]) <= steady]
    copies = list(CurveSearch(search, mean, _OF_MEAN, inputs).run()) if mean.constant.loss > 0 else []
    if not (copies and copies[-1].terms):
        return total
    # The misfit stays that on the labels, since it says how far the numbers may be rounded.
    return replace(total, terms=copies[-1].terms, fit=replace(copies[-1].fit, loss=total.fit.loss))


def _names_read(terms: list[Term]) -> set[str]:
    parts = (part for term in terms for part in (term, term.factor) if part)
    return {name for part in parts for name in names(part.input.expressions[0])}
