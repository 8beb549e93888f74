"""What drives the model, and which answer to trust for which question, in plain words."""

from xaikit.core.errors import listed
from xaikit.metrics.grades import grade
from xaikit.report.words import Data, interval, joined, number

DRIVERS_NAMED, DISPUTES_NAMED, GROUPS_NAMED = 4, 3, 2
SCALE = "where 0 is a random answer and 1 the best possible"


def questions(data: Data) -> dict[str, Data]:
    return {name: check for name, check in data["check_definitions"].items() if check["question"] == name}


def scores(data: Data, question: str) -> list[Data]:
    """The best comes first."""
    own = [score for score in data["checks"] if score["check"] == question]
    return sorted(own, key=lambda score: -score["mean"])


def row_names(data: Data) -> list[str]:
    return data["rows"]["labels"] or list(map(str, data["rows"]["ids"]))


def output_name(data: Data, label: object) -> str:
    target = data["dataset"]["target"]
    return (
        f"the predicted {target}"
        if label is None
        else f"the {data['black_box']['scale']} of {target} = {label}"
    )


def effect(driver: Data) -> str:
    """As in "higher age raises", to be followed by the output."""
    subject = (
        f"higher {driver['feature']}"
        if driver["level"] is None
        else f"{driver['feature']} = {driver['level']}"
    )
    return {"up": f"{subject} raises", "down": f"{subject} lowers"}.get(
        driver["direction"], f"{driver['feature']} both raises and lowers"
    )


def drivers(data: Data) -> str:
    agreed, disputed = (
        [one for one in data["drivers"] if one["status"] == status] for status in ("agreed", "disputed")
    )
    parts, named = [], None
    for one in agreed[:DRIVERS_NAMED]:
        output = output_name(data, one["explained_class"])
        parts.append(f"{effect(one)} {'it' if output == named else output}")
        named = output
    sentences = []
    if parts:
        sentences.append(f"Whichever question you ask, {joined(parts)}.")
        if len(agreed) > len(parts):
            sentences.append(
                f"Weaker, but as sure: {listed(one['feature'] for one in agreed[len(parts) :])}."
            )
    elif disputed:
        sentences.append("No statement about a single feature holds whichever question you ask.")
    for one in disputed[:DISPUTES_NAMED]:
        sentences.append(f"The weight of {one['feature']} is disputed: {one['reason']}.")
    if len(disputed) > DISPUTES_NAMED:
        sentences.append(f"Also disputed: {listed(one['feature'] for one in disputed[DISPUTES_NAMED:])}.")
    return " ".join(sentences)


def trust(data: Data) -> str:
    verdict = data["verdict"]
    text = _head_to_head(data) if verdict["question"] is None else _on_the_question(data)
    for name, one in data["explanations"].items():
        if one["doubt"]:
            text += f" Do not trust {name}: {one['doubt']}{'' if one['doubt'].endswith('?') else '.'}"
    if shortcut := verdict["shortcut"]:
        text += (
            f" The model looks to have learned a shortcut: {shortcut['mean']:.0%} of its weight is on "
            f"inputs that a more accurate model does without, above all {listed(shortcut['features'])}."
        )
    if rows := [row_names(data)[position] for position in verdict["conflict_rows"]]:
        text += f" The explainers conflict most on rows {listed(rows)}."
    return text


def parting(data: Data) -> str:
    """How the other questions are answered, what to run where none is good, and the columns to blame."""
    sentences = []
    for name, question in questions(data).items():
        if name == data["verdict"]["question"] or not (ranked := scores(data, name)):
            continue
        best, asked = ranked[0], f"For {name} (“{question['meaning']}”)"
        if grade(best["mean"]) == "good":
            sentences.append(f"{asked}, {best['explainer']} is good, at {number(best['mean'])}.")
        else:
            reached = f"the best, {best['explainer']}, scores {number(best['mean'])}"
            sentences.append(f"{asked}, no answer here is good: {reached}{_advice(data, question)}.")
    return " ".join([*sentences, _dependence(data)]).strip()


def _on_the_question(data: Data) -> str:
    verdict = data["verdict"]
    name, ranked = verdict["question"], scores(data, verdict["question"])
    question = questions(data).get(name, {"meaning": name, "best_answer": None})
    asked = f"{name} (“{question['meaning']}”)"
    if not ranked:
        return f"No answer could be scored on {asked}."
    figures = [
        f"{score['explainer']} {'scores ' * (not place)}{number(score['mean'])}"
        for place, score in enumerate(ranked)
    ]
    evidence = f"{joined(figures)}, {SCALE}."
    if verdict["trust"]:
        return f"Trust {' or '.join(verdict['trust'])} for {asked}: {evidence}"
    if verdict["cannot_tell"] == "too few rows":
        return f"Too few rows were explained to rule out luck on {asked}. On these, {evidence}"
    return f"Trust none of these for {asked}{_advice(data, question)}. Here {evidence}"


def _advice(data: Data, question: Data) -> str:
    explainer = question["best_answer"]
    is_useful = explainer and data["dependence"] and explainer not in data["explanations"]
    return f"; run {explainer} for it" if is_useful else ""


def _dependence(data: Data) -> str:
    if not (dependence := data["dependence"]) or not dependence["groups"]:
        return ""
    groups = [f"({listed(group)})" for group in dependence["groups"][:GROUPS_NAMED]]
    more = len(dependence["groups"]) - len(groups)
    return (
        f"Some columns say much the same: {joined(groups + [f'{more} more such sets'] * (more > 0))}. "
        f"LIME and SHAP mix the values of different rows, and {dependence['unrealistic']['marginal']:.0%} of "
        "those mixes lie further out than 99% of the real rows. Group such columns to explain them as one."
    )


def _head_to_head(data: Data) -> str:
    """The verdict of a result in format 1, which set the explainers against each other."""
    verdict, checks = data["verdict"], data["check_definitions"]
    evidence = "; ".join(
        f"{win['winner']} leads {win['loser']} on {checks[win['check']]['title'].lower()} by "
        f"{number(win['lead']['mean'])} ({interval(win['lead'])})"
        for win in verdict["wins"]
    )
    text = (
        f"trusted {' or '.join(verdict['trust'])}"
        if verdict["trust"]
        else f"could not tell ({verdict['cannot_tell']})"
    )
    return f"Without the three questions, an earlier xaikit {text}{': ' * bool(evidence)}{evidence}."
