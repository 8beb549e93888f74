import lightgbm
import numpy as np
import pandas as pd
import pytest
from oracles import shapley_of_game
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import xaikit
from xaikit.cli import main

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), [f"C-{i}" for i in range(300)], ["length", "height", "age"])
X = X.assign(height=X["length"] + 0.2 * X["height"], plan=rng.choice(["basic", "full"], 300))
Y = (X["length"] - X["age"] + (X["plan"] == "full") > 0.5).rename("churn")


@pytest.fixture(scope="module")
def model():
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    return make_pipeline(encoder, lightgbm.LGBMClassifier(n_estimators=20, verbose=-1)).fit(X, Y)


def test_named_rows_against_an_own_background_in_log_odds_take_one_call(model):
    rows, background = X.loc[["C-9", "C-2", "C-200"]], X[100:160]
    result = xaikit.compare(model, X, Y, rows=rows, background=background, output="log-odds")
    shap = result.explanations["shap"]
    assert list(result.rows.index) == list(result.row_scores["row"].unique()) == list(rows.index)
    assert shap.base == pytest.approx(model.predict(background, raw_score=True).mean())
    assert shap.base + shap.values.sum(axis=1) == pytest.approx(model.predict(rows, raw_score=True))
    assert result.data["rows"]["actual"] == Y[rows.index].tolist()
    assert result.audit.groupby("explainer")["adds_up"].all().to_dict() == {"lime": False, "shap": True}
    assert not result.failures


@pytest.mark.parametrize("call", [lambda rows: {"rows": rows}, lambda rows: {"X": rows}])
def test_a_few_rows_and_a_background_need_no_table(model, call):
    result = xaikit.compare(model, **call(X[:2]), background=X[100:160], explainers="shap")
    assert list(result.rows.index) == ["C-0", "C-1"]


def test_a_fitted_models_rows_are_not_split(model):
    result = xaikit.compare(model, X[:90], Y[:90], explainers="shap")
    assert sorted(result.rows.index) == sorted(X.index[:90])
    assert result.data["black_box"]["test_score"] == pytest.approx(model.score(X[:90], Y[:90]))


def test_the_command_picks_rows_by_identifier_also_one_without_a_label(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = X.assign(churn=Y.astype(float).mask(Y.index == "C-7")).rename_axis("customer")
    table.to_csv("t.csv")
    table[200:230].to_csv("usual.csv")
    command = "compare --dataset t.csv --target churn --model tree --explainers shap --out out --row-ids"
    for more in ("", " --id-column Customer --background usual.csv --by plan --group size=length,height"):
        assert main(f"{command} C-12,C-7{more}".split()) == 0
        assert list(xaikit.load("out").rows.index) == ["C-12", "C-7"]
    assert xaikit.load("out").data["dataset"]["background_rows"] == 30
    assert "Scores by plan" in capsys.readouterr().out
    assert main(f"{command} C-12,C-999".split()) == 2
    assert "no row has the identifier C-999" in capsys.readouterr().err


def test_a_stock_model_is_not_trained_on_the_named_rows():
    seen = []

    class Spy:
        def explain(self, case):
            seen.extend(case.training.X.index)
            return xaikit.Explanation(case.rows)

    xaikit.compare("tree", X, Y, row_ids=X.index[:20], explainers=[Spy()])
    assert seen
    assert not set(seen) & set(X.index[:20])


def test_scores_split_by_a_feature_or_by_any_series(model):
    result = xaikit.compare(model, X, Y, explainers="shap", rows=40)
    rows = result.row_scores.assign(plan=lambda table: X["plan"][table["row"]].to_numpy())
    expected = rows.groupby(["plan", "question"])["score"].mean()
    for column in ("Plan", X["plan"]):
        split = result.scores_by(column).set_index(["group", "question"])["mean"]
        assert split.to_dict() == pytest.approx(expected.to_dict())
    assert result.scores_by("age")["group"].nunique() == 4


@pytest.mark.parametrize("as_function", [False, True])
def test_a_groups_value_is_its_shapley_value_as_one_player(as_function):
    numbers = X.drop(columns="plan").assign(noise=rng.normal(size=300))
    forest = RandomForestRegressor(5, random_state=0).fit(numbers, numbers.prod(axis=1))
    members, background = [["length", "height"], ["age"], ["noise"]], numbers[50:70]
    found = xaikit.explain(
        forest.predict if as_function else forest,
        numbers[:2],
        background=background,
        groups={"size": members[0]},
    )
    for (_, row), values in zip(numbers[:2].iterrows(), found.values, strict=True):

        def worth(kept, row=row):
            return forest.predict(background.assign(**{c: row[c] for j in kept for c in members[j]})).mean()

        assert values == pytest.approx(shapley_of_game(worth, 3))
    assert list(found.to_frame()["feature"][:3]) == ["size", "age", "noise"]


def test_no_marginal_explainer_parts_a_groups_columns():
    pairs, asked = set(zip(X["length"], X["height"], strict=True)), set()

    def model(rows):
        asked.update(zip(rows["length"], rows["height"], strict=True))
        return rows["length"] * rows["age"] + rows["height"]

    for explainer in ("lime", "shap", "shap-kernel"):
        xaikit.explain(
            model, X[:3], background=X[50:90], groups={"size": ["length", "height"]}, explainer=explainer
        )
    assert asked <= pairs


def test_grouping_twins_settles_their_dispute_for_every_explainer_and_check(model):
    apart = xaikit.compare(model, X, Y, explainers="shap", rows=30)
    assert apart.drivers.set_index("feature")["status"]["length"] == "disputed"
    assert apart.data["dependence"]["groups"] == [["length", "height"]]
    unrealistic = apart.data["dependence"]["unrealistic"]
    assert unrealistic["marginal"] > 0.2 > 0.05 > unrealistic["conditional"]
    by_column = xaikit.explain(model, X, background=X[:40]).values
    explainers = {name: name for name in ("lime", "shap", "ge", "shap-conditional", "local-slope")}
    together = xaikit.compare(
        model,
        X,
        Y,
        explainers=explainers | {"saved": by_column},
        rows=30,
        groups={"size": ["Length", "height"]},
    )
    assert not together.failures
    assert {one.values.shape for one in together.explanations.values()} == {(30, 3)}
    assert tuple(together.drivers.set_index("feature").loc["size", ["status", "direction"]]) == (
        "agreed",
        "up",
    )
    assert len(together.ladder) >= 5


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"size": ["lenght"]}, "did you mean 'length'"),
        ({"a": ["length", "age"], "b": ["age"]}, "in two groups"),
        ({"age": ["length", "height"]}, "name of a column"),
        ({"size": []}, "no columns"),
        (["length", "height"], "must map names"),
    ],
)
def test_bad_groups_are_refused(model, groups, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        xaikit.explain(model, X[:2], background=X[:9], groups=groups)


def test_a_category_that_a_stock_model_never_met_is_named():
    with pytest.raises(xaikit.XaikitError, match="values of plan"):
        xaikit.compare("tree", X, Y, rows=X[:2].assign(plan="new"), explainers="shap")
