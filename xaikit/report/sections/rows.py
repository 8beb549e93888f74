"""What the row view is given: each row's values, audit and trace, with those in most conflict first."""

import base64
from typing import Any

import numpy as np

from xaikit.metrics.audit import additivity, seed_error
from xaikit.metrics.grades import FAIR, GOOD
from xaikit.report import verdict
from xaikit.report.words import Data, cell, joined, output_name, row_names

FEATURES_SHOWN = 10
MOST_NUMBERS = 1_500_000
"""A page with more would open slowly. The ladder's steps go first, and then the rows in least conflict."""
MOST_PIECES = 600


def contributions(explanation: Data) -> list[list[float]] | None:
    return explanation["values"] if explanation["unit"] == "contribution" else explanation["converted"]


def explorer(data: Data) -> Data:
    """Arrays of numbers are packed, and a row's own are unpacked only when it is shown."""
    tables, views = _views(data)
    rows, names, width = data["rows"], row_names(data), len(data["dataset"]["features"])
    order = np.argsort(-np.array(data["verdict"]["conflict"]), kind="stable")
    kept = order[: max(MOST_NUMBERS // ((len(tables) + 1) * width), len(data["verdict"]["conflict_rows"]), 1)]
    levels, codes = _cells([rows["values"][i] for i in kept])
    numbers = np.stack([*(np.array(table)[kept] for table in tables), codes], axis=1)
    audit, read = _audit(data), (data["white_box"] or {}).get("inputs", [])
    steps: dict[str, int] = {}
    return {
        "features": data["dataset"]["features"],
        "shown": FEATURES_SHOWN,
        "levels": levels,
        "views": [
            view | {"columns": [one | {"base": _packed(one["base"], kept)} for one in view["columns"]]}
            for view in views
        ],
        "output": _packed(rows["output"], kept),
        "audit": [one | {"values": _packed(one["values"], kept)} for one in audit],
        "filters": [
            {"name": f"{name} ({count:,})", "values": _packed(mask, kept)}
            for name, mask in _filters(data, audit).items()
            if (count := int(np.array(mask)[kept].sum()))
        ],
        "rows": [
            {"position": i, "name": names[i], "numbers": _packed(own), "facts": facts(data, i)}
            | _extras(data, i, steps)
            for i, own in zip(kept.tolist(), numbers, strict=True)
        ],
        "steps": list(steps),
        "inputs": [j for j, name in enumerate(data["dataset"]["features"]) if name in read],
    }


def positions(data: Data) -> dict[str, int]:
    """Each explained row's position, by the name that the white box's list of exceptions gives it."""
    return {str(name): position for position, name in enumerate(data["rows"]["ids"])}


def facts(data: Data, i: int) -> list[str]:
    """The output that is explained, its value, and what else is known of the row's outcome."""
    rows, target = data["rows"], data["dataset"]["target"]
    known = [f"the data has {target} = {cell(rows['actual'][i])}"] * (rows["actual"][i] is not None)
    if rows["predicted"]:
        known.insert(0, f"the model predicts {target} = {rows['predicted'][i]}")
    rest = "; ".join(known)
    output = output_name(data, rows["explained_class"][i] if rows["explained_class"] else None)
    return [output, cell(rows["output"][i], 4), f"{rest[:1].upper()}{rest[1:]}{'.' * bool(rest)}"]


def weightiest(data: Data, i: int) -> list[tuple[str, str, list[float]]]:
    """For a reader without scripts: a row's features, with their cells and each explainer's values."""
    values = np.array([(contributions(one) or one["values"])[i] for one in data["explanations"].values()])
    own = data["rows"]["features"]
    names = own[i] if own else data["dataset"]["features"]
    weight = (np.abs(values) / np.abs(values).max(axis=1, keepdims=True).clip(1e-300)).max(axis=0)
    return [
        (names[j], "" if own else cell(data["rows"]["values"][i][j]), values[:, j].tolist())
        for j in np.argsort(-weight[: len(names)], kind="stable")[:FEATURES_SHOWN]
    ]


def highlighted(data: Data, i: int, explainer: str) -> list[tuple[str, float]]:
    """The pieces of a row's text, each with its value as a share of the largest."""
    values = np.array(data["explanations"][explainer]["values"][i])
    values /= np.abs(values).max() or 1
    return [(text, 0 if j is None else values[j]) for text, j in data["rows"]["pieces"][i][:MOST_PIECES]]


def _views(data: Data) -> tuple[list[Any], list[Data]]:
    """The tables of (rows, features), and the views whose columns point to them."""
    tables: list[Any] = []

    def column(name: str, table: Any, unit: str, base: Any = None, note: str = "") -> Data:
        if not any(table is known for known in tables):
            tables.append(table)
        position = next(place for place, known in enumerate(tables) if table is known)
        return {"name": name, "table": position, "unit": unit, "base": base, "note": note}

    converted, printed = [], []
    for name, one in data["explanations"].items():
        note = "explains the white box" if one["white_box"] else ""
        own = contributions(one)
        printed.append(column(name, one["values"], f"{one['unit']}s", note=note))
        converted.append(column(name, own, "contributions", one["base"], note) if own else printed[-1])
    views = {"from base value to prediction": converted, "as printed": printed}
    steps = data["ladder_detail"]["steps"] if data["ladder"] else {}
    cells = len(data["rows"]["ids"]) * len(data["dataset"]["features"])
    if steps and cells * (len(tables) + len(steps) + 1) <= MOST_NUMBERS:
        views["ladder steps"] = [column(name, step["values"], "step") for name, step in steps.items()]
    return tables, [{"name": name, "columns": columns} for name, columns in views.items()]


def _audit(data: Data) -> list[Data]:
    """The figures by which rows can be sorted. `sign` is -1 where the highest come first."""
    scores = {(one["explainer"], one["check"]): one["rows"] for one in data["checks"] if one["rows"]}
    lines = [("", "conflict", data["verdict"]["conflict"], -1), ("", "output", data["rows"]["output"], -1)]
    for name, one in data["explanations"].items():
        if one["white_box"]:
            continue
        lines += [
            (name, q, np.array(scores[name, q], float).round(6), 1)
            for q in verdict.questions(data)
            if (name, q) in scores
        ]
        if (name, "seed_stability") in scores:
            error = seed_error(np.array(scores[name, "seed_stability"], float))
            lines.append((name, "seed error", error.round(6), -1))
        if (own := contributions(one)) and one["base"]:
            gap, adds_up = additivity(*map(np.array, (one["base"], own, data["rows"]["output"])))
            lines.append((name, "sum is off by", np.abs(gap) * ~adds_up, -1))
    scales = dict.fromkeys(verdict.questions(data), "0 random, 1 best") | {
        "seed error": "0 none, 1 all noise"
    }
    return [
        {"explainer": name, "title": title, "scale": scales.get(title, ""), "values": values, "sign": sign}
        for name, title, values, sign in lines
    ]


def _filters(data: Data, audit: list[Data]) -> dict[str, Any]:
    filters: dict[str, Any] = {}
    for one in filter(lambda one: one["explainer"], audit):
        name, values = one["explainer"], np.array(one["values"], dtype=float)
        if one["title"] == "seed error":
            filters[f"{name} changes with the seed"] = values > 1 - GOOD
        elif one["title"] == "sum is off by":
            filters[f"{name} does not add up"] = values > 0
        else:
            filters[f"{name} is poor on {one['title']}"] = values < FAIR
    if predicted := data["rows"]["predicted"]:
        pairs = zip(predicted, data["rows"]["actual"], strict=True)
        filters["the model is wrong"] = [actual is not None and own != actual for own, actual in pairs]
        if data["reasoning"]:
            pairs = zip(predicted, data["reasoning"]["rows"], strict=True)
            filters["the white box predicts otherwise"] = [own != entry["outcome"] for own, entry in pairs]
    return filters


def _extras(data: Data, i: int, steps: dict[str, int]) -> Data:
    """What only some results have. `steps` numbers the formulas, which all traces share."""
    rows = data["rows"]
    extras = {
        "id": rows["labels"] and str(rows["ids"][i]),
        "features": rows["features"] and rows["features"][i],
        "pieces": rows["pieces"] and rows["pieces"][i][:MOST_PIECES],
        "words": "; ".join(
            f"{name}: {', '.join(one['words'][i])}"
            for name, one in data["explanations"].items()
            if one["words"]
        )
        or None,
    }
    if entry := data["reasoning"] and data["reasoning"]["rows"][i]:
        formulas = (" = ".join(dict.fromkeys([one["name"], one["formula"]])) for one in entry["trace"])
        extras |= {
            "steps": [steps.setdefault(formula, len(steps)) for formula in formulas],
            "results": [cell(one["value"], 4) for one in entry["trace"]],
            "rule": entry["rule"],
            "otherwise": _otherwise(data, i, entry["outcome"]),
            "notes": _notes(entry, data["dataset"]["target"]),
        }
    return {key: value for key, value in extras.items() if value is not None}


def _otherwise(data: Data, i: int, outcome: Any) -> str | None:
    """A warning, where the white box's account is not one of the model's prediction."""
    rows, target = data["rows"], data["dataset"]["target"]
    if rows["predicted"]:
        own = rows["predicted"][i]
        is_same = own == outcome
    elif not rows["explained_class"] and outcome is not None:
        own = rows["output"][i]
        is_same = abs(outcome - own) <= 0.1 * abs(own)
    else:
        return None
    text = f"The white box predicts {target} = {cell(outcome, 4)} here, but the model predicts {cell(own, 4)}"
    return None if is_same else f"{text}. What follows is the white box's reasoning, not the model's."


def _notes(entry: Data, target: str) -> str:
    notes = []
    if entry["sufficient"]:
        notes.append(f"These values alone force that outcome: {joined(entry['sufficient'])}.")
    if other := entry["counterfactual"]:
        changes = (f"{c['feature']} from {cell(c['from'])} to {cell(c['to'])}" for c in other["changes"])
        notes.append(f"Change {' and '.join(changes)}, and it gives {target} = {cell(other['outcome'])}.")
    if note := entry["note"]:
        notes.append(f"{note[0].upper()}{note[1:].rstrip('.')}.")
    return " ".join(notes)


def _cells(values: list[list[Any]]) -> tuple[list[list[str]], np.ndarray]:
    """Each feature's different values as text, and which of them each row has."""
    levels, codes = [], []
    for column in zip(*values, strict=True):
        seen: dict[Any, int] = {}
        codes.append([seen.setdefault(str(v) if isinstance(v, list) else v, len(seen)) for v in column])
        levels.append([cell(value) for value in seen])
    return levels, np.array(codes).T


def _packed(values: Any, kept: Any = ...) -> str | None:
    """Single-precision numbers in base64, with NaN for a gap."""
    if values is None:
        return None
    largest = np.finfo("<f4").max
    return base64.b64encode(
        np.array(values, float)[kept].clip(-largest, largest).astype("<f4").tobytes()
    ).decode()
