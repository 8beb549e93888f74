import numpy as np
import pytest

from xaikit.core.errors import XaikitError
from xaikit.whitebox import discover
from xaikit.whitebox.expression.syntax import show
from xaikit.whitebox.grammar.knowledge import load_knowledge


@pytest.fixture
def search(uniform, tmp_path):
    def knowing(text, law=lambda X: X.a):
        (tmp_path / "known.toml").write_text(text, encoding="utf-8")
        X = uniform("abcd").assign(copy=lambda table: table.a * table.b)
        return discover(X, np.asarray(law(X)), task="regression", knowledge=tmp_path / "known.toml").model

    return knowing


def test_declared_mivs_keep_their_names_and_levels(search):
    text = 'exclude = ["copy"]\n[mivs]\nratio = "top/bottom"\ntop = "a*b"\nbottom = "c*d"\nspare = "a - d"'
    model = search(text, lambda X: 3 * X.a * X.b / (X.c * X.d))
    assert str(model).splitlines() == ["top = a*b", "bottom = c*d", "ratio = top/bottom", "y = 3*ratio"]


def test_a_piece_is_used_without_a_name(search):
    model = search('pieces = ["sin(7*a + b^3)"]', lambda X: X.c * np.sin(7 * X.a + X.b**3))
    assert str(model) == "y = c*sin(7*a + b^3)"


UNITS = 'target_unit = "J"\n[units]\na = "N"\nb = "m"\nc = "m/s"\nd = "Hz"'


def test_units_offer_the_dimensionless_groups_and_a_product_with_the_targets_unit(tmp_path):
    (tmp_path / "known.toml").write_text(UNITS, encoding="utf-8")
    pieces = load_knowledge(tmp_path / "known.toml", "abcd").pieces
    assert list(map(show, pieces)) == ["b*c^(-1)*d", "a*b"]


def test_units_that_do_not_suit_the_law_do_not_hide_it(search):
    assert str(search(UNITS, lambda X: X.c + X.d)) == "y = c + d"


def test_a_piece_that_is_undefined_on_some_rows_does_not_stop_a_hard_search(search):
    model = search('exclude = ["copy"]\npieces = ["log(a - 2)"]', lambda X: np.arctan(X.a * X.b / X.c))
    assert str(model) in ("y = atan(a*b/c)", "y = pi/2 - atan(c/(a*b))")


def test_an_excluded_column_is_not_read(search):
    assert str(search('exclude = ["copy"]', lambda X: X["copy"])) == "y = a*b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('exlude = ["a"]', "did you mean 'exclude'"),
        ('exclude = ["cpy"]', "did you mean 'copy'"),
        ('[mivs]\nm = "n + 1"\nn = "m"', "circle"),
        ('[mivs]\nm = "a +"', "the MIV 'm': expected"),
        ('[mivs]\na = "b"', "has the name of a column"),
        ('[mivs]\ny = "b"', "has the name of the target"),
        ('[mivs]\nm = "b"\nexclude = ["a"]', r"above \[mivs\]"),
        ("pieces = [1]", "list of texts"),
        ("# nothing", "is empty"),
        ('[units]\na = "m + s"', "the unit of 'a': 'm . s' is not a unit"),
        ("[units]\na = 1", "is not a unit"),
        ('[units]\ncpy = "m"', "did you mean 'copy'"),
        ('[units]\na = "m"\ntarget_unit = "m"', r"above \[units\]"),
        ('target_unit = "m"', "needs the columns' units"),
        ("[mivs", "known.toml"),
    ],
)
def test_a_bad_knowledge_file_is_refused_with_its_cause(search, text, message):
    with pytest.raises(XaikitError, match=message):
        search(text)
