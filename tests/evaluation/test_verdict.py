import pytest
from verdicts import CASES


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_right_on_a_planted_case(name):
    assert CASES[name](0)
