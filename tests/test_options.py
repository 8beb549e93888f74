import pytest

from xaikit.core.options import split_list, split_options
from xaikit.pipeline.resolve import explainers_for
from xaikit.plugins.registry import Registry


@pytest.mark.parametrize(
    "path", [r"C:\laws\g.bnf", "C:/laws/g.bnf", r"\\?\D:\run=1\g.bnf", r"\\server\My Files\g.bnf", "C:g.bnf"]
)
def test_a_windows_path_is_one_value(path):
    assert split_options(f"ge:grammar={path}:time=5") == ("ge", [("grammar", path), ("time", "5")])
    assert split_options(f"{path}:target=y") == (path, [("target", "y")])
    (explainer,) = explainers_for(f"ge:grammar={path}:time=5", Registry.installed()).values()
    assert str(explainer.grammar) == path


def test_quotes_keep_commas_and_colons_in_a_value():
    first, second = split_list('"a, b.csv":target="x:y=z", iris,')
    assert (split_options(first), second) == (("a, b.csv", [("target", "x:y=z")]), "iris")
