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

PAPER_STOP_WORDS = """
    although and are because but for from has however it's nevertheless nor other that the unless while with
"""
"""Those of three letters or more that the program behind the paper leaves out."""
STOP_WORDS = f"""{PAPER_STOP_WORDS}
    about across after against along also among another any around been before being between both does during
    each had have her here hers herself him himself his how into its itself just not off onto our out over own
    she some such than their them themselves then there these they this those through too toward towards under
    upon very was were what when where which who whose will within without you your
"""
"""Function words only. General lists also drop "fire", "two" and "top", which say what a picture shows."""

_WORD = re.compile(r"[^\W\d_]+")


def build_vocabulary(
    training: Iterable[Photo], *, keep_stop_words: bool = False, paper: bool = False
) -> tuple[str, ...]:
    """The commonest words. The `paper` counts the images that have a word, and not its uses."""
    banned = () if keep_stop_words else (PAPER_STOP_WORDS if paper else STOP_WORDS).split()
    uses: Counter[str] = Counter()
    for photo in training:
        text = " ".join(photo.captions).lower()
        uses.update(set(re.sub(r'[,."]', "", text).split()) if paper else _WORD.findall(text))
    kept = [w for w, n in uses.items() if n >= FEWEST_USES and len(w) >= FEWEST_LETTERS and w not in banned]
    if not kept:
        raise XaikitError(f"no word occurs {FEWEST_USES} times in the training captions")
    return tuple(sorted(kept, key=lambda word: (-uses[word], word))[:VOCABULARY_SIZE])


def words_of(captions: Iterable[str], *, paper: bool = False) -> list[str]:
    """The `paper` joins captions with no space, which loses the last word of one that has no full stop."""
    if paper:
        return re.sub(r"[,.]", " ", "".join(captions)).lower().split()
    return _WORD.findall(" ".join(captions).lower())


class Labels:
    """Each photo's classes and words, kept as positions and spread into 0/1 columns on request."""

    def __init__(
        self, photos: Sequence[Photo], class_count: int, words: Sequence[str], *, paper: bool = False
    ) -> None:
        column = {word: class_count + place for place, word in enumerate(words)}
        self.class_count = class_count
        self.width = class_count + len(words)
        self._columns = [
            (
                *photo.classes,
                *{column[word] for word in words_of(photo.captions, paper=paper) if word in column},
            )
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
