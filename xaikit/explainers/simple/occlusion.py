"""Occlusion (Zeiler and Fergus, 2014), also known as feature ablation or leave-one-out."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xaikit.core.interface import Case, Explanation, Traits
from xaikit.explainers.shapley.values import base_values
from xaikit.imputers.marginal import game_of
from xaikit.imputers.walks import draws_of, in_pieces, on_every_row


@dataclass(frozen=True)
class Occlusion:
    """Each value is how far the output falls when only that feature is removed.

    On a table these are the values of Captum's `FeatureAblation`, averaged over the background rows as
    baselines. They add up to the output only where features do not interact.

        xaikit.explain(model, rows, explainer="occlusion", background=X_train[:100])
    """

    traits: ClassVar = Traits(None, shares_noise=False, cacheable=True, strict=True)

    def explain(self, case: Case) -> Explanation:
        game, count = game_of(case), len(case.features)
        coalitions = ~np.eye(count + 1, count, -1, dtype=bool)

        def of_rows(rows: np.ndarray) -> np.ndarray:
            outputs = on_every_row(game, rows, coalitions)
            return outputs[:, :1] - outputs[:, 1:]

        values = in_pieces(of_rows, game, case, len(coalitions) * draws_of(game), "occlusion")
        method = "each feature removed alone"
        return Explanation(values, base=base_values(game, case), method=method, deterministic=True)
