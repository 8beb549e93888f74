"""Exact SHAP for boosted trees: in memory, in pairs, from a file, and one row at a time."""

import pickle
from functools import partial
from itertools import cycle

import xaikit
from features.feature import Feature
from features.inputs import fitted

EXPLAIN = (
    "explain {{folder}}/{model}.pickle {{folder}}/{rows}.parquet --out {{folder}}/values.parquet --force"
)
EXPLAIN += " --output log-odds --jobs 1"


def _inputs(library, folder):
    import pandas as pd

    model = pickle.loads((folder / f"{library}.pickle").read_bytes())
    return model, pd.read_parquet(folder / "rows.parquet"), pd.read_parquet(folder / "many.parquet")[-100:]


def explain(library, explainer, folder):
    model, rows, background = _inputs(library, folder)
    options = {"background": background, "explainer": explainer, "output": "log-odds", "jobs": 1}
    return partial(xaikit.explain, model, rows, **options)


def woodelf(library, method, folder):
    from woodelf import WoodelfExplainer

    model, rows, background = _inputs(library, folder)
    return lambda rows=rows: getattr(WoodelfExplainer(model, background), method)(rows, verbose=False)


def catboost_own(folder):
    from catboost import Pool

    model, rows, _ = _inputs("catboost", folder)
    return lambda: model.get_feature_importance(Pool(rows), type="ShapValues", thread_count=1)


def explain_file(folder):
    files = folder / "xgboost.pickle", folder / "many.parquet", folder / "values.parquet"
    return partial(xaikit.explain_file, *files, output="log-odds", jobs=1, overwrite=True)


def woodelf_file(folder):
    import pandas as pd

    values_of = woodelf("xgboost", "shap_values", folder)
    return lambda: (
        pd.DataFrame(values_of(pd.read_parquet(folder / "many.parquet")))
        .rename(columns=str)
        .to_parquet(folder / "values.parquet")
    )


def prepared(explainer, folder):
    forest, rows, X, _ = fitted(folder)
    explain, rows = xaikit.prepare(forest, X[:100], explainer=explainer, jobs=1), cycle(rows)
    explain(next(rows))
    return lambda: explain(next(rows))


def stock_prepared(explainer, folder):
    forest, rows, X, _ = fitted(folder)
    if explainer == "lime":
        from lime.lime_tabular import LimeTabularExplainer

        lime = LimeTabularExplainer(X[:100], feature_selection="none")
        explain = partial(lime.explain_instance, predict_fn=forest.predict_proba)
    else:
        from shap import TreeExplainer

        explain = partial(TreeExplainer(forest, X[:100]).shap_values, check_additivity=False)
    rows = cycle(rows)
    return lambda: explain(next(rows))


FEATURES = {
    "catboost": Feature(
        partial(explain, "catboost", "shap"),
        EXPLAIN.format(model="catboost", rows="rows"),
        "CatBoost's own",
        catboost_own,
    ),
    "interactions": Feature(
        partial(explain, "xgboost", "shap:interactions=true"),
        EXPLAIN.format(model="xgboost", rows="rows") + " --explainer shap:interactions=true",
        "woodelf",
        partial(woodelf, "xgboost", "shap_interaction_values"),
    ),
    "explain-file": Feature(
        explain_file, EXPLAIN.format(model="xgboost", rows="many"), "pandas + woodelf", woodelf_file
    ),
    **{
        f"prepared-{name}": Feature(partial(prepared, name), "", peer, partial(stock_prepared, name))
        for name, peer in (("shap", "TreeExplainer"), ("lime", "lime"))
    },
}
