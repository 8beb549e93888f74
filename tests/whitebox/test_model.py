import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from whitebox.strategies import expressions

from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox
from xaikit.whitebox.parts import Formula, Scores

STORED = Path(__file__).parent / "stored"
EXTREME = pd.DataFrame(
    np.random.default_rng(0).choice([0, -1, 1e308, -1e308, np.nan, np.inf], (200, 3)), columns=[*"abc"]
)
PEOPLE = pd.DataFrame(
    {"age": [4, 40, np.nan, 70], "sex": ["male", "male", None, "female"], "fare": [0, 8, 30, 80]}
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rules", ["yes", "no", "no", "yes"]),
        ("scores", [0, 0, 1, 1]),
        ("formula", [9.5, 10, 2.8 / 1.5, 1.75]),
        ("curves", [3, 11.5, 7, 12]),
    ],
)
def test_a_model_saved_in_each_format_opens(name, expected):
    model = WhiteBox.load(STORED / f"{name}.json")
    assert model.predict(PEOPLE).tolist() == pytest.approx(expected)
    assert WhiteBox.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert WhiteBox.parse(str(model)).predict(PEOPLE).tolist() == pytest.approx(expected)


@given(expressions(logic=True))
def test_no_input_makes_a_prediction_nan_or_infinite(expression):
    assert np.isfinite(WhiteBox("y", Formula(expression)).predict(EXTREME)).all()
    chances = WhiteBox("y", Scores((expression, expression)), classes=(0, 1)).predict_proba(EXTREME)
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_only_the_inputs_it_reads_are_needed():
    model = WhiteBox.parse("m1 = a*b\nm2 = m1 + a\ny = 2*m2")
    assert model.inputs == ("a", "b")
    assert model.miv_values(pd.DataFrame({"a": [2], "b": [3]})).to_dict("list") == {"m1": [6], "m2": [8]}
    with pytest.raises(XaikitError, match="lacks a column"):
        model.predict(pd.DataFrame({"a": [2]}))


@pytest.mark.parametrize(
    "column", [[True, False], ["TRUE", "False"], [1.0, 0.0], pd.Categorical([True, False])]
)
def test_a_boolean_matches_however_it_is_stored(column):
    assert WhiteBox.parse('y = x == "true"').predict(pd.DataFrame({"x": column})).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "upgrade xaikit"),
        ({"format": "other"}, "not a saved white box"),
        ({"rules": []}, "damaged"),
        ({"mivs": [{"name": "m"}]}, "lacks 'formula'"),
        ({"mivs": [{"name": "m", "formula": "m + 1"}]}, "not defined before"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(change, message, tmp_path):
    (tmp_path / "whitebox.json").write_text(
        json.dumps(json.loads((STORED / "rules.json").read_text()) | change)
    )
    with pytest.raises(XaikitError, match=message):
        WhiteBox.load(tmp_path)


def test_an_error_in_the_text_names_its_line():
    with pytest.raises(XaikitError, match="line 2: expected 'then'"):
        WhiteBox.parse("m = a\nif m > 1 y = 2\nelse y = 1")
