"""Damaged and oversized models give one clear error, or an answer."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox, discover, to_latex, to_python, to_sympy

ROWS = pd.DataFrame({"age": [4, np.nan], "sex": ["male", None], "fare": [0, 8]})
JUNK = [None, True, -1, 10**400, float("nan"), "", "(", "age", "\ud800", [], [[]], [None], {}, {"a": 1}]


def damaged(value):
    """Copies of a JSON value, each with one part replaced or left out."""
    yield from JUNK
    if isinstance(value, dict):
        for key in value:
            yield {name: part for name, part in value.items() if name != key}
            yield from (value | {key: part} for part in damaged(value[key]))
    elif isinstance(value, list):
        for index in range(len(value)):
            yield value[:index] + value[index + 1 :]
            yield from ([*value[:index], part, *value[index + 1 :]] for part in damaged(value[index]))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("stored").glob("*.json")), ids=lambda p: p.stem
)
def test_a_damaged_file_raises_nothing_but_our_error(path):
    refused = 0
    for stored in damaged(json.loads(path.read_text())):
        try:
            model = WhiteBox.from_dict(stored)
        except XaikitError as error:
            refused += "\n" not in str(error)
            continue
        (str(model) + to_latex(model) + to_python(model)).encode()
        with contextlib.suppress(XaikitError):
            assert len(model.predict(ROWS)) == len(ROWS)
            xaikit.trace(model, ROWS.iloc[0][list(model.inputs)])
    assert refused > 100


def chain(step):
    return [f"m{index} = {step.format(m=f'm{index - 1}' if index else 'a')}" for index in range(3000)]


def test_a_long_chain_of_mivs_predicts_but_is_not_written_out():
    model = WhiteBox.parse("\n".join(chain("{m} + 1")))
    assert model.predict(pd.DataFrame({"a": [1]})) == [3001]
    for long in (model, WhiteBox.parse("\n".join(chain("{m} + {m}")[:60]))):
        with pytest.raises(XaikitError, match="without its MIVs"):
            to_sympy(long)


def test_a_long_chain_in_a_knowledge_file_is_refused(uniform, tmp_path):
    lines = (line.replace("= ", '= "') + '"' for line in chain("{m} + 1"))
    (tmp_path / "known.toml").write_text("[mivs]\n" + "\n".join(lines))
    X = uniform("a")
    with pytest.raises(XaikitError, match="chain of more than 100"):
        discover(X, X.a + 3000, task="regression", knowledge=tmp_path / "known.toml")
