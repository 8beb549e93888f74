"""The commands and the explainers, on tables."""

import time
from functools import partial

import xaikit
from features.feature import Feature, Seconds, scaled
from features.inputs import LAW, SETTINGS, fitted, labelled

COMPARE = "compare --dataset {folder}/table.csv --target y --rows {rows} --jobs 1 --out {folder}/out --force"
GE_BACKGROUND = 1000
KERNEL_SHAP_ROWS = {"small": 20, "large": 10}
OPERON_EVALUATIONS = (
    100_000  # a tenth of its default, with which it is no more accurate than xaikit's white box
)


def compare(folder, **options):
    usual = {"dataset": folder / "table.csv", "target": "y", "rows": SETTINGS[folder.name]["rows"], "jobs": 1}
    return lambda: xaikit.compare(**usual | options)


def operon_model(X, y):
    import numpy as np
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(max_evaluations=OPERON_EVALUATIONS, random_state=0)
    model.fit(np.asfortranarray(X), y.astype(float))
    return lambda rows: model.predict(np.asfortranarray(rows))


def stock_compare(folder, *, white_box=False):
    """Only the forest, the two explanations and perhaps a formula: no checks, ladder or intervals."""
    from explainers import Job

    forest, rows, X, y = fitted(folder)

    def work():
        began = time.process_time()
        if white_box:
            operon_model(X, y)
        job = Job(forest.fit(X, y), X[:100])
        job.tree_explainer(rows)
        return scaled(job.lime, rows, spent=time.process_time() - began)

    return work


def explain(explainer, folder, count=None):
    forest, rows, X, _ = fitted(folder)
    rows = rows[:count]
    background = X[: GE_BACKGROUND if explainer == "ge" else 100]
    work = partial(xaikit.explain, forest, explainer=explainer, background=background, jobs=1)
    return (
        partial(scaled, work, rows, KERNEL_SHAP_ROWS[folder.name])
        if explainer == "shap-kernel"
        else partial(work, rows)
    )


def stock_explain(explainer, folder, count=None):
    import shap
    from explainers import Job

    forest, rows, X, _ = fitted(folder)
    job, rows = Job(forest, X[:100]), rows[:count]

    def kernel(rows):
        return shap.KernelExplainer(job.probability, job.background).shap_values(
            rows, l1_reg=False, silent=True
        )

    def formula():
        began, known = time.process_time(), X[:GE_BACKGROUND]
        masker = shap.maskers.Independent(known, max_samples=len(known))
        library = shap.Explainer(operon_model(known, forest.predict(known)), masker, seed=0)
        return scaled(partial(library, silent=True), rows, spent=time.process_time() - began)

    return {
        "ge": formula,
        "lime": partial(scaled, job.lime, rows),
        "shap": partial(scaled, job.tree_explainer, rows, 200),
        "shap-kernel": partial(scaled, kernel, rows, KERNEL_SHAP_ROWS[folder.name]),
    }[explainer]


def discover(folder):
    from xaikit.whitebox import discover

    X, y = labelled(folder, "law.csv")

    def work():
        assert discover(X, y, task="regression", jobs=1).is_exact

    return work


def operon(folder):
    """Its time to the law; where it misses the law, its whole budget."""
    import peers
    from planted_laws import Law

    return lambda: Seconds(peers.operon(Law(LAW), *labelled(folder, "law.csv"), noise=0, seed=0)[1])


def predict(folder):
    from xaikit.core.files import as_csv, write_text
    from xaikit.pipeline.prediction import predict_file

    def work():
        predicted = predict_file(xaikit.WhiteBox.load(folder / "whitebox.json"), folder / "new.csv")
        write_text(folder / "predicted.csv", as_csv(predicted))

    return work


def pandas_predict(folder):
    import pandas as pd

    return lambda: pd.read_csv(folder / "new.csv").eval(LAW).to_csv(folder / "predicted.csv", index=False)


def report(folder):
    return lambda: xaikit.load(folder / "result").save(folder / "out", overwrite=True)


def _explainer(name, peer_name):
    command = f"{COMPARE} --explainers {name}"
    return Feature(partial(explain, name), command, peer_name, partial(stock_explain, name))


def _one_row(name, peer_name):
    return Feature(partial(explain, name, count=1), "", peer_name, partial(stock_explain, name, count=1))


FEATURES = {
    "compare": Feature(
        compare,
        COMPARE,
        "lime + TreeExplainer + Operon",
        partial(stock_compare, white_box=True),
        compiles=True,
    ),
    "compare-lime-shap": Feature(
        partial(compare, explainers="lime,shap"),
        f"{COMPARE} --explainers lime,shap",
        "lime + TreeExplainer",
        stock_compare,
    ),
    "lime": _explainer("lime", "lime"),
    "shap": _explainer("shap", "TreeExplainer"),
    "lime-one-row": _one_row("lime", "lime"),
    "shap-one-row": _one_row("shap", "TreeExplainer"),
    "shap-kernel": _explainer("shap-kernel", "KernelExplainer"),
    "ge": _explainer("ge", "Operon + shap"),
    "discover": Feature(
        discover,
        "discover --dataset {folder}/law.csv --target y --jobs 1 --out {folder}/out --force",
        "Operon",
        operon,
        True,
    ),
    "predict": Feature(
        predict,
        "predict {folder}/whitebox.json {folder}/new.csv --out {folder}/predicted.csv --force",
        "pandas",
        pandas_predict,
    ),
    "report": Feature(report, "report {folder}/result --out {folder}/out --force"),
}
