import pytest

import xaikit
from xaikit.testing import check_plugin


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("classics")


@pytest.mark.parametrize(
    ("name", "rows", "task"),
    [
        ("wine", 178, "classification"),
        ("breast-cancer", 569, "classification"),
        ("diabetes", 442, "regression"),
    ],
)
def test_each_table_can_be_compared_on_by_name(name, rows, task):
    dataset = xaikit.compare(dataset=name, model="linear", explainers="shap", rows=5).data["dataset"]
    assert (dataset["rows"], dataset["task"]) == (rows, task)
