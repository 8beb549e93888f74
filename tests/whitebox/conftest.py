import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def uniform():
    """A table of the named columns, drawn between two bounds."""

    def table(names, rows=300, low=1.0, high=5.0, seed=0):
        values = np.random.default_rng(seed).uniform(low, high, (rows, len(names)))
        return pd.DataFrame(values, columns=list(names))

    return table


@pytest.fixture
def quadratics():
    """Integer coefficients, with as many rows for each count of real roots."""

    def table(rows=99, low=-20, high=20, seed=0):
        drawn = np.random.default_rng(seed).integers(low, high + 1, (300_000, 3))
        drawn = drawn[drawn[:, 0] != 0]
        roots = np.sign(drawn[:, 1] ** 2 - 4 * drawn[:, 0] * drawn[:, 2]) + 1
        kept = np.concatenate([np.flatnonzero(roots == count)[: rows // 3] for count in range(3)])
        return pd.DataFrame(drawn[kept], columns=list("abc")), roots[kept]

    return table
