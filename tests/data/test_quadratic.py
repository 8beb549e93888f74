import numpy as np

from xaikit.data.tables.quadratic import roots_with_d


def test_equations_are_distinct_balanced_and_labelled_with_their_number_of_real_roots():
    table = roots_with_d()
    assert not table.X.duplicated().any()
    assert np.bincount(table.y).tolist() == [300, 300, 300]
    for (a, b, c, _), count in zip(table.X.to_numpy(), table.y, strict=True):
        first, second = np.roots([a, b, c])
        assert count == (1 if abs(first - second) < 1e-5 else 0 if first.imag else 2)
