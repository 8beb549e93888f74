import pytest

import xaikit
from xaikit.core.errors import XaikitError

HEAD = 'inputs = ["a"]\n[components]\n'
KINDS = '[inputs]\nk = ["red", "green"]\n[components]\n'


def test_components_may_stand_in_any_order_and_a_file_may_have_a_byte_order_mark(tmp_path):
    path = tmp_path / "model.TOML"
    path.write_text(HEAD + 'last = "z = y + 1"\r\nfirst = "y = 2*a"', encoding="utf-8-sig")
    assert [(step.name, step.value) for step in xaikit.trace(path, {"a": 4}).steps] == [("y", 8), ("z", 9)]


def test_the_example_adder_has_reiters_diagnoses(examples):
    observed = {"a": 1, "b": 0, "carry_in": "true", "sum": 1, "carry_out": 0}
    found = xaikit.diagnose(examples / "full-adder.toml", observed)
    assert found.diagnoses == (("xor1",), ("xor2", "and2"), ("xor2", "or1"))


def test_the_example_heater_uses_its_own_tolerances(examples):
    observed = {"volts": 230, "cable": 0.5, "element": 26, "amps": 8.7}
    assert xaikit.diagnose(examples / "heater.toml", observed | {"watts": 2000}).status == "consistent"
    assert xaikit.diagnose(examples / "heater.toml", observed | {"watts": 1500}).diagnoses == (("heater",),)


def test_the_example_policy_names_its_rules(examples):
    row = {"income": 3000, "debt": 0, "amount": 2400, "months": 24, "job": "None"}
    assert xaikit.trace(examples / "loan.toml", row).outputs == {"decision": "refuse"}
    found = xaikit.diagnose(examples / "loan.toml", row | {"decision": "approve"})
    assert found.diagnoses == (("overstretched",),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + 'p = "x = y + a"\nq = "y = x"', "circle: (x → y → x|y → x → y)"),
        (HEAD + 'p = "x = x + a"', "circle: x → x"),
        (HEAD + 'p = "x = aa + 1"', "component 'p': unknown variable 'aa'; did you mean 'a'"),
        (HEAD + 'p = "x = a"\nq = "x = 2"', "component 'q': 'x' is already set by 'p'"),
        (HEAD + 'p = "a = 1"', "component 'p': 'a' is already an input"),
        (HEAD + 'p = "a + 1"', "component 'p': name its output first"),
        (HEAD + 'p = "x = a +"', "component 'p': expected a number"),
        (HEAD + 'p = "x = open(a)"', "component 'p': unknown function 'open'"),
        (HEAD + "p = 3", r"\[components\] p: expected text"),
        (HEAD + "p = x", "line 3"),
        (HEAD, "needs 1 to 5000 lines"),
        ('[components]\np = "x = 1"', "name the inputs"),
        ("format_version = 2\n" + HEAD, "format version 2"),
        ("component = 1", "did you mean 'components'"),
        ("[inputs]\na = { min = 2, max = 1 }", "input 'a': min is above max"),
        ('[inputs]\na = "numbr"', "input 'a': unknown kind 'numbr'"),
        (KINDS + "p = 'x = k == \"gren\"'", "component 'p': k: unknown category 'gren'"),
        (KINDS + "p = 'x = k + 1'", "component 'p': k is a category"),
        (HEAD + 'p = "x = a"\n[tolerance]\nx = -1', "tolerance of x cannot be negative"),
        (HEAD + '[rules]\nr = "if b > 1 then y = 1"\ns = "else y = 0"', "rule 'r': unknown variable 'b'"),
        (HEAD + '[rules]\nr = "if a > 1 then z = 1"\ns = "else y = 0"', "rule 'r': it sets 'z'"),
        (HEAD + '[rules]\nr = "if a > 1 then y = 1"', "must end with one 'else'"),
    ],
)
def test_a_mistake_in_a_model_is_named_with_its_place(tmp_path, text, message):
    path = tmp_path / "model.toml"
    path.write_text(text)
    with pytest.raises(XaikitError, match=rf"model\.toml: .*{message}"):
        xaikit.trace(path, {"a": 1})


def test_an_unknown_model_gets_the_nearest_name():
    with pytest.raises(XaikitError, match="did you mean 'circuit'"):
        xaikit.trace("circut", {})
