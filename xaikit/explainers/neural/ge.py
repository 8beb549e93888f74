"""Model-driven explanation on images: rules that tell a class from TENet's words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.data.tables.table import Table
from xaikit.explainers.neural.shap import shares_of
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.surrogate import Surrogate
from xaikit.whitebox import WhiteBox, discover

CANDIDATE_WORDS = 8
EFFORT = 0.25
ABSENT, PRESENT = "no", "yes"


@dataclass(frozen=True, repr=False)
class Rules(Explanation):
    by_class: Mapping[int, WhiteBox] = field(default_factory=dict)
    """The white box of each explained output; `white_box` is the one explained most often."""


@dataclass(frozen=True)
class ImageEvolution:
    """Each value is a region's Shapley value for the white box, which sees the image only through words."""

    grammar: str | Path | None = None
    time: float | None = None
    calls: int | None = None
    training: Table | None = None
    """A column for each word's probability, and as `y` a flag for each class. See `learning_from`.

    It is no part of the case, so that the other explainers' work is the same with `ge` and without.
    """

    @property
    def traits(self) -> Traits:
        return Traits(
            ("image",),
            shares_noise=False,
            model_agnostic=False,
            check_rows=2,
            cacheable=self.time is None,
            strict=True,
        )

    def learning_from(self, words: Table) -> "ImageEvolution":
        return replace(self, training=words)

    def explain(self, case: Case) -> Explanation:
        model = case.model
        if not (isinstance(model, ImageModel) and model.words and self.training is not None):
            raise XaikitError(
                "on images, ge needs a TENet, whose words its rules read, and background images"
            )
        explained = pd.Series(case.outputs).value_counts().index.tolist()
        boxes = {}
        for done, output in enumerate(explained):
            case.progress(f"rules for {model.classes[output]}", done / len(explained))
            boxes[output] = case.remember(
                self._evolve, output, model.classes[output], case.seed, jobs=case.jobs
            )

        def function_for(row: int) -> Callable[[np.ndarray], np.ndarray]:
            box = boxes[case.outputs[row]]
            words = list(box.inputs) or [model.words[0]]
            columns = [1 + model.words.index(word) for word in words]
            chances = Surrogate.of(case, row, self.calls).of_columns(columns)
            return lambda shown: chance_present(box, pd.DataFrame(chances(shown), columns=words))

        values, base = shares_of(case, map(function_for, range(len(case.rows))))
        return Rules(
            values,
            base=base,
            method="Shapley values of the white box, on the model calls that lime and shap share",
            words=[str(boxes[output]).splitlines() for output in case.outputs],
            white_box=boxes[explained[0]],
            by_class=boxes,
            scale="probability",
        )

    def _evolve(self, output: int, name: str, seed: int, *, jobs: int | None) -> WhiteBox:
        training = self.training
        assert training is not None
        present = training.y[:, output] > 0
        target = f"has_{name.replace(' ', '_')}"
        chances = training.X.to_numpy()
        covariance = (present - present.mean()) @ chances
        # Only words that speak for the class: on a blank image every word is absent.
        telling = np.argsort(-covariance / (chances.std(axis=0) + 1e-3), kind="stable")[:CANDIDATE_WORDS]
        search = discover(
            training.X.iloc[:, telling].astype(float),
            np.where(present, PRESENT, ABSENT),
            task="classification",
            target=target,
            seed=seed,
            grammar=self.grammar,
            time_limit=self.time,
            jobs=jobs,
            effort=EFFORT,
        )
        if search.stopped == "interrupt":
            raise KeyboardInterrupt
        return search.model


def chance_present(box: WhiteBox, words: pd.DataFrame) -> np.ndarray:
    return box.predict_proba(words) @ [label == PRESENT for label in box.classes]
