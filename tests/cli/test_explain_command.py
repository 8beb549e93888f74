import json

import joblib
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from oracles import brute_force_shap
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import xaikit
from xaikit.cli import main

FEATURES = ["size", "count", "kind"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("xaikit.pipeline.explain_file.CHUNK_ROWS", 50)
    monkeypatch.setattr("xaikit.data.chunks.BLOCK_BYTES", 600)
    monkeypatch.setattr("xaikit.data.chunks.STREAMED_FROM_BYTES", 2000)


@pytest.fixture
def table():
    """Until its last chunk, `kind` looks like numbers and `count` has no gap."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"{n:04}" for n in range(130)], "size": rng.normal(size=130).round(3)})
    frame["count"] = [*rng.integers(0, 9, 129), np.nan]
    frame["kind"] = [*rng.choice(["01", "1", "2"], 110), *rng.choice(["1", "late"], 20)]
    return frame.assign(y=frame["size"] * frame["count"].fillna(0) + frame["kind"].str.len())


@pytest.fixture
def model(table):
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    fitted = make_pipeline(encoder, RandomForestRegressor(4, random_state=0)).fit(table[FEATURES], table["y"])
    joblib.dump(fitted, "model.joblib")
    return fitted


def totals(written, features=FEATURES):
    return written[["base", *features]].sum(axis=1).to_numpy()


@pytest.mark.parametrize("data", ["rows.csv", "rows.csv.gz", "rows.parquet"])
def test_every_chunk_equals_brute_force_and_names_what_the_model_never_saw(table, model, data, capsys):
    table.loc[128, "kind"] = "new"
    (table.to_parquet if "parquet" in data else table.to_csv)(data, index=False)
    table[100:120].to_parquet("background.parquet")
    options = [
        "--out",
        "out.parquet",
        "--background",
        "background.parquet",
        "--id-column",
        "id",
        "--jobs",
        "2",
    ]
    assert main(["explain", "model.joblib", data, *options]) == 0
    assert "never saw these values of kind: 'new'" in capsys.readouterr().err
    written, cells, some = (
        pd.read_parquet("out.parquet"),
        table[FEATURES].to_numpy(),
        [0, 1, 60, 127, 128, 129],
    )
    expected = brute_force_shap(
        lambda rows: model.predict(pd.DataFrame(rows, columns=FEATURES)), cells[some], cells[100:120]
    )
    assert written[FEATURES].to_numpy()[some] == pytest.approx(expected, abs=1e-12)
    assert totals(written) == pytest.approx(model.predict(table[FEATURES]))
    assert written["id"].tolist() == table["id"].tolist()
    assert written["row"].tolist() == list(range(1, 131))
    assert json.loads(pyarrow.parquet.read_metadata("out.parquet").metadata[b"xaikit"])["method"].startswith(
        "exact"
    )


def test_a_function_gets_each_column_as_pandas_reads_the_whole_file(table):
    table.assign(flag=[*[True] * 129, False]).to_csv("rows.csv", index=False)
    whole = pd.read_csv("rows.csv")[[*FEATURES, "flag"]]

    def function(rows):
        assert rows.dtypes.equals(whole.dtypes)
        return rows["kind"].str.len() * rows["size"] + rows["count"].fillna(-5) * rows["flag"]

    xaikit.explain_file(function, "rows.csv", "out.csv", drop=["id", "y"], background=5)
    assert totals(pd.read_csv("out.csv"), whole.columns) == pytest.approx(function(whole))


@pytest.mark.parametrize("rows", [20, 130])
def test_messy_numbers_are_cleaned_and_an_empty_row_keeps_its_line(table, rows):
    X = table[["size", "count"]][-rows:].reset_index(drop=True).rename(columns={"size": "base"})
    X.loc[3] = np.nan
    model = RandomForestClassifier(3, random_state=0).fit(X, np.resize(["=a", "b", "c"], rows))
    messy = X.assign(other="padding " * 3, count=[f"${n:.2f}" if n == n else "?" for n in X["count"]])
    messy.loc[3] = np.nan
    messy.to_csv("rows.csv", index=False, sep=";")
    assert "predicted class" in xaikit.explain_file(model, "rows.csv", "out.csv", background=9).meaning
    written = pd.read_csv("out.csv")
    assert written[["base_", "base", "count"]].sum(axis=1).to_numpy() == pytest.approx(
        model.predict_proba(X).max(axis=1)
    )
    assert written["class"].tolist() == [label.replace("=", "'=") for label in model.predict(X)]


def test_the_cores_and_a_dask_cluster_change_nothing(table, model):
    distributed = pytest.importorskip("distributed")
    table.to_csv("rows.csv", index=False)
    options = {"explainer": "shap:interactions=true", "background": 10, "overwrite": True}
    alone = pd.read_parquet(xaikit.explain_file(model, "rows.csv", "out.parquet", jobs=1, **options).path)
    assert "size × count" in alone
    settings = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, scheduler_kwargs=scheduler, **settings
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for where in ({"jobs": 3}, {"scheduler": client}):
            xaikit.explain_file(model, "rows.csv", "out.parquet", **where, **options)
            pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), alone, check_exact=True)


@pytest.mark.parametrize(
    ("options", "last_line", "cause"),
    [
        ("--out rows.csv --force", "", "is an input"),
        ("--out old.csv --background old.csv --force", "", "is an input"),
        ("--out old.csv", "", "--force"),
        ("--out out.txt", "", ".parquet or .csv"),
        ("--out old.csv --force", "0131,1.5\n", "Expected 5 columns"),
        ("--out old.csv --force", "0131,tall,1,1,0\n", "'tall'"),
        ("--out old.csv --force", "0131,inf,1,1,0\n", "infinite value in row 131"),
        ("--out out.csv --drop size", "", "lacks: size"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(table, model, tmp_path, capsys, options, last_line, cause):
    (tmp_path / "rows.csv").write_text(table.to_csv(index=False) + last_line)
    table[:9].to_csv("old.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    assert main(["explain", "model.joblib", "rows.csv", *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_a_first_row_is_not_taken_for_a_header():
    X = np.random.default_rng(0).normal(size=(60, 3))
    np.savetxt("rows.csv", X, delimiter=",")
    model = RandomForestRegressor(2).fit(X, X[:, 0])
    with pytest.raises(xaikit.XaikitError, match="--no-header"):
        xaikit.explain_file(model, "rows.csv", "out.csv")
    xaikit.explain_file(model, "rows.csv", "out.csv", header=False)
    assert totals(pd.read_csv("out.csv"), ["x0", "x1", "x2"]) == pytest.approx(model.predict(X))
