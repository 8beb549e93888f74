"""The findings in plain words, shared by the terminal, the report and the Python result."""

from typing import NamedTuple

from xaikit.report.glossary import STEPS, WHITE_BOX_KINDS
from xaikit.report.verdict import drivers, parting, trust
from xaikit.report.words import Data, joined, number

LARGE_STEP = 0.15


class Finding(NamedTuple):
    question: str
    text: str


def findings(data: Data) -> list[Finding]:
    answers = {
        "What drives the model?": drivers(data),
        "Which should I trust?": trust(data),
        "Does the question matter?": parting(data),
        "Do they agree?": _agreement(data),
        "Why do they differ?": _cause(data),
        "What is the white box?": _white_box(data),
    }
    return [Finding(question, text) for question, text in answers.items() if text]


def setup(data: Data) -> str:
    dataset, model = data["dataset"], data["black_box"]
    if model["test_score"] is None:
        return f"{model['name']} is explained on {len(data['rows']['ids']):,} rows of {dataset['name']}."
    rows = "held-out rows" if model["trained_here"] else "rows (your model may have been trained on them)"
    return (
        f"{model['name']} predicts {dataset['target']} in {dataset['name']} with {score_name(data)} "
        f"{number(model['test_score'])} on {dataset['held_out_rows']:,} {rows}; "
        f"{len(data['rows']['ids']):,} are explained."
    )


def large_steps(data: Data) -> list[str]:
    """Largest first. The largest between LIME and SHAP counts even where the model step dwarfs it."""
    shares = data["ladder"]
    ordered = [step for step in sorted(shares, key=shares.get, reverse=True) if shares[step] > 0]
    first_between = next((step for step in ordered if step != "model"), None)
    return [step for step in ordered if shares[step] >= LARGE_STEP or step == first_between]


def score_name(data: Data) -> str:
    return "R²" if data["dataset"]["task"] == "regression" else "accuracy"


def enrichment_titles(data: Data) -> dict[str, str]:
    return {
        "test_score": f"held-out {score_name(data)}",
        "top_feature": "lime – shap: same top feature",
        "rank_correlation": "lime – shap: rank correlation",
        "distance": "lime – shap: distance, 0 (equal) to 1",
    }


def headline_k(data: Data) -> int:
    """The k to show first: 3, unless that would take in most of the features."""
    features = len(data["dataset"]["features"])
    return 1 if features < 4 else 2 if features < 6 else 3


def _agreement(data: Data) -> str:
    tops = [r for r in data["agreement"] if r["metric"] == "feature_agreement" and r["k"] == 1]
    white_box = data["white_box"] or {}
    white = white_box.get("explainer")
    if white_box and not white_box["is_reference"]:
        tops = [r for r in tops if white not in (r["a"], r["b"])]
        if data["agreement"] and not tops:
            return "The white box is no reference, and only one explainer of the black box gave an answer."
    if not tops:
        return "Only one explainer gave an answer, so there is nothing to compare."
    first = tops[0]
    ceiling = (
        ""
        if first["ceiling"] is None
        else f", and the less steady one matches itself under another seed on {first['ceiling']:.0%}"
    )
    text = (
        f"{first['a']} and {first['b']} name the same top feature on {first['mean']:.0%} of the rows "
        f"({first['low']:.0%} to {first['high']:.0%}); chance is {first['chance']:.0%}{ceiling}."
    )
    against = [
        f"{r['a'] if r['b'] == white else r['b']} on {r['mean']:.0%}"
        for r in tops[1:]
        if white in (r["a"], r["b"])
    ]
    return f"{text} The white box's top feature is named by {joined(against)}." if against else text


def _cause(data: Data) -> str:
    shares, large = data["ladder"], large_steps(data)
    between = [step for step in large if step != "model"]
    if not between:
        return ""
    start, named = (
        data["ladder_detail"]["start"],
        joined([f"{step} ({shares[step]:.0%})" for step in between]),
    )
    if "model" not in shares:
        return f"The gap from {start} to shap comes above all from {named}. {STEPS[between[0]].meaning}"
    cause = (
        "what the readable copy misses of the black box"
        if data["white_box"]["kind"] == "copy"
        else "the black box working differently from the white box"
    )
    return (
        f"Of the gap from {start} to the white box, {1 - shares['model']:.0%} lies between {start} and shap, "
        f"above all in {named}. {STEPS[between[0]].meaning} The other {shares['model']:.0%} is {cause}."
    )


def _white_box(data: Data) -> str:
    white = data["white_box"]
    if white is None:
        return ""
    fidelity = white["fidelity"]
    matches = (
        f"follows the black box with R² {number(fidelity)}"
        if data["dataset"]["task"] == "regression"
        else f"agrees with the black box on {fidelity:.0%} of them"
    )
    text, black = WHITE_BOX_KINDS[white["kind"]], data["black_box"]["test_score"]
    if black is None:
        text = f"The white box learned from the black box's answers. On the held-out rows, it {matches}."
    else:
        text += (
            f" It has {score_name(data)} {number(white['test_score'])} on the held-out rows, against "
            f"the black box's {number(black)}, and {matches}."
        )
    if white["mixed_fidelity"] is not None:
        text += (
            " On rows mixed from two real ones, which explainers ask about, it follows the black box's "
            f"output with R² {number(white['mixed_fidelity'])}."
        )
    if white["search_distance"] is not None:
        text += (
            f" A second search's explanations differ from its own by {white['search_distance']:.2f}, "
            "where 0 is equal and 1 is nothing in common."
        )
    return text if white["is_reference"] else f"{text} It is no reference: {white['why_not']}."
