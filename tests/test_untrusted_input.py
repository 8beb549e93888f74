"""Users' text stays text wherever it is written, and input past a limit is refused."""

import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from xaikit.cli import main
from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox
from xaikit.whitebox.export.code import to_python
from xaikit.whitebox.grammar.bnf import load_grammar
from xaikit.whitebox.grammar.knowledge import load_knowledge

TAG = "</script><img src=x>"
TEXTS = [TAG, "=1+1", 'a"b', "+A1", "it's \\ `b` {0}"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.attributes = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A table whose columns, categories and classes all have such names, and both commands' output."""
    folder, rng = tmp_path_factory.mktemp("text"), np.random.default_rng(0)
    codes = rng.integers(0, len(TEXTS), 300)
    table = pd.DataFrame({name: rng.normal(size=300) for name in TEXTS[2:]})
    table[TAG] = np.take(TEXTS, codes)
    table["=1+1"] = np.take(TEXTS, np.where(table['a"b'] > 0, codes % 2, 3))
    table.loc[:2, "=1+1"] = ["=1+1", "+A1", TAG]
    table.to_csv(folder / "table.csv", index=False)
    data = ["--dataset", str(folder / "table.csv"), "--target", "=1+1", "--drop", "+A1"]
    assert main(["compare", *data, "--model", "tree", "--rows", "5", "--out", str(folder / "compare")]) == 0
    assert main(["discover", *data, "--out", str(folder / "discover")]) == 0
    return folder


@pytest.mark.parametrize("command", ["compare", "discover"])
def test_names_and_labels_never_become_markup(folder, command):
    page = (folder / command / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert ("src", "x") not in Tags(page).attributes


def test_no_csv_cell_or_header_starts_a_formula(folder):
    main(["predict", str(folder / "discover"), str(folder / "table.csv"), "--out", str(folder / "out.csv")])
    for file in ("out.csv", "discover/exceptions.csv"):
        cells = {cell for row in csv.reader((folder / file).read_text().splitlines()) for cell in row}
        assert cells & {"'=1+1", "'+A1"}
        assert not cells & {"=1+1", "+A1"}


def test_exported_code_predicts_as_the_model_does(folder):
    model, table = WhiteBox.load(folder / "discover"), pd.read_csv(folder / "table.csv")
    assert {TAG, 'a"b'} <= set(model.inputs)
    exec(to_python(model), module := {})  # noqa: S102
    assert module["predict"](table).tolist() == model.predict(table).tolist()


def test_discover_leaves_out_a_dropped_column(folder):
    command = ["discover", "--dataset", str(folder / "table.csv"), "--target", "=1+1", "--effort", "0.1"]
    assert main([*command, "--drop", '"a""b"', "--out", str(folder / "dropped")]) == 0
    assert 'a"b' not in WhiteBox.load(folder / "dropped").inputs


@pytest.mark.parametrize(
    ("load", "text", "message"),
    [
        (load_grammar, "<e> ::= " + "<var> | " * 20_000, "the limit is 100,000"),
        (load_grammar, "".join(f"<r{i}> ::= <r{i + 1}> + 1\n" for i in range(201)), "the limit is 200"),
        (
            load_grammar,
            "".join(f"<r{i}> ::= <r{i + 1}>+<r{i + 1}>\n" for i in range(40)) + "<r40> ::= 1",
            "deep",
        ),
        (load_grammar, "<e> ::= " + "(" * 5000 + "<var>" + ")" * 5000, "more than 150 deep"),
        (load_grammar, "<e> ::= " + "<d>.<d><d><d> | " * 99 + "\n<d> ::= 0|1|2|3|4|5|6|7", "20,000 choices"),
        (load_knowledge, "pieces = " + "[" * 5000 + "]" * 5000, "nested too deep"),
        (load_knowledge, "pieces = [" + '"a", ' * 30_000 + "]", "the limit is 100,000"),
    ],
    ids=lambda value: str(value)[:18],
)
def test_a_grammar_or_knowledge_file_past_a_limit_is_refused(tmp_path, load, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(XaikitError, match=message):
        load(tmp_path / "file", ["a"])
