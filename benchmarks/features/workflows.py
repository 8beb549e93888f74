"""The further ways to run a comparison or a search. Few of them have a peer."""

import pickle
from functools import partial

import xaikit
from features.feature import Feature
from features.inputs import SETTINGS, fitted, labelled
from features.tables import COMPARE, compare

CHECKS = "pgi,pgu,ris,ros,max_sensitivity,infidelity,sparseness,roar"
DISCOVER = "discover --target y --jobs 1 --out {folder}/out --force --dataset {folder}/"
STUDY = "study --datasets {folder}/table.csv:target=y --models {folder}/xgboost.pickle,linear --seeds 2"
STUDY += " --explainers lime,shap --rows {rows} --jobs 1 --out {folder}/out --force"
PHOTOS = "compare --dataset {folder}/shapes/val2017 --model resnet18.a1_in1k --rows {photos} --jobs 1"
PHOTOS += " --out {folder}/out --force"


def _with(flags, **options):
    return Feature(partial(compare, **options), f"{COMPARE} {flags}")


def two_models(folder):
    forest, rows, X, y = fitted(folder)
    other = type(forest)(20, max_depth=4, random_state=0).fit(X, y)
    return partial(xaikit.compare_models, forest, other, rows, background=X[:100], jobs=1)


def study(folder):
    models = {"xgboost": pickle.loads((folder / "xgboost.pickle").read_bytes()), "linear": "linear"}
    data, rows = [f"{folder}/table.csv:target=y"], SETTINGS[folder.name]["rows"]
    return partial(xaikit.study, data, models, "lime,shap", 2, rows=rows, jobs=1)


def photographs(folder):
    options = {"dataset": folder / "shapes" / "val2017", "rows": SETTINGS[folder.name]["photos"], "jobs": 1}
    return partial(xaikit.compare, "resnet18.a1_in1k", **options)


def hidden_rows(folder):
    return lambda: xaikit.load(folder / "result").without_rows().save(folder / "out", overwrite=True)


def discover(name, folder, *, task="regression", knowledge=None, weighted=False):
    from xaikit.whitebox import discover

    X, y = labelled(folder, name)
    options = {"knowledge": knowledge and folder / knowledge, "sample_weight": X.m if weighted else None}
    return partial(discover, X, y, task=task, jobs=1, **options)


def boosting_machine(folder):
    from interpret.glassbox import ExplainableBoostingClassifier

    return partial(ExplainableBoostingClassifier(outer_bags=2, n_jobs=1).fit, *labelled(folder, "table.csv"))


def read_arff(folder):
    from xaikit.data.tables.reader import read_table

    return partial(read_table, folder / "new.arff.gz")


def scipy_arff(folder):
    import gzip

    from scipy.io.arff import loadarff

    def work():
        with gzip.open(folder / "new.arff.gz", "rt") as file:
            return loadarff(file)

    return work


def check_plugin(folder):
    from xaikit.testing import check_plugin

    return partial(check_plugin, "lime")


FEATURES = {
    "groups": _with(
        "--explainers lime,shap --group g=x0,x1", explainers="lime,shap", groups={"g": ["x0", "x1"]}
    ),
    "row-ids": Feature(
        partial(compare, rows=None, row_ids=[3, 5, 8]), COMPARE.replace("--rows {rows}", "--row-ids 3,5,8")
    ),
    "log-odds": _with(
        "--explainers lime,shap --model boosting --output log-odds",
        explainers="lime,shap",
        model="boosting",
        output="log-odds",
    ),
    "checks": _with(f"--explainers shap --checks {CHECKS}", explainers="shap", checks=CHECKS),
    "truth": Feature(
        lambda folder: compare(
            folder, dataset=f"synthetic:rows={SETTINGS[folder.name]['table']}", target=None
        ),
        "compare --dataset synthetic:rows={table} --rows {rows} --jobs 1 --out {folder}/out --force",
    ),
    "compare-models": Feature(two_models),
    "study": Feature(study, STUDY),
    "photographs": Feature(photographs, PHOTOS),
    "hide-rows": Feature(hidden_rows, "report {folder}/result --hide-rows --out {folder}/out --force"),
    "curves": Feature(
        partial(discover, "table.csv", task="classification"), DISCOVER + "table.csv", "EBM", boosting_machine
    ),
    "hard-law": Feature(partial(discover, "hard_law.csv"), DISCOVER + "hard_law.csv", compiles=True),
    "units": Feature(
        partial(discover, "law.csv", knowledge="units.toml"),
        DISCOVER + "law.csv --knowledge {folder}/units.toml",
    ),
    "weights": Feature(partial(discover, "law.csv", weighted=True)),
    "arff": Feature(
        read_arff,
        "predict {folder}/whitebox.json {folder}/new.arff.gz --out {folder}/predicted.csv --force",
        "SciPy",
        scipy_arff,
    ),
    "check-plugin": Feature(check_plugin, "check-plugin lime"),
}
