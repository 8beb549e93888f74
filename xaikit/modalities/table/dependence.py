"""Which columns say much the same, and how unreal that makes the rows that explainers ask about."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from xaikit.core import records
from xaikit.core.interface import Case
from xaikit.imputers.conditional import ConditionalGame
from xaikit.imputers.copula import Copula
from xaikit.models.groups import feature_of_columns, ungrouped

STRONG = 0.8
MIXED_ROWS, MIXES = 50, 20
USUAL_SHARE = 0.99


def between_features(copula: Copula, case: Case) -> np.ndarray:
    """(features, features): the strongest dependence between a column of one and a column of the other."""
    feature_of, features = feature_of_columns(case), len(case.features)
    strongest = np.zeros((features, features))
    np.maximum.at(strongest, (feature_of[:, None], feature_of), copula.dependence)
    return strongest * (1 - np.eye(features))


def dependence_record(copula: Copula, case: Case, real: np.ndarray) -> records.Dependence:
    """`real` holds rows that the copula was not fitted on."""
    strengths = between_features(copula, case)
    count, labels = connected_components(strengths >= STRONG)
    groups = [members for label in range(count) if len(members := np.flatnonzero(labels == label)) > 1]
    groups.sort(key=lambda members: -strengths[members].max())
    columns, feature_of, rng = ungrouped(case), feature_of_columns(case), np.random.default_rng(case.seed)
    game, marginal, conditional = ConditionalGame(columns, feature_of, copula), [], []
    for row in range(min(len(case.rows), MIXED_ROWS)):
        kept, donors = rng.random((MIXES, len(case.features))) < 0.5, rng.integers(game.draws, size=MIXES)
        marginal.append(np.where(kept[:, feature_of], columns.rows[row], columns.background[donors]))
        conditional.append(game.filled(row, kept, donors[:, None])[:, 0])
    edge = np.quantile(copula.remoteness(real), USUAL_SHARE) * (1 + 1e-9)
    mixed = {"marginal": np.vstack(marginal), "conditional": np.vstack(conditional)}
    return records.Dependence(
        [[case.features[j] for j in members] for members in groups],
        [float(strengths[members].max()) for members in groups],
        {name: float((copula.remoteness(rows) > edge).mean()) for name, rows in mixed.items()},
    )
