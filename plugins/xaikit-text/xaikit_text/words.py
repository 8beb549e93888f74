"""A text as its words, and the texts that remain when some are removed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import regex

# Chinese and Japanese have no spaces, so each of their characters is a word. So is an emoji.
_ALONE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Emoji_Presentation}]"
_WORD = regex.compile(rf"((?={_ALONE}|\p{{Extended_Pictographic}}\uFE0F)\X|(?:(?!{_ALONE})\w)+)")


@dataclass(frozen=True, eq=False)
class Text:
    """As in the lime library, a feature is a distinct word, and removing it removes it everywhere."""

    pieces: list[str]
    """The words and what stands between them. Joined, they are the text."""
    words: list[str]
    word_of: np.ndarray
    """For each piece, its place in `words`; -1 for spaces and punctuation, which are never removed."""

    @classmethod
    def of(cls, text: str) -> "Text":
        pieces = _WORD.split(text)
        places = {word: place for place, word in enumerate(dict.fromkeys(pieces[1::2]))}
        word_of = np.full(len(pieces), -1)
        word_of[1::2] = [places[word] for word in pieces[1::2]]
        return cls(pieces, list(places), word_of)

    @cached_property
    def word_at(self) -> np.ndarray:
        """The same as `word_of`, for each character."""
        return self.word_of.repeat(list(map(len, self.pieces)))

    def for_report(self) -> list[tuple[str, int | None]]:
        pairs = zip(self.pieces, self.word_of.tolist(), strict=True)
        return [(piece, None if word < 0 else word) for piece, word in pairs if piece]


@dataclass(frozen=True, eq=False)
class Variants:
    """One text with different words removed. A model takes it as it takes an array of strings."""

    text: Text
    kept: np.ndarray
    """(variants, words)"""

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, some: slice) -> "Variants":
        return Variants(self.text, self.kept[some])

    @property
    def size(self) -> int:
        return len(self.kept) * len(self.text.pieces)

    def keeps(self, word_of: np.ndarray) -> np.ndarray:
        """(variants, pieces): whether each piece remains, given the word that it belongs to, or -1."""
        return np.hstack([self.kept, np.ones((len(self.kept), 1), dtype=bool)])[:, word_of]

    def tolist(self) -> list[str]:
        return ["".join(compress(self.text.pieces, own)) for own in self.keeps(self.text.word_of).tolist()]
