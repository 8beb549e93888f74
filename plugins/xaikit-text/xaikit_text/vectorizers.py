"""A scikit-learn vectorizer's matrix for many variants of a text, which is tokenised only once."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from xaikit_text.words import Text, Variants

LONGEST_NGRAM = 4
"""Longer ones could overflow their integer codes."""


class QuickVectorizer:
    """Gives what `vectorizer.transform` gives, by counting token numbers in place of parsing strings."""

    def __init__(self, vectorizer: Any) -> None:
        self.vectorizer = vectorizer
        self._prepare, self._tokenize = vectorizer.build_preprocessor(), vectorizer.build_tokenizer()
        self._stop_words = vectorizer.get_stop_words() or ()
        self._tokens_of = lru_cache(maxsize=256)(self._tokens)

    @staticmethod
    def takes(step: Any) -> bool:
        """Only the stock rules, under which deleting a word cannot change the other words' tokens."""
        if type(step) not in (CountVectorizer, TfidfVectorizer) or not hasattr(step, "vocabulary_"):
            return False
        rules, usual = ("input", "analyzer", "preprocessor", "tokenizer", "token_pattern"), CountVectorizer()
        is_usual = all(getattr(step, rule) == getattr(usual, rule) for rule in rules)
        return is_usual and step.ngram_range[0] >= 1 and step.ngram_range[1] <= LONGEST_NGRAM

    def transform(self, batch: Any) -> Any:
        if not isinstance(batch, Variants) or (tokens := self._tokens_of(batch.text)) is None:
            return self.vectorizer.transform(batch.tolist())
        names, numbers, word_of = tokens
        variant, place = np.nonzero(batch.keeps(word_of))
        low, high = self.vectorizer.ngram_range
        ngrams = [self._ngrams(names, numbers[place], variant, size) for size in range(low, high + 1)]
        rows, columns = map(np.concatenate, zip(*ngrams, strict=True))
        shape = len(batch), len(self.vectorizer.vocabulary_)
        cells = rows.astype(np.int32), columns.astype(np.int32)
        return self._weighted(sparse.csr_matrix((np.ones(len(rows), self.vectorizer.dtype), cells), shape))

    def _tokens(self, text: Text) -> tuple[list[str], np.ndarray, np.ndarray] | None:
        """The distinct tokens, and each token's number and word. None if tokens reach across words."""
        own = {piece: self._tokenize(self._prepare(piece)) for piece in set(text.pieces)}
        pairs = [
            (token, word)
            for piece, word in zip(text.pieces, text.word_of, strict=True)
            for token in own[piece]
        ]
        whole = self._tokenize(self._prepare("".join(text.pieces)))
        stay_apart = all(map(self._prepare, set(text.pieces[2:-1:2])))
        if not stay_apart or whole != [token for token, _ in pairs]:
            return None
        pairs = [pair for pair in pairs if pair[0] not in self._stop_words]
        number = {name: place for place, name in enumerate(dict.fromkeys(token for token, _ in pairs))}
        numbers, word_of = np.array([(number[token], word) for token, word in pairs], int).reshape(-1, 2).T
        return list(number), numbers, word_of

    def _ngrams(
        self, names: list[str], numbers: np.ndarray, variant: np.ndarray, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The variant and the column of each known run of `size` tokens."""
        starts = np.flatnonzero(variant[: max(len(variant) - size + 1, 0)] == variant[size - 1 :])
        shape = (max(len(names), 1),) * size
        codes = np.ravel_multi_index([numbers[starts + step] for step in range(size)], shape)
        distinct, places = (
            (np.arange(len(names)), codes) if size == 1 else np.unique(codes, return_inverse=True)
        )
        terms = (
            " ".join(names[number] for number in run)
            for run in np.transpose(np.unravel_index(distinct, shape)).tolist()
        )
        columns = np.array([self.vectorizer.vocabulary_.get(term, -1) for term in terms], int)[places]
        return variant[starts][columns >= 0], columns[columns >= 0]

    def _weighted(self, counts: Any) -> Any:
        vectorizer = self.vectorizer
        if vectorizer.binary:
            counts.data.fill(1)
        if not isinstance(vectorizer, TfidfVectorizer):
            return counts
        weights = counts if counts.dtype.kind == "f" else counts.astype(float)
        if vectorizer.sublinear_tf:
            weights.data = 1 + np.log(weights.data)
        if vectorizer.use_idf:
            weights.data *= vectorizer.idf_[weights.indices]
        return normalize(weights, vectorizer.norm, copy=False) if vectorizer.norm else weights
