import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import xaikit

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), range(500, 410, -1), list("abc"))
Y = X["a"] + X["b"] > 0
MODEL = LogisticRegression().fit(X, Y)


def shapley(**options):
    return xaikit.explain(MODEL, X, background=X[:20], **options)


def compare(given, **options):
    return xaikit.compare(MODEL, X, Y, explainers={"mine": given, "shap": "shap"}, **options)


@pytest.mark.parametrize(
    "form",
    [
        lambda values: values,
        lambda values: xaikit.Explanation(values),
        lambda values: pd.DataFrame(values),
        lambda values: pd.DataFrame(values, X.index, X.columns).iloc[::-1, ::-1],
        lambda values: np.stack([shapley(explained_class=label).values for label in (False, True)], axis=2),
    ],
)
def test_attributions_from_elsewhere_are_matched_to_the_explained_rows(form, tmp_path):
    values = shapley().values
    result = compare(form(values))
    np.testing.assert_allclose(
        result.explanations["mine"].values, values[X.index.get_indexer(result.rows.index)]
    )
    assert "mine" in result.save(tmp_path).read_text()


def test_a_file_of_attributions_is_named_like_an_explainer(tmp_path):
    X.assign(y=Y).to_csv(tmp_path / "data.csv", index=False)
    values = shapley().values
    pd.DataFrame(values, columns=X.columns).to_csv(tmp_path / "mine.csv", index=False)
    result = xaikit.compare(
        MODEL, dataset=tmp_path / "data.csv", target="y", explainers=f"shap,{tmp_path}/mine.csv"
    )
    np.testing.assert_allclose(result.explanations["mine.csv"].values, values[result.rows.index - 1])


@pytest.mark.parametrize(
    ("label", "chosen", "message"),
    [
        (True, "predicted", "the class True in every row"),
        (False, None, "the class False in every row"),
        ("predicted", None, "the predicted class of each row"),
    ],
)
def test_attributions_of_another_class_need_that_class_chosen(label, chosen, message):
    values = shapley(explained_class=label).values
    result = compare(values, explained_class=chosen)
    assert message in repr(result)
    assert result.verdict["trust"] in ([], ["shap"])
    agreement = compare(values, explained_class=label).agreement
    assert agreement.query("metric == 'sign_agreement'")["mean"].min() > 0.7


@pytest.mark.parametrize(
    ("values", "message"), [(X[:5], "5 rows, but the data has 90"), (np.ones((90, 2)), "shape")]
)
def test_attributions_of_another_shape_are_refused(values, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        compare(values)
