"""The further explainers of tables, on the forest or on a small torch network, and those of text."""

import pickle
from functools import partial

import xaikit
from features.feature import Feature, scaled
from features.inputs import SETTINGS, fitted
from features.tables import COMPARE, explain

TEXT = "compare --dataset {folder}/texts.csv --target y --model {folder}/words.pickle --rows {rows} --jobs 1"
TEXT += " --out {folder}/out --force --explainers "


def shapiq_copula(folder):
    """With as many model calls for each row: 100 for each of up to 50 coalitions."""
    from shapiq import KernelSHAP
    from shapiq.imputer import GaussianCopulaImputer

    forest, rows, X, _ = fitted(folder)

    def work(rows):
        game = GaussianCopulaImputer(lambda some: forest.predict_proba(some)[:, 1], X[:100], sample_size=100)
        return [KernelSHAP(len(row)).approximate(min(2 ** len(row), 50), game.fit(row)) for row in rows]

    return partial(scaled, work, rows)


def lime_slopes(samples, folder, **options):
    from lime.lime_tabular import LimeTabularExplainer

    forest, rows, X, _ = fitted(folder)

    def work(rows):
        lime = LimeTabularExplainer(X[:100], discretize_continuous=False, feature_selection="none", **options)
        return [lime.explain_instance(row, forest.predict_proba, num_samples=samples) for row in rows]

    return partial(scaled, work, rows)


def batched_occlusion(folder):
    """One call for all the changed rows, which is quicker than Captum's one for each feature."""
    import numpy as np

    forest, rows, X, _ = fitted(folder)
    removed = np.eye(X.shape[1] + 1, X.shape[1], -1, bool)

    def work():
        points = np.where(removed, X[:100, None], rows[:, None, None])
        outputs = forest.predict_proba(points.reshape(-1, X.shape[1]))[:, 1].reshape(points.shape[:3]).mean(1)
        return outputs[:, :1] - outputs[:, 1:]

    return work


def _network(folder):
    import torch
    from torch.nn import Linear, ReLU, Sequential

    _, rows, X, _ = fitted(folder)
    torch.manual_seed(0)
    network = Sequential(Linear(X.shape[1], 256), ReLU(), Linear(256, 256), ReLU(), Linear(256, 1))
    return network.eval(), rows.astype("float32"), X[:100].astype("float32")


def gradients(explainer, folder):
    network, rows, background = _network(folder)
    return partial(xaikit.explain, network, rows, explainer=explainer, background=background, jobs=1)


def captum(explainer, folder):
    """The same samples and baselines, in batches of 20 rows."""
    import torch
    from captum import attr

    network, *tables = _network(folder)
    rows, background = map(torch.tensor, tables)
    attribute = {
        "smoothgrad": partial(attr.NoiseTunnel(attr.Saliency(network)).attribute, nt_samples=25, abs=False),
        "input-x-gradient": attr.InputXGradient(network).attribute,
        "deeplift": partial(attr.DeepLiftShap(network).attribute, baselines=background),
        "gradient-shap": partial(attr.GradientShap(network).attribute, baselines=background, n_samples=200),
    }[explainer]
    size = len(rows) if explainer == "input-x-gradient" else 20
    return lambda: [attribute(batch.clone().requires_grad_()).detach() for batch in rows.split(size)]


def _texts(folder):
    import pandas as pd

    texts = pd.read_csv(folder / "texts.csv")["text"].tolist()
    return pickle.loads((folder / "words.pickle").read_bytes()), texts[: SETTINGS[folder.name]["rows"]]


def text(explainer, folder):
    return partial(xaikit.explain, *_texts(folder), explainer=explainer, jobs=1)


def stock_text(explainer, folder):
    import shap
    from lime.lime_text import LimeTextExplainer

    model, texts = _texts(folder)

    def work(texts):
        if explainer == "lime":
            lime = LimeTextExplainer(feature_selection="none")
            return [lime.explain_instance(one, model.predict_proba) for one in texts]
        return shap.Explainer(lambda some: model.predict_proba(list(some)), shap.maskers.Text(r"\W+"))(texts)

    return partial(scaled, work, texts)


def _on_forest(name, *peer):
    return Feature(partial(explain, name), f"{COMPARE} --explainers {name}", *peer)


FEATURES = {
    "shap-conditional": _on_forest("shap-conditional", "shapiq's copula", shapiq_copula),
    "local-slope": _on_forest("local-slope", "lime", partial(lime_slopes, 1000, sample_around_instance=True)),
    "lime-slopes": _on_forest("lime:discretize=false", "lime", partial(lime_slopes, 5000)),
    "occlusion": _on_forest("occlusion", "one batched call", batched_occlusion),
    "random": _on_forest("random"),
    **{
        name: Feature(
            partial(gradients, name),
            f"{COMPARE} --model mlp --explainers {name}",
            "Captum",
            partial(captum, name),
        )
        for name in ("smoothgrad", "input-x-gradient", "deeplift", "gradient-shap")
    },
    **{
        f"text-{name}": Feature(partial(text, name), TEXT + name, name, partial(stock_text, name))
        for name in ("lime", "shap")
    },
}
