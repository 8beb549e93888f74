"""A result with nothing about any single row, to pass to people who may not see the data."""

import re
import shlex
from typing import Any

import numpy as np
from msgspec.structs import replace

from xaikit.core import records

HIDDEN = "(hidden)"
FEWEST_TO_NAME = 5


def without_rows(record: records.Comparison) -> records.Comparison:
    """Attributions go too, since a row's values can often be worked out from them.

    Notes and failures may quote a cell, so their wording goes. What stays is means over the rows, the names
    of the columns, classes and common categories, and the white box's formula.
    """
    if record.rows.hidden:
        return record
    none, ladder, box = np.zeros(0), record.ladder_detail, record.white_box
    # The position of an image's region or a text's word means nothing without its row.
    is_positional = bool(record.gallery or record.rows.regions or record.rows.features)
    return records.Comparison(
        run=replace(record.run, command=command_without_rows(record.run.command)),
        dataset=replace(record.dataset, notes=_counted(record.dataset.notes)),
        black_box=record.black_box,
        white_box=box
        and replace(
            box,
            model=_without_ranges(box.model),
            summary=box.summary and _summary_without_rows(box.summary),
            classes=box.classes
            and {name: one | {"model": _without_ranges(one["model"])} for name, one in box.classes.items()},
        ),
        rows=records.Rows(
            ids=[],
            values=[],
            actual=[],
            explained_class=None,
            output=none,
            is_chosen=record.rows.is_chosen,
            hidden=len(record.rows.ids),
        ),
        explanations={
            name: records.Attributions(
                values=none,
                unit=one.unit,
                converted=None,
                base=None,
                words=None,
                importance=one.importance * (not is_positional),
                method=one.method,
                seconds=one.seconds,
                white_box=one.white_box and _without_ranges(one.white_box),
                doubt=one.doubt,
            )
            for name, one in record.explanations.items()
        },
        metrics=record.metrics,
        agreement=record.agreement,
        agreement_converted=record.agreement_converted,
        ladder=record.ladder,
        ladder_detail=ladder
        and replace(ladder, steps={name: replace(step, values=none) for name, step in ladder.steps.items()}),
        check_definitions=record.check_definitions,
        checks=[replace(score, rows=None) for score in record.checks],
        verdict=replace(record.verdict, conflict=none, conflict_rows=[]),
        drivers=[_without_rare_level(driver, record) for driver in record.drivers],
        dependence=record.dependence,
        enrichment=record.enrichment,
        failures=dict.fromkeys(record.failures, HIDDEN),
    )


def discovery_without_rows(data: dict[str, Any]) -> dict[str, Any]:
    """The same for the data of the report of `xaikit discover`."""
    dataset = data["dataset"] | {"notes": _counted(data["dataset"]["notes"])}
    return data | {"dataset": dataset, "white_box": _summary_without_rows(data["white_box"])}


def _counted(notes: list[str]) -> list[str]:
    return [f"Notes left out because they may quote the data: {len(notes)}."] if notes else []


def _summary_without_rows(summary: dict[str, Any]) -> dict[str, Any]:
    """A white box's summary, less its exceptions and the plots in which a single row can be seen."""
    kept = {key: value for key, value in summary.items() if key != "points"}
    return kept | {"exceptions": [], "histograms": [], "hides_rows": True}


def command_without_rows(command: str | None) -> str | None:
    """The command line, less the identifiers after --row-ids or any abbreviation of it."""
    if command is None:
        return None
    words = shlex.split(command)
    for place, word in enumerate(words):
        if option := re.match(r"(--row-(?:i|id|ids)?)(=|$)", word):
            words[place + (not option[2])] = f"{option[0]}HIDDEN" if option[2] else "HIDDEN"
    return shlex.join(words)


def _without_rare_level(driver: records.Driver, record: records.Comparison) -> records.Driver:
    """A category that few rows have, or the cell of a group of columns, may point to one of them."""
    column = record.dataset.features.index(driver.feature)
    count = sum(str(row[column]) == driver.level for row in record.rows.values)
    return driver if driver.level is None or count >= FEWEST_TO_NAME else replace(driver, level=HIDDEN)


def _without_ranges(model: dict[str, Any]) -> dict[str, Any]:
    """An input's lowest and highest value are each some row's."""
    return model | {"ranges": []} if "ranges" in model else model
