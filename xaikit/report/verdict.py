"""Which explanation to use for which question, in plain words."""

from typing import NamedTuple

from xaikit.metrics.grades import FAIR, grade
from xaikit.report.words import Data, interval, joined, number

TRUSTED_NAMED = 3
SCALE = "0 is a random answer and 1 the best possible"


class Answer(NamedTuple):
    question: str
    meaning: str
    scores: list[Data]
    """The best comes first."""
    trusted: list[str]
    advice: str

    def __str__(self) -> str:
        return f"{self.question}, “{self.meaning}” {self.advice} {figures(self.scores)}".strip()


def questions(data: Data) -> dict[str, Data]:
    return {name: check for name, check in data["check_definitions"].items() if check["question"] == name}


def scores(data: Data, check: str) -> list[Data]:
    """The highest comes first."""
    own = [score for score in data["checks"] if score["check"] == check]
    return sorted(own, key=lambda score: -score["mean"])


def score_text(score: float) -> str:
    """To two places, and never rounded up into a better grade."""
    return f"{score:z.2f}" if grade(round(score, 2)) == grade(score) else f"{score - 0.005:.2f}"


def figures(records: list[Data]) -> str:
    named = [f"{score['explainer']} {score_text(score['mean'])}" for score in records]
    return f"Scores: {', '.join(named)}." if named else ""


def answers(data: Data) -> list[Answer]:
    """The question that was asked comes first. Any other is left out if no answer was scored on it."""
    asked = data["verdict"]["question"]
    if asked is None:
        return []
    others = [name for name in questions(data) if name != asked and scores(data, name)]
    return [_answer(data, name) for name in [asked, *others]]


def parting(data: Data) -> str:
    """Whether one explainer serves for every question."""
    trusted = [set(answer.trusted) for answer in answers(data)]
    if len(trusted) < 2 or not any(trusted):
        return ""
    if everywhere := set.intersection(*trusted):
        return f"On this model, {joined(sorted(everywhere), 'or')} is good for every question."
    return "No explainer here is good for every question, so pick your question first."


def rejections(data: Data) -> list[str]:
    return [
        f"Do not trust {name}: {one['doubt']}{'' if one['doubt'].endswith('?') else '.'}"
        for name, one in data["explanations"].items()
        if one["doubt"]
    ]


def head_to_head(data: Data) -> str:
    """The verdict of a result in format 1, which set the explainers against each other."""
    verdict, checks = data["verdict"], data["check_definitions"]
    evidence = "; ".join(
        f"{win['winner']} leads {win['loser']} on {checks[win['check']]['title'].lower()} by "
        f"{number(win['lead']['mean'])} ({interval(win['lead'])})"
        for win in verdict["wins"]
    )
    text = (
        f"trusted {joined(verdict['trust'], 'or')}"
        if verdict["trust"]
        else f"could not tell which to trust ({verdict['cannot_tell']})"
    )
    return (
        f"This result is from an earlier xaikit, which {text}{': ' * bool(evidence)}{evidence}. "
        "Run it again to have each explanation scored by question."
    )


def _answer(data: Data, name: str) -> Answer:
    question = questions(data).get(name, {"meaning": name, "best_answer": None})
    ranked, explanations = scores(data, name), data["explanations"]
    good = {
        score["explainer"]: score["low"]
        for score in ranked
        if grade(score["mean"]) == "good"
        and score["explainer"] in explanations
        and not explanations[score["explainer"]]["doubt"]
    }
    trusted = (
        data["verdict"]["trust"]
        if name == data["verdict"]["question"]
        else [explainer for explainer, low in good.items() if low is not None and low >= FAIR]
    )
    remedy = question["best_answer"]
    if trusted:
        named = [one + " (made for this)" * (one == remedy) for one in trusted[:TRUSTED_NAMED]]
        advice = f"Use {joined(named, 'or')}."
        advice += f" {len(trusted) - TRUSTED_NAMED} more can be trusted too." * (len(trusted) > TRUSTED_NAMED)
    elif good:
        advice = f"{next(iter(good))} looks good, but on too few rows to rule out luck."
    elif not ranked:
        advice = "No explanation could be scored on this."
    # The judges' own remedies take tables, which alone have a record of dependence.
    elif remedy and data["dependence"] and remedy not in explanations:
        advice = f"None is good: add the explainer {remedy}."
    else:
        advice = "None of these is good."
    return Answer(name, question["meaning"], ranked, trusted, advice)
