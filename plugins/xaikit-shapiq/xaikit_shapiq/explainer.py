"""KernelSHAP-IQ (Fumagalli et al., 2024), run by the shapiq library."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from shapiq import KernelSHAPIQ

from xaikit import Case, Explanation, Traits, XaikitError


@dataclass(frozen=True)
class Shapiq:
    """Each value is a feature's own effect plus half of each interaction that it is in: its Shapley value.

    `words` names each row's strongest interaction.
    """

    budget: int = 512
    """The number of coalitions for each row. From 2 ** features on, the values are exact."""

    traits: ClassVar = Traits(check_rows=10)

    def explain(self, case: Case) -> Explanation:
        features = len(case.features)
        exact = self.budget >= 2**features
        if features < 2:
            raise XaikitError("interactions need at least two features")
        if not exact and self.budget < features * (features + 1):
            raise XaikitError(f"{features} features need at least shapiq:budget={features * (features + 1)}")
        values, words = np.empty(case.rows.shape), []
        for i in range(len(case.rows)):
            own, pairs = self._effects(case, i)
            values[i] = own + pairs.sum(axis=1) / 2
            a, b = np.unravel_index(np.abs(pairs).argmax(), pairs.shape)
            words.append([f"{case.features[a]} × {case.features[b]}: {pairs[a, b]:+.3g}"] if a != b else [])
            case.progress("coalitions", (i + 1) / len(values))
        base = case.model(case.background).mean(axis=0)[case.outputs]
        method = "exact, from every coalition" if exact else f"{self.budget:,} sampled coalitions"
        return Explanation(values, base=base, method=method, deterministic=exact, words=words)

    def _effects(self, case: Case, i: int) -> tuple[np.ndarray, np.ndarray]:
        """Row i's effect of each feature alone, and of each pair as a symmetric matrix."""
        features = len(case.features)

        def game(coalitions: np.ndarray) -> np.ndarray:
            mixed = np.where(coalitions[:, None], case.rows[i], case.background)
            outputs = case.model(mixed.reshape(-1, features))[:, case.outputs[i]]
            return outputs.reshape(len(coalitions), -1).mean(axis=1)

        estimator = KernelSHAPIQ(
            features, max_order=2, index="k-SII", pairing_trick=True, random_state=case.seed
        )
        found = estimator.approximate(min(self.budget, 2**features), game)
        return found.get_n_order_values(1), found.get_n_order_values(2)
