import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import xaikit
from xaikit.cli import main

FORMAT_1 = Path(__file__).parents[1] / "pipeline" / "result-format-1.json"
FORMAT_2 = Path(__file__).with_name("result-format-2.json")


def holds(whole, part):
    if isinstance(part, dict):
        return all(key == "format_version" or holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("path", [FORMAT_1, FORMAT_2])
def test_a_stored_result_opens_whole_with_its_white_box(path, tmp_path):
    result = xaikit.load(path)
    assert holds(result.data, json.loads(path.read_text()))
    assert str(result.explanations["ge"].white_box) == result.data["white_box"]["text"]
    assert "Stability over seeds" in result.save(tmp_path).read_text(encoding="utf-8")
    assert xaikit.load(tmp_path) == result


def test_records_cannot_be_changed():
    record = xaikit.load(FORMAT_2).record
    with pytest.raises(AttributeError):
        record.run.command = "something else"
    with pytest.raises(ValueError, match="read-only"):
        record.explanations["shap"].values[0] = 0


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=False), st.sampled_from([None, "text", -1, [], {}, [[1]], "gone"]))
def test_damage_anywhere_gives_a_report_or_one_line(tmp_path, capsys, random, junk):
    data = part = copy.deepcopy(json.loads(FORMAT_2.read_text()))
    while True:
        key = random.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], dict | list) and part[key]) or random.random() < 0.3:
            break
        part = part[key]
    part.pop(key) if junk == "gone" else part.__setitem__(key, junk)
    (tmp_path / "result.json").write_text(json.dumps(data))
    status = main(["report", str(tmp_path), "--force"])
    assert (status, len(capsys.readouterr().err.splitlines())) in [(0, 0), (2, 1)]


def test_a_table_of_another_shape_is_named_as_damage(tmp_path):
    data = json.loads(FORMAT_2.read_text())
    data["explanations"]["shap"]["values"].pop()
    (tmp_path / "result.json").write_text(json.dumps(data))
    with pytest.raises(xaikit.XaikitError, match="damaged"):
        xaikit.load(tmp_path)


def test_an_explanation_gives_a_long_table_a_plot_and_a_short_description():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), range(100, 130), ["$a$", "b"])
    explanation = xaikit.explain(lambda rows: 2 * rows["$a$"], X[:3], background=X)
    wide = explanation.to_frame().pivot(index="row", columns="feature", values="value")
    pd.testing.assert_frame_equal(
        wide,
        pd.DataFrame(explanation.values, X.index[:3], X.columns),
        check_names=False,
        check_index_type=False,
    )
    assert [bar.get_width() for bar in explanation.plot(101).axes[0].patches] == pytest.approx(
        explanation.values[1]
    )
    assert len(explanation.plot().axes[0].collections[0].get_offsets()) == 6
    assert repr(explanation).startswith(
        "Explanation of 3 rows by 2 features: contributions to the prediction"
    )
