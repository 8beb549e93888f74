from itertools import combinations
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lime.lime_text import LimeTextExplainer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from xaikit_text.vectorizers import QuickVectorizer
from xaikit_text.words import Text, Variants

import xaikit
from xaikit.cli import main
from xaikit.testing import check_plugin

GOOD, BAD = ["good", "great", "lovely", "fresh"], ["bad", "cold", "rude", "not"]
PLAIN = ["the", "food", "was", "and", "staff", "very", "soup", "a", "we", "it", "is", "so"]
ODD = [
    "",
    "good",
    "?!",
    "Еда была очень good",
    "这家店很 good 吃",
    "खाना अच्छा था",
    "good😀bad ❤️ café™ x²y",
    "<script>alert(1)</script> good &amp; <b>bad</b>",
    "not good,\nnot good\tat all",
]


def reviews(count, seed=0, longest=9):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(GOOD + BAD + PLAIN, rng.integers(2, longest))) + "." for _ in range(count)]
    return texts, [int(sum(map(text.count, GOOD)) > sum(map(text.count, BAD))) for text in texts]


@pytest.fixture(scope="module")
def pipeline():
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=20)).fit(*reviews(300))


@pytest.fixture(scope="module")
def transformer():
    """A tiny BERT with random weights, large enough to matter."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    import tokenizers

    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "##s", *GOOD, *BAD, *PLAIN]
    inner = tokenizers.BertWordPieceTokenizer({name: place for place, name in enumerate(names)})
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner._tokenizer, pad_token="[PAD]")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(
        vocab_size=len(names), max_position_embeddings=24, initializer_range=0.3, **sizes
    )
    model = transformers.BertForSequenceClassification(config).eval()
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")


def second_class(transformer):
    def function(texts):
        answers = transformer(list(texts), top_k=None, truncation=True, max_length=24)
        return np.array([{one["label"]: one["score"] for one in own}["LABEL_1"] for own in answers])

    return function


def brute_force(function, words):
    def worth(kept):
        return function([" ".join(word for word in words if word in kept)])[0]

    count = len(words)
    table = {frozenset(kept): worth(kept) for size in range(count + 1) for kept in combinations(words, size)}
    return [
        sum(
            factorial(len(kept)) * factorial(count - len(kept) - 1) * (table[kept | {word}] - value)
            for kept, value in table.items()
            if word not in kept
        )
        / factorial(count)
        for word in words
    ]


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("text")


def test_shap_equals_brute_force_under_the_users_own_index(pipeline):
    texts = pd.Series(["the soup was not good", "rude", "very fresh food"], ["x", "y", "z"])
    table = xaikit.explain(pipeline, texts, explainer="shap").to_frame()
    assert list(table.columns) == ["row", "feature", "value"]
    for row, own in table.groupby("row"):
        assert own.feature.tolist() == texts[row].split()
        expected = brute_force(lambda batch: pipeline.predict_proba(batch)[:, 1], texts[row].split())
        np.testing.assert_allclose(own.value, expected, atol=1e-12)


@pytest.mark.parametrize("words", [5, 18])
def test_lime_is_as_close_to_the_library_as_the_library_is_to_itself(pipeline, words):
    text = " ".join(np.random.default_rng(1).permutation(GOOD + BAD + PLAIN)[:words])

    def library(seed):
        answer = LimeTextExplainer(random_state=seed).explain_instance(
            text, pipeline.predict_proba, num_features=words
        )
        return pd.Series(dict(answer.as_list()))

    ours = xaikit.explain(pipeline, [text], explainer="lime").to_frame().set_index("feature").value
    theirs = [library(seed) for seed in range(4)]
    itself = np.mean([(a - b).abs().mean() for a, b in combinations(theirs, 2)])
    assert np.mean([(ours - one).abs().mean() for one in theirs]) < 1.2 * itself


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(),
        TfidfVectorizer(ngram_range=(1, 3), sublinear_tf=True, stop_words="english", norm="l1"),
        TfidfVectorizer(ngram_range=(2, 2), use_idf=False, norm=None, strip_accents="ascii"),
        CountVectorizer(binary=True, lowercase=False, strip_accents="unicode"),
    ],
)
def test_counting_tokens_gives_the_vectorizers_own_matrix(vectorizer):
    texts = [*reviews(20, longest=30)[0], *ODD, "good—a—bad don't"]
    quick, rng = QuickVectorizer(vectorizer.fit(texts)), np.random.default_rng(0)
    for text in map(Text.of, texts):
        variants = Variants(text, rng.random((30, len(text.words))) < rng.random((30, 1)))
        expected = vectorizer.transform(variants.tolist()).toarray()
        np.testing.assert_allclose(quick.transform(variants).toarray(), expected, atol=1e-12)


def test_odd_and_long_texts_add_up_and_keep_their_words(pipeline):
    texts = [*ODD, " ".join(f"good w{number}" for number in range(600))]
    explanation = xaikit.explain(pipeline, texts)
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, pipeline.predict_proba(texts)[:, 1], atol=1e-9)
    words = explanation.to_frame().groupby("row").feature.agg(list)
    assert not {0, 2} & set(words.index)
    assert words[4] == ["这", "家", "店", "很", "good", "吃"]
    assert words[5] == texts[5].split()
    assert words[8] == ["not", "good", "at", "all"]
    for name in ("lime", "occlusion", "random"):
        assert xaikit.explain(pipeline, texts, explainer=name).to_frame().feature.tolist() == words.sum()
    assert xaikit.explain(pipeline, [""]).to_frame().empty


def test_functions_regressions_and_scores():
    texts, labels = reviews(100)
    counted = xaikit.explain(lambda batch: [text.count("good") for text in batch], "good, so good")
    assert counted.to_frame().set_index("feature").value.to_dict() == {"good": 2, "so": 0}
    for last, method in ((Ridge(), "predict"), (LinearSVC(), "decision_function")):
        model = make_pipeline(TfidfVectorizer(), last).fit(texts, labels)
        explanation = xaikit.compare(model, texts[:3], explainers="shap").explanations["shap"]
        assert explanation.scale == "value"
        total = explanation.base + explanation.values.sum(axis=1)
        np.testing.assert_allclose(total, getattr(model, method)(texts[:3]), atol=1e-9)


def test_a_comparison_scores_each_text_on_its_own_words(pipeline, tmp_path):
    texts = [*reviews(30, seed=1)[0], *ODD]
    result = xaikit.compare(pipeline, texts, explainers="lime,shap,occlusion,random", rows=100)
    assert result.failures == {}
    scores = result.scores.set_index("explainer")["mean"]
    assert scores["shap"] > 0.9
    assert abs(scores["random"]) < 0.3
    noise = result.agreement.query("a == 'shap' and b == 'random' and metric == 'rank_correlation'")
    assert abs(noise["mean"].item()) < 0.3
    alone = xaikit.compare(pipeline, texts[:1], explainers="occlusion").row_scores.score[0]
    assert result.row_scores.query("explainer == 'occlusion'").score.iloc[0] == pytest.approx(alone)
    page = result.save(tmp_path).read_text(encoding="utf-8")
    assert "<script>alert" not in page
    loaded = xaikit.load(tmp_path)
    assert ["".join(piece for piece, _ in row) for row in loaded.data["rows"]["pieces"]] == texts
    assert loaded.explanations["shap"].to_frame().equals(xaikit.explain(pipeline, texts).to_frame())


def test_the_command_takes_a_file_of_sentences(pipeline, tmp_path):
    import joblib

    pd.DataFrame(dict(zip(("review", "liked"), reviews(30), strict=True))).to_csv(
        tmp_path / "r.csv", index=False
    )
    joblib.dump(pipeline, tmp_path / "m.joblib")
    files = ["--dataset", tmp_path / "r.csv", "--model", tmp_path / "m.joblib", "--out", tmp_path / "out"]
    assert main(["compare", *map(str, files), "--target", "liked", "--rows", "4", "--no-cache"]) == 0
    assert len(xaikit.load(tmp_path / "out").data["rows"]["pieces"]) == 4


def test_the_manuals_example_runs(pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs/text.md").read_text(encoding="utf-8")
    names = {"xaikit": xaikit, "model": pipeline, "sentences": reviews(3)[0]}
    exec(page.split("```py\n")[1].split("```")[0], names)  # noqa: S102
    word = names["explanation"].to_frame().sort_values("value", key=abs).feature.iloc[-1]
    assert word in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert word in repr(names["explanation"])
    assert word in [label.get_text() for label in names["explanation"].plot().axes[0].get_yticklabels()]
    assert len(names["explanation"].to_shap()[1].values) == len(names["explanation"].row_features[1])


def test_a_study_takes_texts(pipeline):
    study = xaikit.study(
        {"reviews": reviews(30)}, pipeline, "shap,lime:num_features=2,random", 2, rows=8, jobs=1
    )
    assert study.table.failure.isna().all()
    assert study.ranking.explainer.tolist() == ["shap", "lime:num_features=2", "random"]


def test_files_of_images_and_rows_of_categories_are_no_texts():
    from xaikit_text.modality import Texts

    assert not Texts().accepts(["cat.jpg", "dog.png"])
    table = pd.DataFrame({"colour": ["red", "green"], "size": ["big", "small"]})
    explanation = xaikit.explain(
        lambda rows: 1.0 * (rows["colour"] == "red"), table.iloc[0], background=table
    )
    assert explanation.to_frame().feature.tolist() == ["colour", "size"]


@pytest.mark.parametrize(
    ("model", "texts", "message"),
    [
        (lambda batch: ["yes"] * len(batch), ["good"], "not labels"),
        (lambda batch: [1.0], ["good", "bad"], "one answer for each text"),
        (None, ["good"], "must be a fitted"),
        (len, ["good", None], "row 1 is missing"),
        (lambda batch: [0] * len(batch), [" ".join(map(str, range(5001)))], "the limit is 5,000"),
    ],
)
def test_bad_input_is_named(model, texts, message):
    with pytest.raises(xaikit.XaikitError, match=message):
        xaikit.explain(model, texts)


def test_shap_on_a_transformer_equals_brute_force_on_its_pipeline(transformer):
    words = ["the", "soups", "was", "not", "good"]
    expected = brute_force(second_class(transformer), words)
    assert np.abs(expected).max() > 0.01
    for model in (transformer, (transformer.model.train(), transformer.tokenizer)):
        np.testing.assert_allclose(xaikit.explain(model, [" ".join(words)]).values[0], expected, atol=1e-5)
    assert transformer.model.training
    transformer.model.eval()


def test_a_text_past_the_window_is_explained_as_far_as_it_is_read(transformer):
    texts = [" ".join(GOOD + PLAIN) * 5 + " rude", *ODD]
    with pytest.warns(UserWarning, match="reads 24 tokens"):
        explanation = xaikit.explain(transformer, texts)
    assert "rude" not in explanation.row_features[0]
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, second_class(transformer)(texts), atol=1e-5)


def test_integrated_gradients_equal_captums_on_the_embedding_layer(transformer):
    import torch
    from captum.attr import LayerIntegratedGradients

    model, tokens = transformer.model, transformer.tokenizer("soups not good.", return_tensors="pt").input_ids
    blank = torch.tensor([[2, 0, 0, 0, 0, 5, 3]])
    captum = LayerIntegratedGradients(lambda ids: model(ids).logits.softmax(1), model.get_input_embeddings())
    each = captum.attribute(tokens, blank, target=1).sum(dim=2)[0].detach().numpy()
    explanation = xaikit.explain(transformer, ["soups not good.", ""], explainer="integrated-gradients")
    np.testing.assert_allclose(explanation.values[0], [each[1] + each[2], each[3], each[4]], atol=1e-5)
