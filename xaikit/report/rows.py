"""What the row explorer's script is given: the rows, with those in most conflict first."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from xaikit.report.charts import COLOURS
from xaikit.report.verdict import row_names
from xaikit.report.words import Data, number

# Only each row's weightiest features go in the page, which keeps it small. `result.json` has them all.
FEATURES_SHOWN = 15
ROWS_SHOWN = 1000


def explorer(data: Data) -> Data:
    explanations, rows = data["explanations"], data["rows"]
    target = data["dataset"]["target"]
    printed = {name: np.array(one["values"]) for name, one in explanations.items()}
    converted = {name: np.array(one["converted"] or one["values"]) for name, one in explanations.items()}
    views = {"contributions": converted, "as printed": printed}
    if data["ladder"]:
        steps = data["ladder_detail"]["steps"]
        views["ladder steps"] = {name: np.array(step["values"]) for name, step in steps.items()}
    weight = np.max([_relative(values) for values in converted.values()], axis=0)
    conflict = np.array(data["verdict"]["conflict"])
    reasoning = (data.get("reasoning") or {"rows": [None] * len(conflict)})["rows"]

    names = row_names(data)

    def row(i: int) -> Data:
        top = np.argsort(-weight[i], kind="stable")[:FEATURES_SHOWN]
        explained = (
            "prediction"
            if rows["explained_class"] is None
            else f"{data['black_box']['scale']} of {target} = {rows['explained_class'][i]}"
        )
        return {
            "id": names[i],
            "conflict": number(conflict[i]),
            "facts": f"The black box's {explained} is {_cell(rows['output'][i], 4)}; "
            + (
                "its label is not known."
                if rows["actual"][i] is None
                else f"the data has {target} = {_cell(rows['actual'][i])}."
            ),
            "features": top.tolist(),
            "cells": [_cell(rows["values"][i][j]) for j in top],
            "views": [[_rounded(values[i, top]) for values in view.values()] for view in views.values()],
            "words": [
                f"{name}: {', '.join(one['words'][i])}" for name, one in explanations.items() if one["words"]
            ],
            "reasoning": reasoning[i] and _reasoning(reasoning[i], target),
        }

    def heading(view: str, columns: list[str]) -> Data:
        if view == "ladder steps":
            return {"units": [""] * len(columns), "colours": [COLOURS[4]] * len(columns)}
        units = [
            "contributions" if view == "contributions" and one["converted"] else f"{one['unit']}s"
            for one in explanations.values()
        ]
        return {"units": units, "colours": list(islice(cycle(COLOURS), len(columns)))}

    return {
        "features": data["dataset"]["features"],
        "views": [
            {"name": name, "columns": list(view), **heading(name, list(view))} for name, view in views.items()
        ],
        "rows": [row(i) for i in np.argsort(-conflict, kind="stable")[:ROWS_SHOWN]],
    }


def _reasoning(entry: Data, target: str) -> Data:
    steps = (dict.fromkeys([one["name"], one["formula"], _cell(one["value"], 6)]) for one in entry["trace"])
    trace = [*map(" = ".join, steps), *filter(None, [entry["rule"]])]
    notes = []
    if entry["sufficient"]:
        notes.append(f"These values alone force that outcome: {', '.join(entry['sufficient'])}.")
    if other := entry["counterfactual"]:
        changes = (f"{c['feature']} from {_cell(c['from'])} to {_cell(c['to'])}" for c in other["changes"])
        notes.append(f"Change {' and '.join(changes)}, and it gives {target} = {_cell(other['outcome'])}.")
    if note := entry["note"]:
        notes.append(f"{note[0].upper()}{note[1:].rstrip('.')}.")
    return {"trace": "\n".join(trace), "notes": " ".join(notes)}


def _relative(values: np.ndarray) -> np.ndarray:
    return np.abs(values) / np.abs(values).max(axis=1, keepdims=True).clip(1e-300)


def _rounded(values: np.ndarray) -> list[float]:
    noise = 1e-10 * np.abs(values).max()
    return [float(f"{value:.3g}") if abs(value) > noise else 0 for value in values.tolist()]


def _cell(value: Any, digits: int = 10) -> str:
    return "(gap)" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
