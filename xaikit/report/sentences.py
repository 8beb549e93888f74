"""The findings in plain words, shared by the terminal, the report and the Python result."""

from xaikit.data.sources import UNNAMED
from xaikit.report import drivers, verdict
from xaikit.report.glossary import STEPS, WHITE_BOX_KINDS
from xaikit.report.words import Data, counted, joined, number, row_count, row_noun

LARGE_STEP = 0.15


def findings(data: Data) -> list[str]:
    """Every finding, a paragraph each."""
    paragraphs = [drivers.summary(data), *advice(data), *doubts(data), agreement(data), white_box(data)]
    return [text for text in paragraphs if text]


def title(data: Data) -> str:
    dataset = data["dataset"]
    where = "" if dataset["name"] == UNNAMED else f" in {dataset['name']}"
    return f"How {data['black_box']['name']} predicts {dataset['target']}{where}"


def setup(data: Data) -> str:
    dataset, model, noun = data["dataset"], data["black_box"], row_noun(data)
    explained = f"Its predictions for {counted(row_count(data), noun)}"
    if (score := model["test_score"]) is None:
        return f"The model was not scored against labels. {explained} are explained."
    rows = counted(dataset["held_out_rows"], noun)
    rows += " that it had not seen" if model["trained_here"] else " (it may have been trained on them)"
    skill = (
        f"has R² {number(score)}, where 1 is perfect, on"
        if dataset["task"] == "regression"
        else f"is right on {score:.0%} of"
    )
    guess = model["commonest_share"]
    baseline = "" if guess is None else f"; always guessing the commonest class gets {guess:.0%}"
    return f"The model {skill} {rows}{baseline}. {explained} are explained."


def advice(data: Data) -> list[str]:
    """A heading, and then a line for each question."""
    if not (answers := verdict.answers(data)):
        return [verdict.head_to_head(data)]
    return [f"Which explanation to use, by question ({verdict.SCALE}):", *map(str, answers)]


def doubts(data: Data) -> list[str]:
    """What a reader should know before repeating the findings, the gravest first."""
    failures = [f"{name} failed, and the rest was kept: {why}" for name, why in data["failures"].items()]
    others = [drivers.shortcut(data), *drivers.correlation(data), drivers.disputes(data), disagreement(data)]
    return [*failures, *verdict.rejections(data), *filter(None, others)]


def disagreement(data: Data) -> str:
    """How often two explainers of the model part, and the main cause."""
    white = (data["white_box"] or {}).get("explainer")
    pairs = [record for record in _top_features(data) if white not in (record["a"], record["b"])]
    if ladder := data["ladder_detail"]:  # the cause is about the ladder's two ends
        pairs.sort(
            key=lambda record: -len({record["a"], record["b"]} & {ladder["start"], ladder["end"], "shap"})
        )
    sentences = [
        f"{pair['a']} and {pair['b']} name the same top {'region' if data['gallery'] else 'feature'} on "
        f"{pair['mean']:.0%} of the {row_noun(data)}s (by chance: {pair['chance']:.0%})."
        for pair in pairs[:1]
    ]
    if step := next((step for step in large_steps(data) if step != "model"), None):
        sentences.append(f"The main cause of disagreement: {STEPS[step].meaning}.")
    return " ".join(sentences)


def agreement(data: Data) -> str:
    """How each explainer agrees with itself, and with the white box."""
    box, tops = data["white_box"] or {}, _top_features(data)
    if len(data["explanations"]) < 2:
        return "Only one explainer gave an answer, so there is nothing to compare."
    again = {r[side]: r[f"{side}_again"] for r in tops for side in "ab" if r[f"{side}_again"] is not None}
    unsteady = [f"{name} on {share:.0%}" for name, share in again.items() if share < 1]
    against = [
        f"{r['a'] if r['b'] == box['explainer'] else r['b']} on {r['mean']:.0%}"
        for r in tops
        if box and box["is_reference"] and box["explainer"] in (r["a"], r["b"])
    ]
    sentences = {
        "Run twice, an explainer may name another top feature. It stays the same for": unsteady,
        "The white box's top feature is named by": against,
    }
    return " ".join(f"{start} {joined(parts)} of the rows." for start, parts in sentences.items() if parts)


def large_steps(data: Data) -> list[str]:
    """Largest first. The largest between LIME and SHAP counts even where the model step dwarfs it."""
    shares = data["ladder"]
    ordered = [step for step in sorted(shares, key=shares.get, reverse=True) if shares[step] > 0]
    first_between = next((step for step in ordered if step != "model"), None)
    return [step for step in ordered if shares[step] >= LARGE_STEP or step == first_between]


def score_name(data: Data) -> str:
    return "R²" if data["dataset"]["task"] == "regression" else "accuracy"


def enrichment(data: Data) -> list[tuple[str, Data, Data]]:
    """Each figure's title, with its value before and after the model was trained again."""
    before, after = data["enrichment"]["before"], data["enrichment"]["after"]
    # The agreement's own records allow for LIME's seed too, and a figure must have one interval.
    for name, metric in (("top_feature", "feature_agreement"), ("rank_correlation", "rank_correlation")):
        same = [r for r in data["agreement"] if r["metric"] == metric and r["mean"] == before[name]["mean"]]
        before = before | {name: next(iter(same), before[name])}
    titles = {
        "test_score": f"held-out {score_name(data)}",
        "top_feature": "lime – shap: same top feature",
        "rank_correlation": "lime – shap: rank correlation",
        "distance": "lime – shap: distance, 0 (equal) to 1",
    }
    return [(title, before[name], after[name]) for name, title in titles.items()]


def ceiling_name(data: Data) -> str:
    """Earlier results hold the less steady explainer's agreement with itself, which is no ceiling."""
    is_earlier = any(r["ceiling"] is not None and r["a_again"] is None for r in data["agreement"])
    return "rerun" if is_earlier else "ceiling"


def headline_k(data: Data) -> int:
    """The k to show first: 3, unless that would take in most of the features."""
    features = len(data["dataset"]["features"])
    return 1 if features < 4 else 2 if features < 6 else 3


def white_box(data: Data) -> str:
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
    elif white["without_exceptions"]:
        text += (
            f" {law_holds(white['without_exceptions'])} Counting those too, it has R² "
            f"{number(white['test_score'])}, against the black box's {number(black)}."
        )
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


def law_holds(usual: Data) -> str:
    return (
        f"The formula holds on {usual['share']:.1%} of the held-out rows, with R² {usual['score']:.4f}. "
        "The others are exceptions, and may be errors in the data."
    )


def _top_features(data: Data) -> list[Data]:
    return [r for r in data["agreement"] if r["metric"] == "feature_agreement" and r["k"] == 1]
