"""LIME and SHAP on words."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any, ClassVar

import numpy as np

from xaikit import Case, Explainer, Explanation, Lime, Shap, Traits, XaikitError, game_of
from xaikit.explainers.lime import selecting_fit
from xaikit.explainers.ridge import weighted_ridge
from xaikit.explainers.shapley.estimators import enumerated, permuted
from xaikit.explainers.shapley.values import base_values

KERNEL_WIDTH = 25
GRADIENT_STEPS = 50
CALLS, TRANSFORMER_CALLS = 4096, 256
ALWAYS_EXACT = 10
"""SHAP tries every subset of up to this many words, unless `calls` is given."""


def for_text(explainer: Any) -> Explainer:
    """The explainer in the form that takes text. A plugin's may offer one as `for_text()`."""
    if hasattr(explainer, "for_text"):
        return explainer.for_text()
    if type(explainer) is Lime:
        if not explainer.discretize:
            raise XaikitError("lime's discretize is for tables, not text")
        width = explainer.kernel_width or KERNEL_WIDTH
        return TextLime(max(explainer.calls or explainer.samples, 2), width, explainer.num_features)
    if type(explainer) is Shap and explainer.imputer is None:
        return TextShap(explainer.permutations, explainer.calls)
    if type(explainer).__module__ == "xaikit.explainers.neural.integrated_gradients":
        from xaikit_text.gradients import TextIntegratedGradients

        return TextIntegratedGradients(explainer.steps or GRADIENT_STEPS)
    return explainer


@dataclass(frozen=True)
class TextLime:
    """Each value is the weight of "this word is kept" in a linear fit (Ribeiro, Singh and Guestrin, 2016).

    The distribution, kernel and fit are those of the lime library. Where it would draw the same subsets of
    words again and again, each is taken once with its expected weight, which is cheaper and has no noise.
    """

    samples: int
    kernel_width: float
    num_features: int | None

    traits: ClassVar = Traits(("text",), shares_noise=False, check_rows=20, strict=True)

    def explain(self, case: Case) -> Explanation:
        game, count = game_of(case), len(case.features)
        fit = weighted_ridge if self.num_features is None else selecting_fit(self.num_features, case.seed)
        values, base = np.empty((len(case.rows), count)), np.empty(len(case.rows))
        for row in range(len(values)):
            kept, repeats = _lime_samples(count, self.samples, np.random.default_rng([case.seed, count, row]))
            distances = 100 * (1 - np.sqrt(kept.mean(axis=1)))
            weights = repeats * np.exp(-0.5 * (distances / self.kernel_width) ** 2)
            outputs = game(np.array([row]), kept[None])[0]
            values[row] = fit(kept.T, outputs, weights)
            base[row] = np.average(outputs - kept @ values[row], weights=weights)
            case.progress("texts", (row + 1) / len(values))
        is_exact = comb(count, count // 2) * count <= self.samples - 1
        return Explanation(values, base=base, method=f"{self.samples:,} samples", deterministic=is_exact)


@dataclass(frozen=True)
class TextShap:
    """Each value is a word's fair share of the gap between the text's output and that without any word."""

    permutations: int | None
    calls: int | None

    traits: ClassVar = Traits(("text",), shares_noise=False, check_rows=20, strict=True, shapley=True)

    def explain(self, case: Case) -> Explanation:
        game, count, values = game_of(case), len(case.features), []
        calls = self.calls or (CALLS if case.model.source is None else TRANSFORMER_CALLS)
        is_exact = 2**count <= (self.calls or max(calls, 2**ALWAYS_EXACT))
        orders = self.permutations or max(calls // (2 * count), 1)
        for row in np.arange(len(case.rows))[:, None]:
            rng = np.random.default_rng([case.seed, count, row[0]])
            values.append(
                enumerated(game, row, count) if is_exact else permuted(game, row, count, orders, rng)
            )
            case.progress("texts", len(values) / len(case.rows))
        method = "exact, from every coalition" if is_exact else "sampled permutations"
        return Explanation(
            np.vstack(values), base=base_values(game, case), method=method, deterministic=is_exact
        )


def _lime_samples(words: int, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Which words each sample keeps, and how many of the library's samples it stands for.

    The first is the whole text. The others remove from one word to all, each number equally often.
    """
    quota = (samples - 1) / words
    if quota < 1:
        sizes = ((np.arange(samples - 1) + rng.random()) / quota).astype(int)
        kept = np.vstack(
            [np.ones(words, dtype=bool), rng.permuted(np.arange(words) < sizes[:, None], axis=1)]
        )
        return kept, np.ones(samples)
    groups = [np.ones((1, words), dtype=bool), *(_subsets(words, size, quota, rng) for size in range(words))]
    lengths = np.array([len(group) for group in groups])
    return np.vstack(groups), np.repeat([1, *(quota / lengths[1:])], lengths)


def _subsets(words: int, size: int, most: float, rng: np.random.Generator) -> np.ndarray:
    """Every subset of `size` words, or about `most` random ones if there are more."""
    if comb(words, size) > most:
        return rng.permuted(np.tile(np.arange(words) < size, (round(most), 1)), axis=1)
    chosen = np.array(list(combinations(range(words), size)), dtype=int)
    subsets = np.zeros((len(chosen), words), dtype=bool)
    subsets[np.arange(len(chosen))[:, None], chosen] = True
    return subsets
