"""The random baseline."""

from dataclasses import dataclass
from typing import ClassVar
from zlib import crc32

import numpy as np

from xaikit.core.interface import Case, Explanation, Traits


@dataclass(frozen=True)
class Random:
    """Each value is standard normal noise. A check on which a method does not beat it says nothing."""

    traits: ClassVar = Traits(None, shares_noise=False, ignores_model=True)

    def explain(self, case: Case) -> Explanation:
        # The row is part of the seed. Otherwise a nearby row would get the same noise, and look stable.
        seeds = ([case.seed, place, crc32(np.asarray(row).tobytes())] for place, row in enumerate(case.rows))
        values = [np.random.default_rng(seed).normal(size=len(case.features)) for seed in seeds]
        return Explanation(np.array(values), method="standard normal noise")
