"""A study's main table, as a paper prints it: a line for each explainer and a column for each score."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

SIGNIFICANCE = 0.05
COLUMNS_ON_A_PAGE = 4
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # at the start of a line they would belong to the \\ before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "−": "$-$",
    "–": "--",
    "†": r"$^\dagger$",
}


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    figures: Mapping[str, Mapping[str, Any]]
    """For each explainer, its `mean`, `low` and `high`."""
    best: str | None = None
    """On a question, the explainer with the highest mean."""
    is_clear: bool = False
    """Paired tests put the best ahead of every other."""


@dataclass(frozen=True)
class PaperTable:
    explainers: list[str]
    columns: list[Column]
    runs: int
    seeds: int
    caption: str

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "PaperTable":
        """The questions, agreement with a known truth, the checks that were asked for, and the time."""
        grid, definitions, ranking = data["grid"], data.get("check_definitions", {}), data["ranking"]
        columns = [
            _question(data, name) for name, one in data.get("by_question", {}).items() if one["places"]
        ]
        if "by_question" not in data:
            figures = _by_explainer(ranking["places"])
            columns = [Column("share_of_best", "Share of the best faithfulness ↑", figures)]
        for name in [
            *(name for name in definitions if name.startswith("truth_")),
            *grid.get("checks", ()),
            "seconds",
        ]:
            check = definitions.get(name, {"title": "Seconds", "higher_is_better": False})
            if figures := _by_explainer([one for one in data["checks"] if one["check"] == name]):
                columns.append(
                    Column(name, f"{check['title']} {'↑' if check['higher_is_better'] else '↓'}", figures)
                )
        explainers = [place["explainer"] for place in ranking["places"]]
        return cls(explainers, columns, ranking["runs"], len(grid["seeds"]), _caption(data))

    def frame(self) -> pd.DataFrame:
        figures = {
            f"{column.name}{suffix}": [column.figures.get(name, {}).get(end) for name in self.explainers]
            for column in self.columns
            for suffix, end in (("", "mean"), ("_low", "low"), ("_high", "high"))
        }
        return pd.DataFrame({"explainer": self.explainers, **figures})

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)

        heading, *lines = self._cells(escaped, "**{}**")
        rule = [":---", *["---:"] * len(self.columns)]
        table = "".join(f"| {' | '.join(cells)} |\n" for cells in (heading, rule, *lines))
        return f"{table}\n{escaped(self._full_caption())}\n"

    def latex(self) -> str:
        def escaped(text: str) -> str:
            return text.translate(str.maketrans(_LATEX))

        heading, *lines = (" & ".join(cells) + r" \\" for cells in self._cells(escaped, r"\textbf{{{}}}"))
        start = [r"\begin{table}", r"\centering", r"\small", rf"\caption{{{escaped(self._full_caption())}}}"]
        tabular = [rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}", r"\toprule", heading, r"\midrule"]
        tabular += [*lines, r"\bottomrule", r"\end{tabular}"]
        if len(self.columns) > COLUMNS_ON_A_PAGE:
            tabular = [r"\resizebox{\linewidth}{!}{%", *tabular, "}"]
        return "\n".join([*start, *tabular, r"\end{table}", ""])

    def _cells(self, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
        lines = [["Explainer", *(escaped(column.heading) for column in self.columns)]]
        for name in self.explainers:
            texts = [(escaped(self._text(column, name)), name == column.best) for column in self.columns]
            cells = [bold.format(text) if is_bold else text for text, is_bold in texts]
            lines.append([escaped(" ".join(name.split())), *cells])
        return lines

    def _text(self, column: Column, explainer: str) -> str:
        if (figure := column.figures.get(explainer)) is None or (mean := figure["mean"]) is None:
            return "–"
        size = abs(mean)
        form = ".3g" if size >= 1000 else ".0f" if size >= 100 else ".1f" if size >= 10 else ".3f"
        text = f"{mean:z{form}}".replace("-", "−")
        if column.name != "seconds" and self.seeds > 1 and None not in (figure["low"], figure["high"]):
            # An interval may be cut at the score's bounds, so its longer half is given.
            text += f" ± {max(figure['high'] - mean, mean - figure['low']):{form}}"
        return (
            text
            + "*" * (column.is_clear and explainer == column.best)
            + "†" * (figure.get("runs", self.runs) < self.runs)
        )

    def _full_caption(self) -> str:
        counts = (one.get("runs", self.runs) for column in self.columns for one in column.figures.values())
        return self.caption + " † Over only the runs to which the check applies." * any(
            n < self.runs for n in counts
        )


def _by_explainer(figures: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {one["explainer"]: one for one in figures}


def _question(data: Mapping[str, Any], name: str) -> Column:
    ranking = data["by_question"][name]
    figures = _by_explainer([place | {"runs": ranking["runs"]} for place in ranking["places"]])
    best = ranking["places"][0]["explainer"]
    tests = [test["p_holm"] for test in data["paired_tests"] if (test["question"], test["a"]) == (name, best)]
    is_clear = bool(tests) and all(p is not None and p < SIGNIFICANCE for p in tests)
    return Column(name, f"{data['check_definitions'][name]['title']} ↑", figures, best, is_clear)


def _caption(data: Mapping[str, Any]) -> str:
    grid, runs = data["grid"], data["ranking"]["runs"]
    seeds = f"{len(grid['seeds'])} seeds" if len(grid["seeds"]) > 1 else "one seed"
    text = (
        f"Means over {runs} of {len(data['runs'])} runs, on {', '.join(grid['datasets'])} with "
        f"{', '.join(grid['models'])} and {seeds}, each of up to {grid['rows']:,} rows."
    )
    if "by_question" in data:
        text += " On a question, 0 is a random answer and 1 the best possible."
    if len(grid["seeds"]) > 1:
        text += " ± gives the 95% interval over seeds."
    if any(test["p_holm"] is not None for test in data.get("paired_tests", ())):
        text += (
            " The best mean on a question is bold, with * if it is ahead of every other "
            f"(paired t-test with Holm's correction, at {SIGNIFICANCE})."
        )
    return " ".join(text.split())
