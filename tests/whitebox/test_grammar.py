import numpy as np
import pytest
from sklearn.datasets import load_iris

from xaikit.core.errors import XaikitError
from xaikit.whitebox import discover, to_sympy
from xaikit.whitebox.expression.syntax import show
from xaikit.whitebox.grammar.bnf import SHIPPED, parse_grammar


@pytest.fixture
def search(uniform, tmp_path):
    def with_grammar(text, law=lambda X: X.a * X.b, task="regression"):
        (tmp_path / "mine.bnf").write_text(text, encoding="utf-8")
        X = uniform("abc").assign(kind=["x", "y"] * 150)
        return discover(X, np.asarray(law(X)), task=task, grammar=tmp_path / "mine.bnf", effort=0.1).model

    return with_grammar


def choices(text):
    return [
        show(choice.template).replace("`", "")
        for choice in next(iter(parse_grammar(text, "g").rules.values()))
    ]


def test_operators_may_be_rules_written_infix_or_prefix():
    assert choices("<e> ::= <e> <op> <e> | a\n<op> ::= + | '*'") == ["<e> + <e>", "<e>*<e>", "a"]
    assert choices("<e> ::= <op>(<e>, 2)\n  | a # a leaf\n<op> ::= “-” | “^”") == ["<e> - 2", "<e>^2", "a"]


def test_digits_may_be_joined_into_numbers():
    assert choices("<n> ::= <d>.<d>\n<d> ::= 1 | 2") == ["1.1", "1.2", "2.1", "2.2"]


def test_the_papers_arithmetic_grammar_finds_the_discriminant(quadratics):
    X, _ = quadratics()
    found = discover(
        X, (X.b**2 - 4 * X.a * X.c).to_numpy(), task="regression", target="d", grammar="arithmetic"
    )
    assert str(found.model) == "d = b^2 - 4*a*c"


def test_the_papers_logical_grammar_compares_with_statistics(uniform):
    X = uniform("abc", low=10, high=20)
    y = ((X.a > X.a.mean()) & (X.b <= X.c)).to_numpy()
    model = discover(X, y, task="classification", grammar="logical").model
    assert (model.predict(X) == y).all()
    assert model.complexity == 7


def test_the_model_uses_only_what_the_grammar_offers(search):
    model = search("<e> ::= <e> * <e> | <e> + <e> | a | b", lambda X: np.exp(X.a) / X.b + X.c)
    assert set(model.inputs) == {"a", "b"}
    assert to_sympy(model).is_polynomial()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_copy_of_the_default_grammar_gives_the_same_front(uniform, tmp_path, task):
    (tmp_path / "copy.bnf").write_bytes((SHIPPED / "default.bnf").read_bytes())
    X = uniform("abc")
    y = (np.sqrt(X.a + X.b * X.c) + np.random.default_rng(0).normal(0, 0.2, len(X))).to_numpy()
    y = y if task == "regression" else y > 3.5
    default, copy = (
        discover(X, y, task=task, grammar=grammar, effort=0.1) for grammar in (None, tmp_path / "copy.bnf")
    )
    assert (copy.model, copy.front) == (default.model, default.front)


def test_a_link_is_used_only_where_it_is_declared(search):
    def law(X):
        return 1 / (X.a + 2 * X.b)

    assert "/" not in str(search("<e> ::= <var> | <e> + <e>", law))
    assert str(search("%links reciprocal\n<e> ::= <var> | <e> + <e>", law)) == "y = 1/(a + 2*b)"


def test_a_declared_start_replaces_the_first_rule(search):
    assert search("%start law <second>\n<first> ::= a\n<second> ::= b").inputs == ("b",)


def test_a_grammar_may_use_inverse_trigonometric_functions(search):
    grammar = "<e> ::= <var> | <e> / <e> | asin(<e>) | acos(<e>) | atan(<e>)"
    assert str(search(grammar, lambda X: np.arctan(X.a / X.b))) in ("y = atan(a/b)", "y = pi/2 - atan(b/a)")


def test_a_grammar_may_test_categories_and_solve_cuts(search):
    grammar = '<c> ::= <c> and <c> | <var> > <cut> | kind == <level>\n<level> ::= "x" | "y"'
    model = search(grammar, lambda X: (X.a > 3) & (X.kind == "x"), "classification")
    assert set(model.inputs) == {"a", "kind"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<e> ::= a\n | <exp> + <e>\n<expr> ::= b", r"line 2: unknown rule '<exp>'; did you mean '<expr>'"),
        ("# mine\ne = a | b", "line 2: expected a rule"),
        ("<e> ::= a\n\n | <e> +* <e>", "line 3: cannot read"),
        ("<e> ::= a\n | height", "line 2: unknown column 'height'"),
        ("<e> ::= a | foo(<e>)", "line 1: .*unknown function 'foo'"),
        ("<e> ::= a * kind", "line 1: 'kind' holds categories"),
        ("<e> ::= <e> + <e>", "derives no finite expression"),
        ("<e> ::=", "line 1: <e> has no choices"),
        ("", "holds no rule"),
        ("<e> ::= a\n%start lwa <e>", "line 2: unknown form 'lwa'"),
        ("%start law <f>\n<e> ::= a", "line 1: unknown rule '<f>'"),
        ("%start <e>\n<e> ::= a", "line 1: expected a form and a rule"),
        ("%start law <e>\n%start law <e>\n<e> ::= a", "line 2: the form law already starts"),
        ("%start ratio <e>\n<e> ::= a / b\n | a", "line 3: .* must be a quotient"),
        ("%links lg\n<e> ::= a", "line 1: unknown link 'lg'"),
        ("%link log\n<e> ::= a", "line 1: unknown declaration '%link'"),
        ("<e> ::= <d><d><d><d><d><d>\n<d> ::= 0|1|2|3|4|5|6|7|8|9", "more than 20,000"),
    ],
)
def test_a_bad_grammar_is_refused_at_its_line(search, text, message):
    with pytest.raises(XaikitError, match=message):
        search(text)


def test_the_logical_grammar_gives_a_rule_for_each_of_three_classes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = discover(X, y.to_numpy(), task="classification", grammar="logical").model
    assert (model.predict(X) != y).sum() <= 8  # as many as the paper's rule for versicolor
