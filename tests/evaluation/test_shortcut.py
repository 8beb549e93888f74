from types import SimpleNamespace

import numpy as np
import pytest

from xaikit.evaluation.verdict import _shortcut


@pytest.mark.parametrize(("noise", "named"), [(0.05, None), (5, ["b"])], ids=["near-equal", "unrelated"])
def test_reading_a_near_equal_column_is_no_shortcut(noise, named):
    a, other = np.random.default_rng(0).normal(size=(2, 100))
    rows = np.c_[a, a + noise * other]
    run = SimpleNamespace(
        explanation=SimpleNamespace(values=rows * [0, 1]),
        case=SimpleNamespace(rows=rows, features=["a", "b"]),
    )
    shortcut = _shortcut(lambda: run, SimpleNamespace(better_values=rows * [1, 0]))
    assert (shortcut and shortcut.features) == named
