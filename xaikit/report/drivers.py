"""What drives the model, and what is in doubt about that, in plain words."""

from xaikit.report.words import Data, joined, output_name, row_count, some

DRIVERS_NAMED, DISPUTES_EXPLAINED, GROUPS_NAMED = 4, 2, 3
DRIVERS_DRAWN = 7
FEWEST_TO_GENERALISE = 20


def weight(driver: Data) -> float:
    """Its share of what the model leans on, or under another question where that was not measured."""
    return next(iter(driver["shares"].values()))


def by_weight(data: Data) -> list[Data]:
    return sorted(data["drivers"], key=weight, reverse=True)


def subject(driver: Data) -> str:
    """What it is that raises or lowers the output."""
    if driver["direction"] == "mixed":
        return driver["feature"]
    if driver["level"] is None:
        return f"higher {driver['feature']}"
    return f"{driver['feature']} = {driver['level']}"


def heading(data: Data) -> str:
    """A few rows, or the user's own pick, say nothing about the model as a whole."""
    count = row_count(data)
    if count >= FEWEST_TO_GENERALISE and not data["rows"]["is_chosen"]:
        return "What drives the model"
    return f"What drives the model on {'this row' if count == 1 else f'these {count:,} rows'}"


def summary(data: Data) -> str:
    parts, named = [], None
    for driver in by_weight(data)[:DRIVERS_NAMED]:
        output = output_name(data, driver["explained_class"])
        what, named = "it" if output == named else output, output
        effect = {"up": f"raises {what}", "down": f"lowers {what}", "mixed": f"moves {what} both ways"}
        mark = " (disputed)" * (driver["status"] == "disputed")
        parts.append(f"{subject(driver)} {effect[driver['direction']]}{mark}")
    return f"{heading(data)}, strongest first: {'; '.join(parts)}." if parts else ""


def disputes(data: Data) -> str:
    disputed = [driver for driver in by_weight(data)[:DRIVERS_DRAWN] if driver["status"] == "disputed"]
    explained: list[Data] = []
    for driver in disputed[:DISPUTES_EXPLAINED]:
        if not any(driver["feature"] in earlier["reason"] for earlier in explained):
            explained.append(driver)
    sentences = [f"{driver['feature']} is disputed: {driver['reason']}." for driver in explained]
    if others := [driver["feature"] for driver in disputed if driver not in explained]:
        sentences.append(f"Also disputed: {some(others, 3)}.")
    return " ".join(sentences)


def correlation(data: Data) -> list[str]:
    if not (dependence := data["dependence"]) or not (groups := dependence["groups"]):
        return []
    named = "; ".join(some(group, 7) for group in groups[:GROUPS_NAMED])
    more = "; and more" * (len(groups) > GROUPS_NAMED)
    return [
        f"Some columns say much the same: {named}{more}. How the credit is split among them is unsure, "
        "unless you explain them as one group.",
        "lime and shap try the model on made-up mixes of rows, and here "
        f"{dependence['unrealistic']['marginal']:.0%} of the mixes are unrealistic (odder than 99% of the "
        "real rows). So they describe the model, not the causes in real cases.",
    ]


def shortcut(data: Data) -> str:
    if not (found := data["verdict"]["shortcut"]):
        return ""
    return (
        f"The model looks to have learned a shortcut: {found['mean']:.0%} of its weight is on inputs that a "
        f"more accurate model does without, above all {joined(found['features'][:DRIVERS_NAMED])}."
    )
