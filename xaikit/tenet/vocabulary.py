"""The words that TENet can answer with, and the labels that it learns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import torch

from xaikit.core.errors import XaikitError
from xaikit.data.images.annotations import Photo

VOCABULARY_SIZE = 1000
FEWEST_USES = 4
FEWEST_LETTERS = 3

_WORD = re.compile(r"[^\W\d_]+")


def words_of(captions: Iterable[str]) -> list[str]:
    return _WORD.findall(" ".join(captions).lower())


def build_vocabulary(training: Iterable[Photo], *, keep_stop_words: bool = False) -> tuple[str, ...]:
    """The paper's rule. It keeps "the" and "with", which raise the score and explain nothing."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    banned = () if keep_stop_words else ENGLISH_STOP_WORDS
    uses = Counter(word for photo in training for word in words_of(photo.captions))
    kept = [w for w, n in uses.items() if n >= FEWEST_USES and len(w) >= FEWEST_LETTERS and w not in banned]
    if not kept:
        raise XaikitError(f"no word occurs {FEWEST_USES} times in the training captions")
    return tuple(sorted(kept, key=lambda word: (-uses[word], word))[:VOCABULARY_SIZE])


class Labels:
    """Each photo's classes and words, kept as positions and spread into 0/1 columns on request."""

    def __init__(self, photos: Sequence[Photo], class_count: int, words: Sequence[str]) -> None:
        column = {word: class_count + place for place, word in enumerate(words)}
        self.class_count = class_count
        self.width = class_count + len(words)
        self._columns = [
            (*photo.classes, *{column[word] for word in words_of(photo.captions) if word in column})
            for photo in photos
        ]

    def __len__(self) -> int:
        return len(self._columns)

    def of(self, positions: Sequence[int]) -> torch.Tensor:
        """(photos, classes + words)."""
        rows = [row for row, position in enumerate(positions) for _ in self._columns[position]]
        labels = torch.zeros(len(positions), self.width)
        labels[rows, [column for position in positions for column in self._columns[position]]] = 1
        return labels

    def frequencies(self) -> torch.Tensor:
        """The share of photos with each label, smoothed so that none is 0 or 1."""
        counts = Counter(column for columns in self._columns for column in columns)
        return (torch.tensor([counts[column] for column in range(self.width)]) + 0.5) / (len(self) + 1)
