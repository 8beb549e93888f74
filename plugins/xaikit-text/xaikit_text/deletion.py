"""What "without this word" means: it is deleted, and the spaces and punctuation stay."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from xaikit import Case, Game, Imputer
from xaikit_text.words import Text, Variants


@dataclass(frozen=True)
class Deletion(Imputer):
    title: str = "deleting words"
    inputs: tuple[str, ...] = ("text",)

    def game(self, case: Case) -> Game:
        text_of = cache(lambda row: Text.of(str(case.rows[row])))

        def values_of(row: int, coalitions: np.ndarray) -> np.ndarray:
            bits = np.ascontiguousarray(np.packbits(coalitions, axis=1))
            keys = bits.view(f"V{bits.shape[1]}")[:, 0]
            _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
            outputs = case.model.evaluate(Variants(text_of(row), coalitions[distinct]))
            return outputs[places, case.outputs[row]]

        return lambda rows, coalitions: np.array(list(map(values_of, rows, coalitions)))
