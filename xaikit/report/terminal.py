"""What `xaikit compare` and `xaikit reproduce` print."""

import sys
import textwrap
from collections.abc import Collection
from itertools import groupby

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from xaikit.plugins import builtin
from xaikit.report import drivers, sentences, verdict
from xaikit.report.glossary import STEPS
from xaikit.report.sections import overview
from xaikit.report.words import Data, data_name, interval, number, row_names, row_noun

MOST_IN_FULL = 4
"""With more explainers than this, every pair and interval would not fit a terminal."""


def print_summary(data: Data, *, details: bool = False, checks: Collection[str] = ()) -> None:
    """The findings, on one screen. Of the checks, it has those from plugins and those named in `checks`."""
    console = plain_console()

    def say(text: str, *, indent: int = 0, style: str = "") -> None:
        if text and console.is_terminal:
            console.print(Padding.indent(text, indent), style=style)
        elif text:
            console.print(textwrap.indent(text, " " * indent), soft_wrap=True)

    say(drivers.summary(data), style="bold")
    heading, *answers = sentences.advice(data)
    say(heading, style="bold")
    for line in [*answers, *_other_checks(data, checks)]:
        say(line, indent=2)
    if doubts := sentences.doubts(data):
        say("What is in doubt:", style="bold")
        for doubt in doubts:
            say(f"- {doubt}", indent=2)
    if law := overview.law(data):
        say("The data itself follows a law:", style="bold")
        say(law, indent=2)
    subject = f"{data['black_box']['name']}, on {data_name(data)}:"
    say(" ".join([subject, sentences.setup(data), *data["dataset"]["notes"]]))
    if details:
        _print_details(console, data)


def _other_checks(data: Data, named: Collection[str]) -> list[str]:
    usual = {entry.name for entry in builtin.xaikit_checks()} - set(named)
    return [
        f"{check['title']}. {verdict.figures(verdict.scores(data, name))}"
        for name, check in data["check_definitions"].items()
        if name not in usual and check["question"] != name
    ]


def _print_details(console: Console, data: Data) -> None:
    console.print()
    rows = [row_names(data)[position] for position in data["verdict"]["conflict_rows"]]
    conflict = f"The explanations differ most on these {row_noun(data)}s: {', '.join(rows)}." * bool(rows)
    for text in filter(None, [conflict, sentences.agreement(data), sentences.white_box(data)]):
        console.print(text, end="\n\n", soft_wrap=not console.is_terminal)
    if data["white_box"] and not overview.law(data):
        console.print(Padding.indent(data["white_box"]["text"], 4), style="bold")
        console.print()
    for table in (_checks(data), _agreement(data), _ladder(data), _enrichment(data)):
        if table.rows:
            console.print(table)
            console.print()
    for step in sentences.large_steps(data):
        console.print(f"{step}: {STEPS[step].meaning}. {STEPS[step].advice}")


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
    table = titled_table(
        "Agreement, with 95% intervals", "", "as printed", "one unit", "chance", sentences.ceiling_name(data)
    )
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
    table = titled_table("Why they differ", "step", "share of the difference", "")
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
    for title, before, after in sentences.enrichment(data):
        table.add_row(title, _with_interval(before), _with_interval(after))
    return table
