"""What `xaikit compare` and `xaikit reproduce` print."""

import sys
from itertools import groupby

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from xaikit.report import sentences
from xaikit.report.glossary import STEPS
from xaikit.report.words import Data, interval, number

MOST_IN_FULL = 4
"""With more explainers than this, every pair and interval would not fit a terminal."""


def print_summary(data: Data) -> None:
    console = plain_console()
    for finding in sentences.findings(data):
        console.print(finding.text, end="\n\n", soft_wrap=not console.is_terminal)
    if data["white_box"]:
        console.print(Padding.indent(data["white_box"]["text"], 4), style="bold")
        console.print()
    console.print(" ".join([sentences.setup(data), *data["dataset"]["notes"]]), end="\n\n")
    for table in (_agreement(data), _ladder(data), _checks(data), _enrichment(data)):
        if table.rows:
            console.print(table)
            console.print()
    for step in sentences.large_steps(data):
        console.print(f"{step}: {STEPS[step].meaning} {STEPS[step].advice}")
    for name, why in data["failures"].items():
        console.print(f"{name} failed, and the rest was kept: {why}", style="yellow")


def print_subgroups(column: str, scores: list[Data]) -> None:
    names = list(dict.fromkeys(score["question"] for score in scores))
    table = titled_table(f"Scores by {column}, with 95% intervals", column, "explainer", "rows", *names)
    for (group, explainer), own in groupby(
        scores, key=lambda score: (str(score["group"]), score["explainer"])
    ):
        by_question = {score["question"]: score for score in own}
        cells = (_with_interval(by_question[name]) if name in by_question else "–" for name in names)
        table.add_row(group, explainer, str(max(score["rows"] for score in by_question.values())), *cells)
    plain_console().print(table)


def print_reproduction(figures: list[Data]) -> None:
    console = plain_console()
    for section, records in groupby(figures, key=lambda record: record["section"]):
        table = titled_table(section, "", "paper", "ours", "over seeds", "agrees")
        for r in records:
            table.add_row(
                r["figure"],
                r["paper"],
                r["ours"],
                r["spread"],
                {True: "yes", False: "NO", None: "–"}[r["agrees"]],
            )
        console.print(table)
        console.print()
    compared = [record["agrees"] for record in figures if record["agrees"] is not None]
    if compared:
        console.print(f"{sum(compared)} of {len(compared)} figures agree. Ours is the median over the seeds.")


def plain_console() -> Console:
    # Column names and labels are the user's text, never markup.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120)


def titled_table(title: str, *headers: str) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _with_interval(record: Data) -> str:
    return f"{number(record['mean'])} ({interval(record)})"


def _agreement(data: Data) -> Table:
    k = sentences.headline_k(data)
    table = titled_table("Agreement, with 95% intervals", "", "as printed", "one unit", "chance", "ceiling")
    converted = {(r["a"], r["b"], r["metric"], r["k"]): r for r in data["agreement_converted"]}
    order = list(data["explanations"]).index
    shown = [r for r in data["agreement"] if r["k"] == k or not data["metrics"][r["metric"]]["uses_k"]]
    if len(data["explanations"]) > MOST_IN_FULL:
        shown = [r for r in shown if max(order(r["a"]), order(r["b"])) < 3]
        table.caption, table.caption_justify = "The report has every pair.", "left"
    shown.sort(key=lambda r: (order(r["a"]), order(r["b"])))
    for (a, b), records in groupby(shown, key=lambda r: (r["a"], r["b"])):
        table.add_row(f"{a} – {b}", style="bold")
        for r in records:
            name = r["metric"].removesuffix("_agreement").replace("_", " ")
            one_unit = converted.get((a, b, r["metric"], r["k"]), {}).get("mean")
            table.add_row(
                f" {name}, top {k}" if data["metrics"][r["metric"]]["uses_k"] else f" {name}",
                _with_interval(r),
                *map(number, (one_unit, r["chance"], r["ceiling"])),
            )
    return table


def _ladder(data: Data) -> Table:
    table = titled_table("Where the gap comes from", "step", "share of the gap", "")
    for step, record in (data["ladder_detail"] or {"steps": {}})["steps"].items():
        table.add_row(step, _with_interval(record), "█" * round(30 * record["mean"]))
    return table


def _checks(data: Data) -> Table:
    in_full = len(data["explanations"]) <= MOST_IN_FULL
    found = {
        (r["check"], r["explainer"]): _with_interval(r) if in_full else number(r["mean"])
        for r in data["checks"]
    }
    names = list(dict.fromkeys(name for _, name in found))
    table = titled_table("Each explainer on its own", "", *names)
    for check in dict.fromkeys(check for check, _ in found):
        table.add_row(
            data["check_definitions"][check]["title"], *(found.get((check, name), "–") for name in names)
        )
    return table


def _enrichment(data: Data) -> Table:
    record = data["enrichment"]
    if record is None:
        return Table()
    table = titled_table(
        f"The black box, retrained with {', '.join(record['variables'])}", "", "before", "after"
    )
    for figure, title in sentences.enrichment_titles(data).items():
        table.add_row(title, *(_with_interval(record[when][figure]) for when in ("before", "after")))
    return table
