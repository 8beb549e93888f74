"""What each ladder step and each check means, in the words that users read."""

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
        "Do not read the black box's explanation as the rule behind the data.",
    ),
}


class Check(NamedTuple):
    title: str
    meaning: str


CHECKS = {
    "faithfulness": Check(
        "Faithfulness", "The mean of insertion and deletion. Higher is better; 0 is a random order."
    ),
    "insertion": Check(
        "Insertion", "How much faster than a random order its top features build the output up."
    ),
    "deletion": Check(
        "Deletion", "How much faster than a random order removing its top features tears it down."
    ),
    "direction": Check(
        "Direction", "The share of single-feature effects, by size, whose sign it has right. Chance is 0.5."
    ),
    "seed_stability": Check(
        "Stability over seeds", "1 if another seed gives the same values, 0 if unrelated ones."
    ),
    "nearby_stability": Check("Stability nearby", "The same, for rows moved by 5% of a standard deviation."),
    "unread": Check(
        "Weight on unread inputs",
        "Its weight on inputs that the white box never reads. The black box may really use them.",
    ),
    "pointing_game": Check(
        "Pointing game", "How often its highest point lies on the explained object. Beat the centre's score."
    ),
    "mass_inside": Check("Mass on the object", "The share of its positive values inside the object's mask."),
    "randomisation": Check(
        "Weight randomisation",
        "How far its answer changes when the network's weights are scrambled. Near 0, it ignores the model.",
    ),
    "control_error": Check(
        "Control: error",
        "Explaining the white box itself, its distance from the Shapley values. This favours SHAP by design.",
    ),
    "control_unread": Check(
        "Control: unread inputs", "Explaining the white box itself, its weight on inputs that cannot matter."
    ),
}
