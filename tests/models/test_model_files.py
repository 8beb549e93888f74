import pickle
import shutil

import joblib
import pytest
import zoo
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.models.adapters.files import load_model
from xaikit.models.adapters.skops_guard import is_trusted

X, TARGETS = zoo.shop()


def compare_files(model_file, rows, y):
    table = model_file.with_name("shop.csv")
    rows.assign(y=y).to_csv(table, index=False)
    result = xaikit.compare(
        str(model_file), dataset=table, target="y", explainers="shap", rows=8, background=10
    )
    result.data["rows"]["ids"] = [row - 1 for row in result.data["rows"]["ids"]]
    return result


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (zoo.xgboost, "model.json"),
        (zoo.xgboost, "model.ubj"),
        (zoo.lightgbm, "model.txt"),
        (zoo.catboost, "model.cbm"),
        (zoo.forest_pipeline, "model.joblib"),
        (zoo.forest_pipeline, "model.skops"),
        (zoo.histogram_boosting, "model.skops"),
    ],
)
def test_a_saved_model_and_a_csv_give_the_fitted_models_outputs(tmp_path, kind, name, task):
    fitted = kind(X, TARGETS[task], task == "regression")
    if fitted.save:
        fitted.save(str(tmp_path / name))
    else:
        (pytest.importorskip("skops.io") if "skops" in name else joblib).dump(fitted.model, tmp_path / name)
    assert zoo.shap_error(fitted, compare_files(tmp_path / name, X, TARGETS[task])) < 1e-6


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("name", ["model.pt", "model.pt2"])
def test_a_saved_torch_module_gives_its_outputs(tmp_path, name):
    torch = pytest.importorskip("torch")
    fitted = zoo.torch_module(X, TARGETS["multiclass"], False)
    if name.endswith("pt"):
        torch.jit.script(fitted.model).save(tmp_path / name)
    else:
        example, any_rows = (torch.zeros(3, 4).double(),), ({0: torch.export.Dim.AUTO},)
        torch.export.save(
            torch.export.export(fitted.model.eval(), example, dynamic_shapes=any_rows), tmp_path / name
        )
    assert zoo.shap_error(fitted, compare_files(tmp_path / name, fitted.X, TARGETS["multiclass"])) < 1e-6


def test_a_pickle_is_opened_only_under_a_pickles_name(tmp_path):
    (tmp_path / "model.json").write_bytes(
        pickle.dumps(zoo.linear_pipeline(X, TARGETS["binary"], False).model)
    )
    with pytest.raises(XaikitError, match="no model file"):
        load_model(tmp_path / "model.json")


def test_a_skops_file_with_foreign_code_is_refused(tmp_path):
    pytest.importorskip("skops.io").dump(FunctionTransformer(shutil.which), tmp_path / "model.skops")
    with pytest.raises(XaikitError, match=r"shutil\.which, which could run any code"):
        load_model(tmp_path / "model.skops")


@pytest.mark.parametrize("kind", [zoo.xgboost, zoo.lightgbm, zoo.catboost])
def test_a_missing_or_cut_off_file_is_named(tmp_path, kind):
    path = tmp_path / "model.json"
    with pytest.raises(XaikitError, match="No such file"):
        load_model(path)
    kind(X, TARGETS["binary"], False).save(str(path))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(XaikitError, match=r"cannot load the model .*model\.json"):
        load_model(path)


@pytest.mark.parametrize(
    "name",
    [
        "sklearn.feature_selection._base.attrgetter",
        "sklearn.neighbors._base.Parallel",
        "sklearn.metrics._scorer.partial",
        "sklearn.metrics._scorer.get_scorer_names.__globals__",
        "sklearn.datasets._base.load_files",
        "sklearn.metrics.tests.test_common.np",
        "sklearn.absent.Thing",
        "os.system",
    ],
)
def test_a_name_is_judged_by_what_it_leads_to(name):
    assert not is_trusted(name)


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("bayes", GaussianNB())], cv=2),
        GridSearchCV(make_pipeline(SelectKBest(k=1), GaussianNB()), {}, cv=KFold(2), scoring="roc_auc"),
        TunedThresholdClassifierCV(GaussianNB(), cv=2),
    ],
    ids=type,
)
def test_scikit_learns_own_ensembles_and_searches_load_from_skops(tmp_path, model):
    rows = X[["unit price"]]
    pytest.importorskip("skops.io").dump(model.fit(rows, TARGETS["binary"]), tmp_path / "model.skops")
    assert (load_model(tmp_path / "model.skops").predict_proba(rows) == model.predict_proba(rows)).all()
