"""What the report's terms and the steps of the ladder mean, in the words that users read."""

from typing import NamedTuple


class Step(NamedTuple):
    change: str
    meaning: str
    """It completes "The cause is that"."""
    advice: str


STEPS = {
    "noise": Step(
        "LIME as run → LIME with unlimited samples",
        "LIME's random sample is too small for this model",
        "Give it more samples, as in lime:samples=50000.",
    ),
    "units": Step(
        "LIME's weight of a bin (the quartile that a value falls in) → a contribution, as SHAP prints",
        "LIME and SHAP print different units, so their numbers differ even where they agree",
        "Compare the converted values, not the printed ones.",
    ),
    "weighting": Step(
        "LIME's kernel and linear fit → Shapley values of the same bins",
        "LIME rates each feature nearly alone, while SHAP shares out what features do together",
        "Read features that act together as a group, and prefer SHAP for their total.",
    ),
    "bins": Step(
        "a kept feature is redrawn inside its bin → it keeps the row's own value",
        "LIME explains the range that a value falls in, while SHAP explains the exact value",
        "Use SHAP to explain one row; read LIME as describing a region.",
    ),
    "background": Step(
        "LIME's independent columns → SHAP's background rows",
        "LIME draws related columns apart, into rows unlike any in the data",
        "Treat correlated features as one, and distrust LIME's split between them.",
    ),
    "model": Step(
        "SHAP of the black box → SHAP of the white box",
        "the model works differently from the white box, which is no fault of an explainer",
        "Against a law, this is the black box's error; against a copy, it is what the copy leaves out.",
    ),
}

WHITE_BOX_KINDS = {
    "law": "The white box is a law found in the data, so it shows where the black box goes wrong.",
    "fit": "The white box is a model of the data, learned from its labels.",
    "copy": "The white box is a readable copy of the black box, learned from its answers and not the labels.",
}

WHITE_BOX = "A white box is a formula or a set of rules that a person can read; the model is the black box."

PURPOSES = {
    "reliance": "to audit or debug the model",
    "evidence": "to understand the case itself",
    "sensitivity": "for what-if advice",
}

ROW_NUMBERS = (
    "Rows are counted from 1 below the file's header, so row 7 is row 6 in pandas and row 8 in a spreadsheet."
)

TERMS = {
    "Explainer": "A method, such as LIME or SHAP, that says how much each feature mattered to a prediction.",
    "Contribution": "How far one feature moved the output of one row, in the output's own unit.",
    "Base value": "The output before any feature is known: the model's mean over the background rows.",
    "Background rows": "The rows whose values take a feature's place when an explainer removes it.",
    "Seed": "The start of the random numbers. An answer that changes with the seed is partly noise.",
    "White box": f"{WHITE_BOX} The explainer ge (grammatical evolution) searches for one, and explains that.",
    "Interval": "The small range under a figure. It holds the mean over all rows and seeds 95 times in 100.",
}
