import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from xaikit.core.files import as_csv


@given(st.lists(st.floats(), min_size=1))
def test_numbers_read_back_from_a_csv_exactly(numbers):
    frame = pd.DataFrame({"a, b": numbers})
    found = pd.read_csv(io.StringIO(as_csv(frame)), float_precision="round_trip")
    pd.testing.assert_frame_equal(found, frame, check_exact=True)
