"""What each step of the ladder means, in the words that users read."""

from typing import NamedTuple


class Step(NamedTuple):
    change: str
    meaning: str
    advice: str


STEPS = {
    "noise": Step(
        "LIME as run → LIME with unlimited samples",
        "LIME's random sample is too small for this model.",
        "Give it more samples, as in lime:samples=50000.",
    ),
    "units": Step(
        "weight of staying in the row's bin → contribution",
        "LIME prints the weight of a bin and SHAP a contribution, so their numbers differ where they agree.",
        "Compare the converted values, not the printed ones.",
    ),
    "weighting": Step(
        "LIME's kernel and linear fit → Shapley values of the same bins",
        "LIME rates each feature nearly alone, while SHAP shares out what they do together.",
        "Read features that act together as a group, and prefer SHAP for their total.",
    ),
    "bins": Step(
        "a kept feature is redrawn inside its bin → it keeps the row's own value",
        "LIME explains the row's quartiles, not the row, and the model changes inside them.",
        "Use SHAP to explain one row; read LIME as describing a region.",
    ),
    "background": Step(
        "LIME's independent columns → SHAP's background rows",
        "The columns depend on each other, and LIME draws them apart, into rows unlike any in the data.",
        "Treat correlated features as one, and distrust LIME's split between them.",
    ),
    "model": Step(
        "SHAP of the black box → SHAP of the white box",
        "The black box works differently from the white box, which is no fault of an explainer.",
        "Against a law, this is the black box's error; against a copy, it is what the copy leaves out.",
    ),
}

WHITE_BOX_KINDS = {
    "law": "The white box is a law found in the data, so it shows where the black box goes wrong.",
    "fit": "The white box is a model of the data, learned from its labels.",
    "copy": "The white box is a readable copy of the black box, learned from its answers and not the labels.",
}
