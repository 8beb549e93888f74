"""How often the verdict is right, on cases where the right one is known.

python benchmarks/verdicts.py [--seeds 20] [--cases noisy,equal]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import xaikit
from xaikit.explainers.shap import Shap


@dataclass(frozen=True)
class Distorted:
    """SHAP times `sign`, plus noise in units of its mean absolute value."""

    sign: int = 1
    noise: float = 0.0
    stream: int = 0

    def explain(self, case: xaikit.Case) -> xaikit.Explanation:
        values = Shap().explain(case).values
        noise = np.random.default_rng([case.seed, self.stream]).normal(size=values.shape)
        return xaikit.Explanation(self.sign * values + self.noise * np.abs(values).mean() * noise)


def table(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.DataFrame(np.random.default_rng(seed).uniform(1, 5, size=(400, 5)), columns=list("abcuv"))
    return X, (X["a"] * X["b"] > 3 * X["c"]).rename("label")


def verdict_on(seed: int, **explainers: object) -> dict:
    return xaikit.compare(
        "random-forest", *table(seed), explainers={**explainers, "ge": "ge"}, seed=seed
    ).verdict


def noisy(seed: int) -> bool:
    return verdict_on(seed, noisy=Distorted(noise=1.0), good=Distorted(noise=0.1, stream=1))["trust"] == [
        "good"
    ]


def reversed_signs(seed: int) -> bool:
    return verdict_on(seed, reversed=Distorted(sign=-1), lime="lime")["trust"] == ["lime"]


def equal(seed: int) -> bool:
    verdict = verdict_on(seed, one=Distorted(noise=0.5), other=Distorted(noise=0.5, stream=1))
    return verdict["cannot_tell"] == "overlap" and verdict["shortcut"] is None


def shortcut(seed: int) -> bool:
    """The model was trained where `u` gave the label away. Here it does not."""
    X, y = table(seed + 1000)
    model = RandomForestClassifier(30, random_state=seed).fit(X.assign(u=X["u"] / 2 + 2.3 * y), y)
    verdict = xaikit.compare(model, *table(seed), seed=seed).verdict
    return verdict["cannot_tell"] == "no reference" and (verdict["shortcut"] or {}).get("features") == ["u"]


def pure_noise(seed: int) -> bool:
    X, y = table(seed)
    verdict = xaikit.compare(
        "random-forest", X, np.random.default_rng(seed).permutation(y), seed=seed
    ).verdict
    return verdict["cannot_tell"] == "no reference" and not verdict["trust"] and verdict["shortcut"] is None


CASES: dict[str, Callable[[int], bool]] = {
    case.__name__: case for case in (noisy, reversed_signs, equal, shortcut, pure_noise)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cases", default=",".join(CASES))
    options = parser.parse_args()
    for name in options.cases.split(","):
        print(
            f"{name}: right in {sum(map(CASES[name], range(options.seeds)))} of {options.seeds}", flush=True
        )
