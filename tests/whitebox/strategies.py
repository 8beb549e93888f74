from hypothesis import strategies as st

from xaikit.whitebox.expression.tree import Name, Number, apply


def expressions(*, logic=False):
    """Over the names a, b and c."""
    leaves = st.sampled_from([*map(Name, "abc" * 2), *map(Number, (1.0, 2.0, 0.5, -3.0))])
    unary = ["sqrt", "exp", "log", "sin", "abs", *["not"] * logic]
    binary = [*"+-*/+-*/", "min", *["<", ">=", "==", "and", "or", "^"] * logic]
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(apply, st.sampled_from(binary), inner, inner)
            | st.builds(apply, st.sampled_from(unary), inner)
            | st.builds(apply, st.just("^"), inner, st.sampled_from([Number(2.0), Number(-1.0)]))
            | inner.filter(lambda e: not isinstance(e, Number)).map(lambda e: apply("neg", e))
        ),
        max_leaves=7,
    )
