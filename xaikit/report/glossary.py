"""What the report's terms and the steps of the ladder mean, in the words that users read."""

from typing import NamedTuple


class Step(NamedTuple):
    change: str
    meaning: str
    """A clause, without a capital or a full stop."""
    advice: str


STEPS = {
    "noise": Step(
        "lime as run → lime with unlimited samples",
        "lime's random sample is too small for this model",
        "Give it more samples, as in lime:samples=50000.",
    ),
    "units": Step(
        "lime's weight of a bin (the quartile that a value falls in) → a contribution, as shap prints",
        "lime prints the effect of being in a range of values, and shap the effect against the average row, "
        "so they rank features differently even when both are right",
        "Compare the converted values, not the printed ones.",
    ),
    "weighting": Step(
        "lime's kernel and linear fit → Shapley values of the same bins",
        "lime rates each feature nearly alone, while shap shares out what features do together",
        "Read features that act together as a group, and prefer shap for their total.",
    ),
    "bins": Step(
        "a kept feature is redrawn inside its bin → it keeps the row's own value",
        "lime explains the range that a value falls in, while shap explains the exact value",
        "Use shap to explain one row; read lime as describing a region.",
    ),
    "background": Step(
        "lime's independent columns → shap's background rows",
        "lime draws related columns apart, into rows unlike any in the data",
        "Treat correlated features as one, and distrust lime's split between them.",
    ),
    "model": Step(
        "shap of the black box → shap of the white box",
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
    "reliance": "only what the model uses counts. For audits and debugging.",
    "evidence": "related columns count too. For learning about the data.",
    "sensitivity": "only small steps from this row count. For what-if advice.",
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
