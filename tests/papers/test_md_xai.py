import pytest

import xaikit
from xaikit.cli import main
from xaikit.papers.figure import Figure


@pytest.fixture(scope="module")
def figures():
    return xaikit.reproduce("md-xai", seeds=2).set_index("figure")


@pytest.mark.parametrize(
    ("figure", "ours"),
    [
        ("Model 1, outliers", "7"),
        ("Model 2, outliers", "6"),
        ("versicolor: the paper's rule, % right", "94.67"),
    ],
)
def test_the_papers_iris_models_give_its_figures(figures, figure, ours):
    assert figures.loc[figure, ["ours", "agrees"]].tolist() == [ours, True]


def test_the_slip_in_table_3_and_the_unpaired_test_are_shown_to_disagree(figures):
    assert figures.loc["d for (5, 9, 4)", ["paper", "ours", "agrees"]].tolist() == ["16", "1", False]
    assert figures.loc["p (McNemar's exact test)", "agrees"] is False


def test_a_figure_agrees_only_inside_our_spread_at_the_papers_rounding():
    assert Figure.of("", "", "0.50", [0.41, 0.496]).agrees
    assert not Figure.of("", "", "0.500", [0.41, 0.496]).agrees


def test_the_command_prints_the_papers_figure_beside_ours(capsys):
    assert main(["reproduce", "md-xai", "--seeds", "1"]) == 0
    assert "b^2 - 4*a*c" in capsys.readouterr().out
    assert main(["reproduce", "mdxai"]) == 2
    assert "did you mean 'md-xai'" in capsys.readouterr().err
