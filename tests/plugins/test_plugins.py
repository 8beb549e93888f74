import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from importlib import invalidate_caches

import numpy as np
import pytest

import xaikit
from xaikit.cli import main
from xaikit.explainers.shap import Shap
from xaikit.plugins.registry import Registry
from xaikit.testing import check_plugin

QUICK = ["compare", "--dataset", "iris", "--model", "linear", "--rows", "5", "--out", "out"]
OFFER = """
from xaikit import Entry, Explanation, hookimpl

class Mine:
    def explain(self, case):
        return {answer}

@hookimpl
def xaikit_explainers():
    return [Entry("mine", "a test", Mine)]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on the import path what pip would: a module, and metadata that names its entry point."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def install(module, code=None, point="mine"):
        modules.append(module)
        metadata = tmp_path / f"{module}-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[xaikit]\n{point} = {module}\n")
        if code is not None:
            (tmp_path / f"{module}.py").write_text(code)
        invalidate_caches()

    yield install
    for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
        del sys.modules[name]


def test_a_new_plugin_passes_its_own_test_and_appears_in_the_list_and_the_report(install, tmp_path, capsys):
    assert main(["new-plugin", "Fresh_Idea", "--out", "."]) == 0
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    ((point, module),) = project["entry-points"]["xaikit"].items()
    install(module, point=point)
    assert len((tmp_path / module / "explainer.py").read_text().splitlines()) <= 15
    exec(compile((tmp_path / f"tests/test_{module}.py").read_text(), "test", "exec"), found := {})  # noqa: S102
    found["test_the_plugin_keeps_xaikits_contract"]()
    capsys.readouterr()
    assert main(["list"]) == 0
    assert "fresh-idea" in capsys.readouterr().out
    assert main([*QUICK, "--explainers", "fresh-idea,shap"]) == 0
    assert list(xaikit.load("out").explanations) == ["fresh-idea", "shap"]
    assert "fresh-idea" in (tmp_path / "out/report.html").read_text()


def test_a_plugin_takes_the_place_of_a_built_in_of_its_name(install, tmp_path):
    assert main(["new-plugin", "occlusion", "--out", "."]) == 0
    install("xaikit_occlusion", point="occlusion")
    assert Registry.installed().load("explainer", "occlusion").__module__ == "xaikit_occlusion.explainer"
    assert main(["check-plugin", "occlusion"]) == 0
    install("rival", OFFER.replace('"mine"', '"occlusion"').format(answer=0), point="rival")
    with pytest.raises(xaikit.XaikitError, match="both offer"):
        Registry.installed().entry("explainer", "occlusion")


@pytest.mark.parametrize(
    ("name", "message"),
    [("taken", "already exists"), ("lime", "already an explainer"), ("../x", "cannot name")],
)
def test_a_new_plugin_overwrites_nothing(tmp_path, monkeypatch, capsys, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken/mine").mkdir(parents=True)
    assert main(["new-plugin", name]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine"]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("import absent_library", "absent_library"),
        ("raise SystemExit('no licence')", "no licence"),
        (OFFER.replace("xaikit_explainers", "xaikit_explainer").format(answer=0), "unknown hook"),
        (OFFER.replace(", Mine)", ", 'absent_library:Mine')").format(answer=0), "absent_library"),
        (OFFER.format(answer="1 / 0"), "ZeroDivisionError"),
        (OFFER.format(answer="Explanation(case.rows * float('nan'))"), "NaN"),
        (OFFER.format(answer="Explanation(case.rows.T)"), "shape"),
        (OFFER.format(answer="Explanation(case.rows, unit='slopes')"), "did you mean 'slope'"),
        (OFFER.format(answer="Explanation(case.rows, words=[])"), "one entry for each row"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_plugin_is_named_and_the_rest_of_the_run_is_kept(install, capsys, code, why):
    install("broken", code)
    assert main([*QUICK, "--explainers", "mine,shap"]) == 0
    result = xaikit.load("out")
    assert list(result.explanations) == ["shap"]
    assert why in result.failures["mine"]
    assert "mine failed" in capsys.readouterr().out
    assert main(["check-plugin", "mine"]) == 1
    assert why in capsys.readouterr().out


@pytest.mark.parametrize("second_point", ["mine", "other"])
def test_two_plugins_with_one_name_are_both_named(install, capsys, second_point):
    install("first", OFFER.format(answer="Explanation(case.rows)"))
    install("second", OFFER.format(answer="Explanation(case.rows)"), second_point)
    assert main([*QUICK, "--explainers", "mine,shap"]) == 2
    error = capsys.readouterr().err
    assert "both offer the explainer 'mine'" in error
    assert all(name in error for name in (["first", "second"] if second_point == "mine" else ["other"]))
    main(["list"])
    assert "2 plugins offer the explainer 'mine'" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name",
    [
        "lime",
        "lime:discretize=false:samples=500",
        "shap",
        "shap-conditional",
        "local-slope",
        "iris",
        "linear",
        "rank_agreement",
        "reliance",
        "direction",
        "conditional",
        "table",
    ],
)
def test_what_ships_with_xaikit_passes_the_checks(name, capsys):
    assert main(["check-plugin", name]) == 0
    assert capsys.readouterr().out.count("ok  ") > 1


@dataclass
class Spoiled:
    spoil: object

    def explain(self, case):
        return replace(Shap().explain(case), values=self.spoil(case, Shap().explain(case).values))


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda case, values: values + np.random.default_rng().normal(0, 1e-3, values.shape), "one seed"),
        (lambda case, values: (case.background.sort(axis=0), values)[1], "changed case.background"),
        (lambda case, values: values[:, ::-1], "linear model"),
        (lambda case, values: values[::-1], "linear model"),
        (lambda case, values: -values, "linear model"),
        (lambda case, values: Shap().explain(replace(case, outputs=0 * case.outputs)).values, "Case.outputs"),
        (lambda case, values: (case.model(case.rows + 0.1), values)[1], "Case.discrete"),
    ],
)
def test_the_checks_catch_each_kind_of_fault(spoil, check):
    with pytest.raises(AssertionError, match=check):
        check_plugin(Spoiled(spoil))


def test_a_run_on_a_stock_model_imports_no_optional_library():
    code = (
        "import sys, xaikit; xaikit.compare(dataset='iris', explainers='lime', rows=2); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"torch", "xgboost", "lightgbm", "catboost", "skops"}.isdisjoint(loaded.split())


def new_plugin(install, folder, name, kind):
    assert main(["new-plugin", name, "--kind", kind, "--out", "."]) == 0
    install(f"xaikit_{name}", point=name)
    assert main(["check-plugin", name]) == 0
    return (folder / f"xaikit_{name}" / f"{kind}.py").read_text()


@pytest.mark.parametrize(
    ("kind", "title"), [("check", "Share of the top feature"), ("imputer", "Removal by the lowest")]
)
def test_a_plugins_check_or_imputer_appears_everywhere_under_its_title(
    install, tmp_path, capsys, kind, title
):
    assert len(new_plugin(install, tmp_path, "mine", kind).splitlines()) <= 20
    for bound, status in (("-1", 0), ("1.01", 1)):
        assert main([*QUICK, "--explainers", "shap", "--fail-under", f"mine={bound}"]) == status
        assert title in " ".join(capsys.readouterr().out.split())
    assert title in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert title in xaikit.study("iris", "tree", "shap", 2, rows=5).save("study").read_text(encoding="utf-8")
    pytest.importorskip("captum")
    model, images = Registry.installed().instance("modality", "image").example()
    on_images = xaikit.compare(model, images, explainers="shap", regions=4)
    assert "mine" in set(on_images.checks["check"])
    assert title in on_images.save("images").read_text(encoding="utf-8")


def test_shap_takes_a_plugins_imputer(install, tmp_path):
    new_plugin(install, tmp_path, "mine", "imputer")
    X = np.random.default_rng(0).normal(size=(30, 3))
    found = xaikit.explain(lambda t: t.sum(axis=1), X[:2], explainer="shap:imputer=mine", background=X)
    assert found.values == pytest.approx(X[:2] - X.min(axis=0))


def test_a_plugins_modality_is_explained_compared_and_reported(install, tmp_path):
    new_plugin(install, tmp_path, "signal", "modality")
    signals = np.random.default_rng(0).normal(size=(6, 16))
    model, data = (lambda batch: batch.sum(axis=1)), {"signals": signals}
    assert xaikit.explain(model, data).values == pytest.approx(signals.reshape(6, 8, 2).sum(axis=2))
    result = xaikit.compare(model, data)
    assert result.verdict["trust"] == ["shap"]
    assert "window 8" in result.save("out").read_text(encoding="utf-8")


CHECK = """
import numpy as np
from xaikit import Entry, hookimpl

class Mine:
    title = "Mine"
    def score(self, run):
        return {answer}

@hookimpl
def xaikit_checks():
    return [Entry("mine", "A test.", Mine)]
"""


@pytest.mark.parametrize(
    ("answer", "why"),
    [("1 / 0", "ZeroDivisionError"), ("run.case.rows", "each row"), ("np.full(2, 7)", "bounds")],
)
def test_a_broken_check_is_named_never_passes_a_gate_and_spares_the_rest(install, capsys, answer, why):
    install("broken", CHECK.format(answer=answer))
    assert main([*QUICK, "--explainers", "shap", "--fail-under", "reliance=0"]) == 0
    assert why in xaikit.load("out").failures["check mine of shap"]
    assert main([*QUICK, "--explainers", "shap", "--fail-under", "mine=0"]) == 1
    assert main(["check-plugin", "mine"]) == 1


def test_a_check_that_cannot_fail_does_not_conform(install, capsys):
    install("constant", CHECK.format(answer="np.ones(len(run.case.rows))"))
    assert main(["check-plugin", "mine"]) == 1
    assert "the same scores" in capsys.readouterr().out


def test_a_plugin_that_wraps_lime_has_its_ladder():
    class Wrapper:
        lime = xaikit.Lime()

        def explain(self, case):
            return self.lime.explain(case)

        def rungs(self, case):
            return self.lime.rungs(case)

    wrapped, plain = (
        xaikit.compare("tree", dataset="iris", explainers=[one], rows=5) for one in (Wrapper(), "lime")
    )
    assert len(wrapped.ladder) == 5
    assert wrapped.ladder.equals(plain.ladder)
