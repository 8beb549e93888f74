"""LIME and SHAP on text, against the libraries: agreement, and CPU seconds on one thread.

    python benchmarks/text.py REVIEWS.csv [--model tfidf|bigrams|HUB_NAME] [--texts N] [--words LOW HIGH]

The file has a column of sentences and one of labels. It needs the plugin xaikit-text.
"""

import argparse
import time
from functools import partial
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import shap
from lime.lime_text import LimeTextExplainer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits
from xaikit_text.words import Text, Variants

import xaikit


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def model_and_function(name, training):
    """The libraries get a function that answers in batches, which is their quickest ordinary use."""
    if name in ("tfidf", "bigrams"):
        vectorizer = TfidfVectorizer(ngram_range=(1, 1 + (name == "bigrams")))
        model = make_pipeline(vectorizer, LogisticRegression(C=10)).fit(*training.to_numpy().T.tolist())
        return model, lambda texts: model.predict_proba(list(texts))
    import torch
    import transformers

    torch.set_num_threads(1)
    model = transformers.pipeline("text-classification", name, top_k=None, device="cpu")

    @torch.no_grad()
    def function(texts):
        batches = (list(texts[start : start + 64]) for start in range(0, len(texts), 64))
        encoded = (model.tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
        return torch.cat([model.model(**inputs).logits for inputs in encoded]).softmax(1).numpy()

    return model, function


def brute_force(function, sentence):
    text = Text.of(sentence)
    count = len(text.words)
    subsets = [frozenset(kept) for size in range(count + 1) for kept in combinations(text.words, size)]
    texts = ["".join(p for p in text.pieces if p in kept or p not in text.words) for kept in subsets]
    worth = dict(zip(subsets, function(texts)[:, 1], strict=True))
    weight = [factorial(size) * factorial(count - size - 1) / factorial(count) for size in range(count)]
    return [
        sum(weight[len(kept)] * (worth[kept | {word}] - worth[kept]) for kept in subsets if word not in kept)
        for word in text.words
    ]


def of_shap(model, function, texts):
    ours, seconds = timed(lambda: xaikit.explain(model, texts, explainer="shap"))
    print(f"shap: xaikit {seconds:.3f} s")
    short = [(row, text) for row, text in enumerate(texts) if len(ours.row_features[row]) <= 8]
    gaps = [
        np.abs(ours.values[row, : len(v)] - v).max()
        for row, text in short
        if (v := brute_force(function, text))
    ]
    print(f"  largest gap to brute force on {len(gaps)} texts: {max(gaps, default=np.nan):.1e}")
    masker = shap.maskers.Text(r"\W+")
    peers = {"default (Partition)": (shap.Explainer(function, masker), {"batch_size": 64})}
    if hasattr(model, "tokenizer"):
        peers["default, on the pipeline"] = shap.Explainer(model), {}
    works = {name: partial(explainer, silent=True, **options) for name, (explainer, options) in peers.items()}
    if len(short) == len(texts):
        works["Exact"] = lambda some: [exact_by_library(function, Text.of(text)) for text in some]
    for name, work in works.items():
        work(["Good food"])  # compiles its kernels
        _, theirs = timed(partial(work, texts))
        print(f"  the library's {name}: {theirs:.3f} s, {theirs / seconds:.1f} times as long")


def exact_by_library(function, text):
    """Its default for text gives Owen values. Its Shapley values need a function of which words are kept."""
    ones = np.ones((1, len(text.words)))
    explainer = shap.explainers.Exact(lambda kept: function(Variants(text, kept > 0).tolist()), 0 * ones)
    return explainer(ones, silent=True)


def of_lime(model, function, texts, samples):
    def library(seed):
        explainer = LimeTextExplainer(random_state=seed, feature_selection="none")
        answers = (explainer.explain_instance(text, function, num_samples=samples) for text in texts)
        return pd.Series({(row, word): v for row, one in enumerate(answers) for word, v in one.as_list()})

    ours, seconds = timed(lambda: xaikit.explain(model, texts, explainer=f"lime:samples={samples}"))
    (first, theirs), second = timed(lambda: library(0)), library(1)
    ours = ours.to_frame().set_index(["row", "feature"]).value.rename_axis([None, None])
    print(f"lime: xaikit {seconds:.3f} s; the library {theirs:.3f} s, {theirs / seconds:.1f} times as long")
    gaps = [(first - other).abs().mean(skipna=False) for other in (ours, second)]
    print(f"  mean gap to the library: {gaps[0]:.5f}; the library's to itself: {gaps[1]:.5f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews")
    parser.add_argument("--model", default="tfidf")
    parser.add_argument("--texts", type=int, default=20)
    parser.add_argument("--words", type=int, nargs=2, default=(2, 100))
    parser.add_argument("--samples", type=int, default=5000)
    options = parser.parse_args()
    reviews = pd.read_csv(options.reviews).sample(frac=1, random_state=0)
    held_out, training = reviews.iloc[: len(reviews) // 3, 0], reviews.iloc[len(reviews) // 3 :]
    lengths = held_out.map(lambda text: len(Text.of(text).words))
    texts = held_out[lengths.between(*options.words)].tolist()[: options.texts]
    model, function = model_and_function(options.model, training)
    print(f"{len(texts)} texts of {np.mean([len(Text.of(text).words) for text in texts]):.1f} distinct words")
    with threadpool_limits(1):
        xaikit.explain(model, ["Good food"])  # imports
        of_shap(model, function, texts)
        of_lime(model, function, texts, options.samples)
