import operator
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox

PAPER = {"A": 3, "B": 2, "C": 2, "D": 3, "E": 3}
GATES = {"and": operator.and_, "or": operator.or_, "!=": operator.xor}
NUMBER = '"number"'


def as_sets(groups):
    return {frozenset(group) for group in groups}


def minimal(sets):
    return {one for one in sets if not any(other < one for other in sets)}


def assert_equals_brute_force(found, size, is_consistent):
    """`is_consistent` judges a set of faulty components, given by their positions."""
    everything = frozenset(range(size))
    subsets = [frozenset(one) for count in range(size + 1) for one in combinations(everything, count)]
    accounts = {faulty: is_consistent(faulty) for faulty in subsets}
    diagnoses = minimal({faulty for faulty in subsets if accounts[faulty]}) - {frozenset()}
    conflicts = minimal({working for working in subsets if not accounts[everything - working]})
    assert found.complete
    assert as_sets(found.diagnoses) == as_sets([f"c{i}" for i in one] for one in diagnoses)
    assert as_sets(found.conflicts) == as_sets([f"c{i}" for i in one] for one in conflicts)


def random_circuit(random, operators):
    """Wires 0 to 2 are inputs. The last wire and about half of the others are observed."""
    size = int(random.integers(3, 8))
    gates = [(*random.integers(3 + i, size=2).tolist(), str(random.choice(operators))) for i in range(size)]
    seen = [wire for wire in range(3 + size) if wire == size + 2 or random.random() < (0.4, 0.85)[wire < 3]]
    return gates, seen, [f"w{3 + i} = w{a} {op} w{b}" for i, (a, b, op) in enumerate(gates)]


def test_the_papers_circuit_has_the_papers_conflicts_and_diagnoses():
    found = xaikit.diagnose("circuit", PAPER | {"F": 10, "G": 12})
    assert as_sets(found.conflicts) == as_sets([("m1", "m2", "a1"), ("m1", "a1", "a2", "m3")])
    assert as_sets(found.diagnoses) == as_sets([("m1",), ("a1",), ("a2", "m2"), ("m2", "m3")])


def test_nothing_is_at_fault_where_the_outputs_are_as_predicted():
    found = xaikit.diagnose("circuit", PAPER | {"F": 12, "G": 12})
    assert (found.status, found.conflicts, found.diagnoses) == ("consistent", (), ())


@given(seed=st.integers(0, 10**6))
def test_random_logic_circuits_equal_brute_force(written, seed):
    random = np.random.default_rng(seed)
    gates, seen, statements = random_circuit(random, list(GATES))
    observed = {wire: int(random.integers(2)) for wire in seen}
    faults_of_each_state = [
        {i for i, (a, b, op) in enumerate(gates) if state[3 + i] != GATES[op](state[a], state[b])}
        for state in product((0, 1), repeat=3 + len(gates))
        if all(state[wire] == value for wire, value in observed.items())
    ]
    model = written(dict.fromkeys(("w0", "w1", "w2"), '"flag"'), *statements)
    found = xaikit.diagnose(model, {f"w{wire}": value for wire, value in observed.items()})
    assert_equals_brute_force(
        found, len(gates), lambda faulty: any(map(faulty.issuperset, faults_of_each_state))
    )


@given(seed=st.integers(0, 10**6))
def test_random_arithmetic_circuits_equal_linear_algebra(written, seed):
    random = np.random.default_rng(seed)
    gates, seen, statements = random_circuit(random, ["+", "-"])
    observed = {wire: int(random.integers(-2, 3)) for wire in seen}
    unit = np.eye(3 + len(gates))

    def is_solvable(faulty):
        laws = [
            unit[a] + (unit[b] if op == "+" else -unit[b]) - unit[3 + i]
            for i, (a, b, op) in enumerate(gates)
            if i not in faulty
        ]
        left, right = np.array([*laws, *unit[seen]]), [0] * len(laws) + list(observed.values())
        return np.linalg.matrix_rank(left) == np.linalg.matrix_rank(np.column_stack([left, right]))

    model = written(dict.fromkeys(("w0", "w1", "w2"), NUMBER), *statements)
    found = xaikit.diagnose(model, {f"w{wire}": value for wire, value in observed.items()})
    assert_equals_brute_force(found, len(gates), is_solvable)


def test_a_factor_of_zero_clears_the_component_before_it(written):
    model = written({"a": NUMBER, "b": NUMBER}, "x = a + 1", "y = x*b")
    assert xaikit.diagnose(model, {"a": 1, "b": 0, "y": 5}).diagnoses == (("c1",),)
    assert xaikit.diagnose(model, {"a": 1, "b": 2, "y": 5}).diagnoses == (("c0",), ("c1",))


def test_two_faults_among_200_components_are_found(written):
    products = [f"x{i} = a{i}*a{i}" for i in range(100)]
    sums = [f"f{i} = x{i} + x{(i + 1) % 100}" for i in range(100)]
    model = written({f"a{i}": NUMBER for i in range(100)}, *products, *sums)
    observed = {f"a{i}": 2 for i in range(100)} | {f"f{i}": 8 for i in range(100)}
    found = xaikit.diagnose(model, observed | {"f9": 9, "f10": 9, "f70": 3})
    assert found.complete_up_to >= 2
    assert [one for one in found.diagnoses if len(one) <= 2] == [("c10", "c170")]


def test_max_faults_leaves_out_larger_diagnoses_and_says_so():
    found = xaikit.diagnose("circuit", PAPER | {"F": 10, "G": 12}, max_faults=1)
    assert (found.diagnoses, found.complete, found.complete_up_to) == ((("m1",), ("a1",)), False, 1)


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [
        (None, "faulty"),
        (0.2, "faulty"),
        (0.3, "consistent"),
        ({"G": 1}, "faulty"),
        ({"F": "3%"}, "consistent"),
        ({"A": 0.15}, "consistent"),
        ({"A": 0.14}, "faulty"),
    ],
)
def test_a_measured_value_may_be_off_by_its_tolerance(tolerance, status):
    assert xaikit.diagnose("circuit", PAPER | {"F": 12.3, "G": 12}, tolerance=tolerance).status == status


@pytest.mark.parametrize("total", [0.3, 0.1 + 0.2])
def test_neither_decimals_nor_floating_point_look_like_a_fault(written, total):
    model = written({"a": NUMBER, "b": NUMBER}, "c = a + b")
    assert xaikit.diagnose(model, {"a": 0.1, "b": 0.2, "c": total}).status == "consistent"


@pytest.mark.parametrize("function", ["exp", "log", "sqrt", "sin", "cos", "tanh", "asin", "acos", "atan"])
def test_functions_that_z3_lacks_are_still_decided(written, function):
    model = written({"a": NUMBER}, "x = 2*a", f"y = {function}(x)")
    right = getattr(np, function)(0.8)
    assert xaikit.diagnose(model, {"a": 0.4, "y": right}).status == "consistent"
    assert xaikit.diagnose(model, {"a": 0.4, "y": right - 0.01}).diagnoses == (("c0",), ("c1",))


def test_no_input_could_make_a_sine_exceed_one(written):
    model = written({"a": NUMBER}, "x = 2*a", "y = sin(x)")
    assert xaikit.diagnose(model, {"a": 1, "y": 1.5}).diagnoses == (("c1",),)


def test_a_division_by_zero_gives_no_number(written):
    model = written({"a": NUMBER, "b": NUMBER}, "y = a/b")
    assert xaikit.diagnose(model, {"a": 1, "b": 0, "y": 5}).diagnoses == (("c0",),)


def test_a_rule_on_an_infinite_value_is_not_blamed_where_it_is_right():
    box = WhiteBox.parse("m = a/b\nif m > 1 then y = 1\nelse y = 0")
    assert xaikit.diagnose(box, {"a": 1, "b": 0, "y": 1}).status == "consistent"
    assert xaikit.diagnose(box, {"a": 1, "b": 0, "y": 0}).status != "consistent"


def test_a_polynomial_of_huge_degree_is_unknown_and_not_attempted(written):
    model = written({"x0": NUMBER}, *(f"x{i + 1} = x{i}^2 + 1" for i in range(40)))
    assert xaikit.diagnose(model, {"x0": 0.3, "x40": 3}, time_limit=1).status == "unknown"


def test_the_answer_is_unknown_once_time_is_up():
    found = xaikit.diagnose("circuit", PAPER | {"F": 10, "G": 12}, time_limit=1e-9)
    assert (found.status, found.diagnoses, found.complete) == ("unknown", (), False)


def test_each_exception_in_a_table_names_its_rule_and_miv():
    box = WhiteBox.parse('m = a*b\nif k == "x" then y = 0\nelse if m > 5 then y = 1\nelse y = 2')
    table = pd.DataFrame({"a": [1, 2, 2, 1], "b": 3, "k": ["x", "z", "z", "x"], "y": [0, 1, 2, 1]})
    found = xaikit.diagnose_table(box, table.set_axis(list("pqrs")))
    assert {one.row: one.diagnosis.diagnoses for one in found.exceptions} == {
        "r": (("m",), ("rule2",)),
        "s": (("rule1",),),
    }
    assert (found.count, xaikit.diagnose_table(box, table, rows=1).count) == (2, 2)


def test_an_empty_cell_in_a_table_is_unobserved():
    table = pd.DataFrame([PAPER | {"F": 10, "G": 12}] * 3, dtype=float)
    table.loc[0, "A"] = table.loc[1, "F"] = np.nan
    table.loc[3] = np.nan
    found = xaikit.diagnose_table("circuit", table)
    assert ([one.row for one in found.exceptions], found.count, found.rows) == ([2], 1, 3)


def test_a_regressions_outliers_are_its_exceptions():
    x = np.linspace(1, 2, 200)
    y = 3 * x + np.random.default_rng(0).uniform(-0.01, 0.01, 200) + 5 * (np.arange(200) == 17)
    found = xaikit.diagnose_table(WhiteBox.parse("y = 3*x"), pd.DataFrame({"x": x, "y": y}))
    assert [one.row for one in found.exceptions] == [17]


@pytest.mark.parametrize(
    ("observed", "message"),
    [
        ([("A", 3), ("a", 4), ("F", 1)], "contradict each other: A=3 and A=4"),
        ({"A": 3, "FF": 1}, "unknown variable 'FF'; did you mean 'F'"),
        ({"m1": 3}, "'m1' is a component; its output is the variable 'X'"),
        ({"A": "three", "F": 1}, "A must be a number"),
        ({"A": "inf", "F": 1}, "A must be a number"),
        ({"A": 3}, "needs an output too: F, G"),
    ],
)
def test_bad_observations_are_named(observed, message):
    with pytest.raises(XaikitError, match=message):
        xaikit.diagnose("circuit", observed)
