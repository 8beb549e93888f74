"""All that a report shows about a white box, as one JSON-safe dict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xaikit.whitebox.evidence import dependencies, exceptions, is_lawlike
from xaikit.whitebox.export.code import to_python
from xaikit.whitebox.export.histograms import histogram
from xaikit.whitebox.export.plots import term_plots
from xaikit.whitebox.export.typesetting import to_latex, typeset
from xaikit.whitebox.expression.syntax import show, show_number
from xaikit.whitebox.expression.tree import COMPARISONS, Apply, Expression, Name, Number, names, walk
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Formula, Rules

if TYPE_CHECKING:
    from xaikit.whitebox.search.choosing import FrontModel

EXCEPTIONS_LISTED = 100
_AXES = 3


def summarise(
    model: WhiteBox, X: pd.DataFrame, y: np.ndarray, front: Sequence["FrontModel"] = ()
) -> dict[str, Any]:
    """It holds no row's values but those of a law's exceptions, each under its label in X's index."""
    y = np.asarray(y)
    broken = exceptions(model, X.reset_index(drop=True), y)
    listed = broken.head(EXCEPTIONS_LISTED if is_lawlike(model, X, y) else 0)
    cells = X.iloc[listed.index][list(model.inputs)].astype(object).to_numpy().tolist()
    return {
        "target": model.target,
        "form": type(model.head).__name__.lower(),
        "classes": [str(label) for label in model.classes],
        "inputs": list(model.inputs),
        "complexity": model.complexity,
        "rows": len(X),
        "text": str(model),
        "defaults": [line for line in model.text(complete=True).splitlines() if line.startswith("where ")],
        "typeset": typeset(model),
        "latex": to_latex(model),
        "python": to_python(model),
        "graph": graph(model),
        "front": [
            {"complexity": p.complexity, "error": p.error, "text": str(p.model), "chosen": p.model == model}
            for p in front
        ],
        "terms": term_plots(model),
        "histograms": _histograms(model, X, y, np.isin(np.arange(len(X)), broken.index)),
        "exception_count": len(broken),
        "exceptions": [
            {
                "row": str(X.index[at]),
                "actual": _cell(actual),
                "predicted": _cell(fit),
                "inputs": [*map(_cell, row)],
            }
            for (at, actual, fit), row in zip(listed.itertuples(), cells, strict=True)
        ],
        "dependencies": [
            {**asdict(d), "determinants": list(d.determinants)} for d in dependencies(model, X, y)
        ],
    }


def graph(model: WhiteBox) -> list[dict[str, Any]]:
    """The DAG's nodes, each after those it reads. A node's level is its longest path from an input."""
    nodes: list[dict[str, Any]] = [
        {"name": name, "kind": "input", "reads": [], "level": 0} for name in model.inputs
    ]
    defined = [(miv.name, "miv", (miv.expression,)) for miv in model.mivs]
    for name, kind, parts in [*defined, (model.target, "output", model.head.expressions)]:
        read = {name for part in parts for name in names(part)}
        reads = [index for index, node in enumerate(nodes) if node["name"] in read]
        level = 1 + max((nodes[index]["level"] for index in reads), default=-1)
        nodes.append({"name": name, "kind": kind, "reads": reads, "level": level})
    return nodes


def _histograms(
    model: WhiteBox, X: pd.DataFrame, y: np.ndarray, is_exception: np.ndarray
) -> list[dict[str, Any]]:
    """The rows, counted along each axis on which the model decides."""
    columns = model.columns(X)
    axes: list[tuple[str, np.ndarray, list[float]]]
    if isinstance(model.head, Rules):
        axes = [(show(tested), columns.of(tested), edges) for tested, edges in _thresholds(model.head)]
    elif isinstance(model.head, Formula):
        axes = [(f"predicted {model.target}", model.predict(X), [])]
    elif len(model.classes) == 2:
        axes = [(f"chance of {model.classes[1]}", model.predict_proba(X)[:, 1], [0.5])]
    else:
        own = (model.predict_proba(X) * (y[:, None] == np.array(model.classes))).sum(axis=1)
        axes = [("chance given to the actual class", own, [])]
    actual = pd.Index(model.classes).get_indexer(pd.Index(y)) if model.classes else y
    dates = {show(Name(span.name)) for span in model.ranges if span.kind == "date"}
    return [
        histogram(*axis, actual, is_exception, has_classes=bool(model.classes))
        | {"are_dates": axis[0] in dates}
        for axis in axes
    ]


def _thresholds(head: Rules) -> list[tuple[Expression, list[float]]]:
    tests = [
        (node.args[0], node.args[1].value)
        for condition in head.expressions
        for node in walk(condition)
        if isinstance(node, Apply) and node.op in COMPARISONS and isinstance(node.args[1], Number)
    ]
    commonest = Counter(tested for tested, _ in tests).most_common(_AXES)
    return [(axis, sorted({edge for tested, edge in tests if tested == axis})) for axis, _ in commonest]


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return show_number(float(f"{value:.7g}")) if isinstance(value, float) else str(value)
