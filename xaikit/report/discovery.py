"""What `xaikit discover` found, in words and as a page."""

from xaikit.report import white_box
from xaikit.report.sentences import law_holds
from xaikit.report.templating import render_template
from xaikit.report.words import Data


def render_discovery(data: Data, command: str) -> str:
    context = {"box": data["white_box"], "white_box": white_box, "notes": discovery_notes(data)}
    return render_template("discover.html", data=data, command=command, **context)


def discovery_notes(data: Data) -> list[str]:
    """What a reader must know before trusting the model, a sentence each."""
    box, score, run = data["white_box"], data["score"], data["run"]
    notes = list(data["dataset"]["notes"])
    if run["stopped"]:
        cause = "reached its time limit" if run["stopped"] == "time" else "was interrupted"
        notes.append(f"The search {cause}; this is the best model so far.")
    if not box["inputs"]:
        notes.append(
            f"No formula predicts {box['target']} better than chance would, so the model is a constant."
        )
    if score:
        figures = [
            f"{score[end]:.1%}" if box["classes"] else f"{score[end]:.4f}" for end in ("value", "low", "high")
        ]
        whose = "" if score["same_model"] else ", for the same search run without them"
        overall = (
            f"{'Accuracy' if box['classes'] else 'R²'} {figures[0]} "
            f"(95% interval {figures[1]} to {figures[2]}) on {score['rows']:,} held-out rows{whose}."
        )
        if usual := score["without_exceptions"]:
            overall = f"{law_holds(usual)} Counting those too: {overall}"
        notes.append(overall)
    notes.append(
        f"Exceptions: {box['exception_count']:,} of {box['rows']:,} rows. Complexity: {box['complexity']}."
    )
    return notes
