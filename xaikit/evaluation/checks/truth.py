"""Agreement with the true answer to each question, where the data comes from a known law.

The truth is the law's. So a model that has not learnt the law lowers every explainer's score.
"""

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run
from xaikit.data.synthetic import Law
from xaikit.evaluation.questions.sensitivity import Sensitivity
from xaikit.explainers.shapley.estimators import enumerated


class TrueReliance(Check):
    title = "Truth: reliance"
    bounds = (-1.0, 1.0)
    inputs = ("table",)
    question = "reliance"
    scores_white_box = True

    def score(self, run: Run) -> np.ndarray | None:
        law = None if run.case.training is None else run.case.training.law
        if law is None or run.subject is None or law.names != run.case.features or run.case.model.classes:
            return None
        truth = self.truth(run, law)[: len(run.case.rows)]
        if run.explanation.unit != "importance":
            return _cosine(self.claim(run, run.subject), truth)
        sizes = np.abs(run.explanation.values), np.abs(truth)
        return _cosine(*(size - size.mean(axis=1, keepdims=True) for size in sizes))

    def claim(self, run: Run, subject: ModelAndData) -> np.ndarray:
        return subject.as_contributions(run.explanation)

    def truth(self, run: Run, law: Law) -> np.ndarray:
        return law.shapley_values(run.case.rows, run.case.background)


class TrueEvidence(TrueReliance):
    title = "Truth: evidence"
    question = "evidence"

    def truth(self, run: Run, law: Law) -> np.ndarray:
        return run.shared(conditional_values, law)


class TrueSensitivity(TrueReliance):
    title = "Truth: sensitivity"
    question = "sensitivity"

    def claim(self, run: Run, subject: ModelAndData) -> np.ndarray:
        fit = Sensitivity().fit(run)
        assert fit is not None
        return fit.read(run.explanation)

    def truth(self, run: Run, law: Law) -> np.ndarray:
        """Per standard deviation of the background, as the claim is."""
        spread = run.case.background.std(axis=0)
        return law.slopes(run.case.rows) * np.where(spread > 0, spread, 1)


def conditional_values(case: Case, law: Law) -> np.ndarray:
    def game(rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        return law.expected(case.rows[rows], coalitions)

    return np.vstack([enumerated(game, row, len(law.names)) for row in np.arange(len(case.rows))[:, None]])


def _cosine(claim: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """0 for a claim of all zeros."""
    lengths = np.linalg.norm(claim, axis=1) * np.linalg.norm(truth, axis=1)
    return ((claim * truth).sum(axis=1) / np.where(lengths > 0, lengths, 1)).clip(-1, 1)
