import generated_models
import pytest


@pytest.mark.parametrize("seed", [*range(24), 150])
def test_a_generated_model_equals_itself_on_untouched_rows_and_brute_force(seed):
    assert generated_models.refusal(generated_models.draw(seed)) is None


def test_the_check_fails_a_model_that_is_slightly_off():
    drawn = generated_models.draw(0)
    drawn.model = lambda rows: drawn.outputs(rows) * 0.999
    with pytest.raises(AssertionError):
        generated_models.refusal(drawn)
