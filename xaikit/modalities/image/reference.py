"""How far the evolved rules, and the black box, are right about the explained classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaikit.core import records
from xaikit.core.errors import listed
from xaikit.core.interface import Case
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.data.tables.table import Table
from xaikit.evaluation.verdict import why_no_reference
from xaikit.explainers.neural.ge import chance_present
from xaikit.metrics import performance
from xaikit.metrics.intervals import Estimate, Scores

LEAST_COVER = 0.75
"""The rules are a reference if those that hold up serve this share of the explained images."""


@dataclass(frozen=True)
class HeldOut:
    words: Table
    predicted: np.ndarray
    """(images, classes): whether the black box finds the class more likely than not."""

    def accuracy(self, case: Case) -> Estimate:
        explained = np.unique(case.outputs)
        return _alike(self.words.y[:, explained], self.predicted[:, explained])


def find_reference(case: Case, runs: Mapping[str, Run], held_out: HeldOut) -> Reference | None:
    """Scores are accuracies of "is it there?", over held-out images and explained classes."""
    for name, run in runs.items():
        if not (boxes := getattr(run.explanation, "by_class", None)):
            continue
        white = np.column_stack([chance_present(box, held_out.words.X) > 0.5 for box in boxes.values()])
        truth, black = held_out.words.y[:, list(boxes)], held_out.predicted[:, list(boxes)]
        classes = {
            case.model.classes[output]: {
                "text": str(box),
                "images": int((case.outputs == output).sum()),
                **_judged(truth[:, j], black[:, j], white[:, j]),
                "model": box.to_dict(),
            }
            for j, (output, box) in enumerate(boxes.items())
        }
        weak = [label for label, one in classes.items() if one["why_not"]]
        holds = 1 - sum(classes[label]["images"] for label in weak) / len(case.outputs) >= LEAST_COVER
        record = records.WhiteBox(
            explainer=name,
            text="\n\n".join(map(str, boxes.values())),
            complexity=sum(box.complexity for box in boxes.values()),
            inputs=list(dict.fromkeys(word for box in boxes.values() for word in box.inputs)),
            **_alike(truth, white).named("test_score"),
            **_alike(black, white).named("fidelity"),
            is_reference=holds,
            why_not=None if holds else f"for {listed(weak)}, it is close to a guess or unlike the black box",
            model=next(iter(classes.values()))["model"],
            classes=classes,
        )
        return Reference(record, run.explanation.values, unread=np.zeros(len(case.features), dtype=bool))
    return None


def _alike(a: np.ndarray, b: np.ndarray) -> Estimate:
    return Scores((a == b).mean(axis=1)).estimate((0, 1))


def _judged(truth: np.ndarray, black: np.ndarray, white: np.ndarray) -> dict[str, Any]:
    skill, fidelity = (performance.skill(flags, white, "classification") for flags in (truth, black))
    return {
        "kappa": skill.mean,
        "fidelity_kappa": fidelity.mean,
        "why_not": why_no_reference(skill, fidelity),
    }
