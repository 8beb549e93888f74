"""The compiled scores against NumPy, SciPy and brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from xaikit.whitebox.expression.tree import operands
from xaikit.whitebox.grammar.bnf import load_grammar
from xaikit.whitebox.grammar.knowledge import Knowledge
from xaikit.whitebox.grammar.language import bind
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.cutting import best_bands
from xaikit.whitebox.search.island import Island, make_sample
from xaikit.whitebox.search.problem import pose


def evolved(X, y, start, form, **sample):
    problem = pose(X, y, "regression", Knowledge())
    language = bind(load_grammar("default", X.columns), problem)
    columns = np.array([problem.columns.of(leaf) for leaf in language.leaves])
    island = Island(language, start, form, make_sample(columns, y, **sample), 0, parsimony=0.002).evolve(3000)
    front = [(loss, island.express(genome.copy()).expression) for _, loss, genome in list(island.front())]
    assert len(front) > 3
    return problem.columns, front


def test_the_loss_of_a_sum_is_that_of_least_squares_on_its_terms(uniform):
    X, y = uniform("abc", 80), np.random.default_rng(1).normal(size=80)
    columns, front = evolved(X, y, "<law>", layout.SUM, basis=np.array([[np.ones(80), y]]))
    for loss, expression in front:
        design = np.column_stack([np.ones(80), *map(columns.of, operands(expression, "+", "-"))])
        residuals = y - design @ np.linalg.lstsq(design, y)[0]
        assert loss == pytest.approx(np.log(residuals.std()), abs=0.01)


def test_the_loss_of_a_condition_is_the_entropy_of_its_two_sides(uniform):
    X, y = uniform("abc", 80), np.random.default_rng(1).integers(3, size=80)
    columns, front = evolved(X, y, "<condition>", layout.SPLIT, class_count=3)
    for loss, condition in front[:3]:
        sides = [y[columns.of(condition) == holds] for holds in (0, 1)]
        assert loss == pytest.approx(
            sum(len(side) * entropy(np.bincount(side)) for side in sides) / 80, abs=0.03
        )


@given(
    st.lists(st.lists(st.integers(0, 4), min_size=3, max_size=3), min_size=1, max_size=6), st.floats(0.1, 4)
)
def test_dynamic_programming_finds_the_bands_that_brute_force_does(counts, cut_cost):
    counts, band = np.array(counts), np.zeros(len(counts), np.int64)

    def worth(classes):
        return counts[range(len(counts)), classes].sum() - cut_cost * np.count_nonzero(np.diff(classes))

    best_bands(counts, cut_cost, np.empty(counts.shape), band)
    assert worth(band) == pytest.approx(max(map(worth, itertools.product(range(3), repeat=len(counts)))))
