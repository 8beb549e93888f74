"""A study in words, in the terminal and as a page."""

from collections import Counter

from xaikit.core.errors import listed
from xaikit.report.templating import render_template
from xaikit.report.terminal import plain_console, titled_table
from xaikit.report.words import Data

_AXES = {"datasets": "data set", "models": "model", "seeds": "seed"}
_UNDECIDED = {
    "no complete run": "Cannot tell: in no run did every explainer succeed.",
    "one explainer": "Cannot tell: a ranking needs two explainers of the black box.",
    "no good answer": "Trust none of these: even the best scores under 0.5.",
    "one seed": "Cannot tell: intervals need at least two seeds on each data set.",
}


def render(data: Data) -> str:
    return _filled("study.html", data)


def render_for_notebook(data: Data) -> str:
    """The finding in the notebook itself, and the whole page in a frame that opens on request."""
    unlinked = data | {"runs": [run | {"page": None} for run in data["runs"]]}
    return _filled("notebook.html", data, page=render(unlinked), findings="study_overview.html")


def _filled(template: str, data: Data, **context: object) -> str:
    context |= {helper.__name__: helper for helper in (measure, finding, setup, failures, leader, span)}
    return render_template(template, data=data, checks=data.get("check_definitions", {}), **context)


def print_study(data: Data) -> None:
    console = plain_console()
    console.print(finding(data), setup(data), sep="\n\n", end="\n\n", soft_wrap=not console.is_terminal)
    names = [place["explainer"] for place in data["ranking"]["places"]]
    table = titled_table(f"{measure(data).capitalize()}, with 95% intervals", "", *names, "best")
    others = [(name, one) for name, one in data.get("by_question", {}).items() if name != data["question"]]
    for title, ranking in [
        ("all", data["ranking"]),
        *data["by_dataset"].items(),
        *data["by_model"].items(),
        *others,
    ]:
        cells = {p["explainer"]: f"{p['mean']:.3f}\n{span(p)}" for p in ranking["places"]}
        table.add_row(title, *(cells.get(name, "–") for name in names), leader(ranking))
    if names:
        console.print(table)
    for sentence in failures(data):
        console.print(sentence, style="yellow")


def measure(data: Data) -> str:
    """What the explainers are ranked by. A study of format 1 had no questions."""
    return data.get("question", "share of the best faithfulness")


def finding(data: Data) -> str:
    ranking = data["ranking"]
    if ranking["cannot_tell"] in _UNDECIDED:
        return _UNDECIDED[ranking["cannot_tell"]]
    figures = listed(f"{place['explainer']} {place['mean']:.2f}" for place in ranking["places"])
    if ranking["best"]:
        text = f"{ranking['best']} is the best on {measure(data)}, over {ranking['runs']} runs"
    else:
        first = [place["explainer"] for place in ranking["places"] if place["rank"] == 1]
        text = f"Cannot tell which of {listed(first)} is the best on {measure(data)}, as no lead is sure"
    others = [
        f" On {name}, {one['places'][0]['explainer']} leads with {one['places'][0]['mean']:.2f}."
        for name, one in data.get("by_question", {}).items()
        if name != data["question"] and one["places"]
    ]
    return f"{text}: {figures}, where 0 is a random answer and 1 the best.{''.join(others)}"


def leader(ranking: Data) -> str:
    return ranking["best"] or "cannot tell"


def span(record: Data) -> str:
    """To three places, since leads of 1% count."""
    return f"{record['low']:.3f} to {record['high']:.3f}"


def setup(data: Data) -> str:
    grid = data["grid"]
    sizes = (f"{len(grid[key])} {word}{'s' * (len(grid[key]) > 1)}" for key, word in _AXES.items())
    text = f"{' × '.join(sizes)}, with up to {grid['rows']:,} held-out rows explained in each run."
    white = {name for run in data["runs"] for name, own in run["scores"].items() if "faithfulness" not in own}
    if white:
        text += f" Not ranked, for explaining a white box and not the black box: {listed(sorted(white))}."
    if left_out := len(data["runs"]) - data["ranking"]["runs"]:
        text += f" Runs left out of the ranking because something failed in them: {left_out}."
    return text


def failures(data: Data) -> list[str]:
    counts = Counter(failure for run in data["runs"] for failure in run["failures"].items())
    return [f"{name} failed in {n} of {len(data['runs'])} runs: {why}" for (name, why), n in counts.items()]
