import numpy as np
import pytest
import zoo
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder

import xaikit

X, TARGETS = zoo.shop()
NUMBERS = ["weight", "unit price"]


def with_indicator():
    colour = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first"))
    numbers = make_pipeline(SimpleImputer(add_indicator=True), MinMaxScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), (colour, ["colour"])
    )


def by_position():
    encoder = OrdinalEncoder(encoded_missing_value=-1)
    return make_column_transformer((encoder, [1, 3]), (SimpleImputer(), slice(0, 3, 2)))


def mixing():
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), PCA()), NUMBERS), (OneHotEncoder(), ["colour"])
    )


@pytest.mark.parametrize("encoder", [lambda: zoo.encoder(X), with_indicator, by_position, mixing])
@pytest.mark.parametrize(
    "last",
    [
        LogisticRegression(max_iter=1000),
        RandomForestClassifier(4, random_state=0),
        GradientBoostingClassifier(n_estimators=3),
    ],
    ids=type,
)
def test_a_compiled_pipeline_gives_the_values_of_calling_it(encoder, last):
    model = make_pipeline(encoder(), last).fit(X, TARGETS["multiclass"])
    rows = X.iloc[:, ::-1].assign(unread=range(len(X)))
    assert zoo.is_compiled(model, rows[:2], rows) == (encoder is not mixing)
    compiled, called = (
        xaikit.explain(one, rows[:14], background=rows[:30]).values
        for one in (model, lambda frame: model.predict_proba(frame[X.columns]))
    )
    np.testing.assert_allclose(compiled, called, atol=1e-12)


def test_a_tuned_pipeline_explains_a_row_against_itself_as_zeros():
    model = make_pipeline(zoo.encoder(X), RandomForestClassifier(random_state=0))
    tuned = GridSearchCV(model, {"randomforestclassifier__n_estimators": [2]}, cv=2).fit(X, TARGETS["binary"])
    assert not xaikit.explain(tuned, X[1:2], background=X[1:2]).values.any()
