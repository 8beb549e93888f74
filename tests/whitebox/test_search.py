import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox, discover, exceptions
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.search.state import Candidate, Search, Stage


@pytest.fixture
def untidy():
    """No law, with categories, gaps, a constant column and awkward names."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"if": random.normal(size=400), 'a `b` "c"': random.lognormal(size=400), "m1": 1.0})
    X["colour"] = pd.Categorical(random.choice(["red", "dark blue", None], 400))
    y = X["if"] * (1 + (X.colour == "red")) + np.log(X.iloc[:, 1]) + random.normal(size=400)
    return X.assign(**{"if": X["if"].mask(random.random(400) < 0.1)}), y.to_numpy()


@pytest.mark.parametrize("low", [-20, 1])
def test_the_discriminant_is_found_from_the_count_of_roots(quadratics, low):
    found = discover(*quadratics(low=low), task="classification", target="roots")
    assert str(found.model).splitlines() == [
        "m1 = b^2 - 4*a*c",
        "if m1 < 0 then roots = 0",
        "else if m1 == 0 then roots = 1",
        "else roots = 2",
    ]


@pytest.mark.parametrize(
    "law",
    [
        "2*pi*sqrt(a/b)",
        "a*b/(c + d)",
        "0.7*a^1.5/b^0.3",
        "a*exp(-0.3*b*c)",
        "6.674e-11*a*b/c^2",
        "-a*b",
        "a*sin(3*b + 1)",
    ],
)
def test_a_law_is_recovered_as_it_was_written(uniform, law):
    X = uniform("abcdef")
    found = discover(X, Columns(X, {}).of(parse(law)), task="regression")
    assert (str(found.model), found.is_exact) == (f"y = {law}", True)


def test_a_noisy_law_is_recovered_despite_bad_rows(uniform):
    X, random = uniform("abcd", 400), np.random.default_rng(0)
    y = (3 * X.a / (X.b + X.c)).to_numpy() + 0.02 * random.normal(size=400)
    y[:12] = random.uniform(10, 30, 12)
    model = discover(X, y, task="regression", effort=0.3).model
    assert str(model) == "y = 3*a/(b + c)"
    assert sorted(exceptions(model, X, y).index) == list(range(12))


def test_rules_with_and_and_or_are_recovered(uniform):
    def truth(X):
        return np.where(((X.a > 3) & (X.b > 2)) | (X.kind == "odd"), "yes", "no")

    X, fresh = (uniform("abcd", 600, seed=seed).assign(kind=["odd", *"uvwxy"] * 100) for seed in (0, 1))
    model = discover(X, truth(X), task="classification").model
    assert set(model.inputs) == {"a", "b", "kind"}
    assert (model.predict(fresh) == truth(fresh)).mean() > 0.99


class Counter:
    """An island that records its evaluations."""

    def __init__(self):
        self.spent = []

    def evolve(self, evaluations):
        self.spent.append(evaluations)
        return self


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize(("is_solved", "rounds"), [(False, [8, 8, 16, 16]), (True, [8])])
def test_islands_are_seen_in_turn_and_never_run_ahead_of_that(jobs, is_solved, rounds):
    candidate = Candidate(None, 0.0, 0.0, 0.0, is_exact=is_solved)
    search, islands = Search(None, 0, None, None, jobs, np.inf, 2.0, [candidate]), [Counter() for _ in "abc"]
    evolved = search.evolve(islands, *search.rounds_of(Stage(1, (8, 16))))
    seen = [(islands.index(island), [*island.spent]) for island in evolved]
    assert seen == [(place, rounds[: done + 1]) for done in range(len(rounds)) for place in range(3)]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_one_seed_gives_one_model_for_any_jobs_and_its_text_is_the_model(untidy, task):
    X, y = untidy
    y = y if task == "regression" else np.digitize(y, [-1, 1])
    found, threaded = (discover(X, y, task=task, jobs=jobs, effort=0.1) for jobs in (1, 3))
    assert found.model == threaded.model
    assert {"if", 'a `b` "c"'} <= set(found.model.inputs)
    for point in found.front:
        assert (WhiteBox.parse(str(point.model)).predict(X) == point.model.predict(X)).all()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_pure_noise_gives_a_constant(uniform, task):
    y = np.random.default_rng(1).normal(size=200)
    assert (
        discover(uniform("abcdef", 200), y > 0 if task == "classification" else y, task=task).model.inputs
        == ()
    )


def test_the_iris_front_holds_a_small_model_with_at_most_four_errors():
    X, y = load_iris(return_X_y=True, as_frame=True)
    front = discover(X, y.to_numpy(), task="classification").front
    assert min((point.model.predict(X) != y).sum() for point in front if point.complexity <= 9) <= 4


@pytest.mark.parametrize(
    ("table", "target", "law"),
    [("seeds", "compactness", "4*pi*area/perimeter^2"), ("diamonds", "depth", "200*z/(x + y)")],
)
def test_real_laws_are_found_among_all_the_other_columns(shared_data, table, target, law):
    frame = pd.read_csv(shared_data / "tables" / f"{table}.csv")
    model = discover(
        frame.drop(columns=target), frame[target].to_numpy(), task="regression", target=target
    ).model
    assert str(model).splitlines()[0] == f"{target} = {law}"


def test_an_interrupt_keeps_the_best_model_so_far(untidy):
    def interrupt(stage, done):
        if stage.startswith("Evolving") and 0 < done < 1:
            raise KeyboardInterrupt

    found = discover(*untidy, task="regression", effort=0.1, progress=interrupt)
    assert found.stopped == "interrupt"
    assert found.model.inputs


def test_a_time_limit_stops_the_search(untidy, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    assert discover(*untidy, task="regression", time_limit=3, jobs=1).stopped == "time"


@pytest.mark.parametrize(
    ("X", "y"),
    [({"a": [1.0]}, [2.0]), ({"a": [1, 2, 3]}, [5, 5, 5]), ({"a": [np.nan] * 3, "b": [*"xyz"]}, [1, 2, 3])],
)
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_table_with_nothing_to_learn_gives_a_constant(X, y, task):
    assert discover(pd.DataFrame(X), np.array(y), task=task).model.inputs == ()


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        ([1, 2], "regression", "one value for each"),
        ([1, np.nan, 2], "regression", "1 gap"),
        ([*"abc"], "regression", "must hold numbers"),
        ([1, 2, 3], "clasification", "did you mean"),
    ],
)
def test_a_bad_target_is_refused(y, task, message):
    with pytest.raises(XaikitError, match=message):
        discover(pd.DataFrame({"a": [1, 2, 3]}), np.array(y), task=task)


def test_a_rare_second_regime_is_explained_rather_than_called_bad_rows(uniform):
    X = uniform("abc", 600).assign(kind=["member", *"uvwxy" * 3] * 37 + ["u"] * 8)
    y = (X.a * X.b - 2 * X.c * (X.kind == "member")).to_numpy()
    found = discover(X, y, task="regression")
    assert found.is_exact
    np.testing.assert_allclose(found.model.predict(X), y)


def test_a_target_that_is_mostly_zero_is_not_taken_for_a_law(uniform):
    random = np.random.default_rng(0)
    y = np.where(random.random(400) < 0.1, random.exponential(5, 400), 0)
    assert discover(uniform("abcdefgh", 400), y, task="regression").model.inputs == ()
