import importlib
import os
import pickle
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import without_seconds
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import xaikit
from xaikit.cli import main
from xaikit.explainers import ge
from xaikit.explainers.lime import Lime
from xaikit.explainers.shap import Shap
from xaikit.pipeline.cache import code, remembering, store
from xaikit.pipeline.cache.entries import pack, unpack

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=list("abc"))
Y = X.a * X.b
PLUGIN = """
from xaikit import Explanation, Traits

class Mine:
    traits = Traits(cacheable=True)

    def explain(self, case):
        from its_helper import FACTOR
        return Explanation(case.rows * FACTOR + {shift})
"""


@pytest.fixture
def calls(counting):
    """How often each explainer, and the search, really ran."""
    return counting(
        {
            "lime": (Lime, "explain"),
            "shap": (Shap, "explain"),
            "search": (ge, "discover"),
        }
    )


@pytest.fixture
def run(tmp_path):
    def run(model="linear", X=X, y=Y, **options):
        options = {"explainers": "lime:samples=200,shap", "rows": 5, "cache": tmp_path / "cache"} | options
        return without_seconds(xaikit.compare(model, X, y, **options))

    return run


def write_earlier(path, text):
    """As if before this process began."""
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


def database(tmp_path):
    return tmp_path / "cache" / store.SUBFOLDER / "cache.db"


@pytest.mark.parametrize("model", ["random-forest", "linear", "tree", "boosting", "mlp"])
def test_a_second_run_explains_nothing_and_equals_one_without_the_cache(run, calls, model):
    asked = {"model": model, "explainers": "lime:samples=200,shap,ge"}
    first = run(**asked)
    calls.clear()
    assert run(**asked, jobs=1) == first
    assert not calls
    assert run(**asked, cache=None) == first


def test_adding_an_explainer_runs_only_that_one(run, calls):
    run(explainers="shap,ge")
    calls.clear()
    grown = run(explainers="shap,ge,lime")
    assert set(calls) == {"lime"}
    assert grown == run(explainers="shap,ge,lime", cache=None)


def test_another_black_box_shares_the_search(run, calls):
    run("linear", explainers="ge")
    calls.clear()
    run("tree", explainers="ge")
    assert "search" not in calls


@pytest.mark.parametrize(
    "change",
    [
        {"X": X.assign(c=X.c + 1e-9)},
        {"y": Y.where(Y.index > 20, 3.0)},
        {"model": "tree"},
        {"seed": 1},
        {"rows": 6},
        {"background": 10},
        {"explainers": {"lime:samples=200": Lime(samples=200, kernel_width=0.5), "shap": Shap()}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_is_never_answered_from_the_cache(run, change):
    before = run()
    assert before["explanations"] != run(**change)["explanations"]
    assert run(**change) == run(**change, cache=None)


def test_a_model_that_differs_only_away_from_the_data_is_another_model(run, calls):
    same_twice = X.assign(c=X.b)
    model = LinearRegression().fit(same_twice, Y)
    model.coef_, model.intercept_ = np.array([0.0, 1.0, 0.0]), 0.0
    run(model, same_twice)
    calls.clear()
    run(model, same_twice)
    assert not calls
    model.coef_[1:] = 0.0, 1.0
    assert run(model, same_twice) == run(model, same_twice, cache=None)


class Homemade(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return np.asarray(X)[:, 0]


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: np.asarray(rows)[:, 0],
        Homemade(),
        make_pipeline(FunctionTransformer(lambda rows: rows), LinearRegression()).fit(X, Y),
    ],
    ids=["function", "own class", "closure in a pipeline"],
)
def test_a_model_that_holds_the_users_code_is_never_cached(run, calls, model):
    run(model)
    first = calls.copy()
    run(model)
    assert calls == first + first


def test_a_search_with_a_time_cap_is_never_cached(run, calls):
    run(explainers="ge:time=5")
    run(explainers="ge:time=5")
    assert calls["search"] == 4


def test_an_interrupted_search_ends_the_run_and_is_not_kept(run):
    def interrupt(stage, done):
        if "Evolving" in stage and done < 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(explainers="ge", progress=interrupt)
    assert run(explainers="ge") == run(explainers="ge", cache=None)


@pytest.mark.parametrize(
    ("option", "texts"),
    [
        ("knowledge", ['exclude = ["c"]', 'exclude = ["a"]']),
        ("grammar", ["<e> ::= a * b", "<e> ::= c * b"]),
    ],
)
def test_an_edited_file_of_options_is_read_again(run, tmp_path, option, texts):
    inputs = []
    for text in texts:
        write_earlier(tmp_path / "file", text)
        inputs.append(run(explainers=[f"ge:{option}={tmp_path / 'file'}"])["white_box"]["inputs"])
    assert ["a" in read for read in inputs] == [True, False]


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("a_plugin", "its_helper"):
            sys.modules.pop(name, None)

    def plugin(shift, factor):
        write_earlier(tmp_path / "a_plugin.py", PLUGIN.format(shift=shift))
        write_earlier(tmp_path / "its_helper.py", f"FACTOR = {factor}")
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("a_plugin").Mine()

    yield plugin
    forget()


def test_an_edit_to_a_plugin_takes_effect(run, plugin):
    for shift, factor in [(0, 2), (5, 2)]:
        found = run(explainers=[plugin(shift, factor)])
        assert np.allclose(
            found["explanations"]["Mine"]["values"], np.array(found["rows"]["values"]) * factor + shift
        )
    assert run(explainers=[plugin(5, 2)]) == found
    assert "its_helper" not in sys.modules, "the unchanged plugin ran again"


def test_a_plugin_that_has_not_asked_to_be_kept_always_runs_again(run, plugin):
    for _ in range(2):
        explainer = plugin(0, 1)
        del type(explainer).traits
        run(explainers=[explainer])
        assert "its_helper" in sys.modules


def test_old_code_in_memory_is_not_kept_under_its_new_source(run, plugin, tmp_path):
    loaded = plugin(0, 1)
    (tmp_path / "a_plugin.py").write_text(PLUGIN.format(shift=5))
    assert run(explainers=[loaded]) != run(explainers=[plugin(5, 1)])


def test_an_edit_to_xaikit_itself_empties_the_cache(run, calls, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(xaikit.__file__).parent, tmp_path / "copy", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(code, "_roots", lambda package: [copy])
    run()
    first = calls.copy()
    run()
    write_earlier(copy / "threads.py", "# edited")
    run()
    assert calls == first + first


@pytest.mark.parametrize("damage", ["cut short", "overwritten", "one digit", "swapped"])
def test_a_damaged_cache_is_a_miss_and_mends_itself(run, calls, tmp_path, damage):
    first, path = run(), database(tmp_path)
    if damage in ("cut short", "overwritten"):
        path.write_bytes(path.read_bytes()[:9000] if damage == "cut short" else b"nonsense" * 999)
    else:
        with closing(sqlite3.connect(path)) as connection, connection:
            rows, entries = zip(*connection.execute("SELECT rowid, value FROM Cache"), strict=True)
            entries = [e.replace(b"1", b"2") for e in entries] if damage == "one digit" else entries[::-1]
            connection.executemany(
                "UPDATE Cache SET value = ? WHERE rowid = ?", zip(entries, rows, strict=True)
            )
    calls.clear()
    assert run() == first
    assert calls
    calls.clear()
    assert run() == first
    assert not calls


def test_a_pickle_in_the_cache_is_never_loaded(run, tmp_path):
    class Marks:
        def __reduce__(self):
            return Path.touch, (tmp_path / "loaded",)

    first = run()
    with closing(sqlite3.connect(database(tmp_path))) as connection, connection:
        as_pickle = (store.diskcache.core.MODE_PICKLE, pickle.dumps(Marks()))
        connection.execute("UPDATE Cache SET mode = ?, value = ?", as_pickle)
    assert run() == first
    assert not (tmp_path / "loaded").exists()


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(run, tmp_path):
    (tmp_path / "a file").touch()
    assert run(cache=tmp_path / "a file") == run(cache=None)


def test_the_cache_stays_near_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 1_000_000)
    with remembering(tmp_path / "cache") as remember:
        for seed in range(300):
            remember(np.full, 1000, float(seed))
    assert 500_000 < database(tmp_path).stat().st_size < 1_200_000


def test_the_command_keeps_pieces_outside_its_output_unless_told_not_to(calls, tmp_path):
    command = f"compare --dataset iris --model linear --rows 5 --explainers shap --out {tmp_path}".split()
    ran = []
    for extra in ([], [], ["--no-cache"]):
        calls.clear()
        assert main(command + extra) == 0
        ran.append(bool(calls))
    assert ran == [True, False, True]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "result.json"]


@given(arrays(scalar_dtypes(), array_shapes(min_dims=0, min_side=0)))
def test_an_array_comes_back_bit_for_bit(array):
    found, rest = unpack("key", pack("key", (array, [None, "text", 0.1])))
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert rest == [None, "text", 0.1]
