"""Bounds on a result's figures, so that a comparison can fail a CI job."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.plugins.registry import Registry
from xaikit.report.sentences import headline_k

_OF_MODELS = {
    "test_score": ("black_box", "test_score"),
    "white_box_score": ("white_box", "test_score"),
    "fidelity": ("white_box", "fidelity"),
}
_OTHER_FAILURES = ("plugin ", "metric ", "check ", "ladder of ", "modality ", "imputer ")
_BOUND = re.compile(r"(?:(?P<explainers>.+)/)?(?P<metric>[^/@=]+?)(?:@(?P<k>\d+))?\s*=(?P<least>[^=]+)")


@dataclass(frozen=True)
class Bound:
    """The least that a figure may be, written as in "lime,shap/feature_agreement@3=0.6"."""

    metric: str
    least: float
    k: int | None = None
    explainers: tuple[str, ...] = ()
    """Only figures that involve all of these are held to the bound."""

    @classmethod
    def parse(cls, text: str, registry: Registry) -> "Bound":
        found = _BOUND.fullmatch(text.strip())
        try:
            least = float(found["least"]) if found else math.nan
        except ValueError:
            least = math.nan
        if found is None or not math.isfinite(least):
            raise XaikitError(f"cannot read the bound {text!r}; write it as in feature_agreement@3=0.6")
        known = {
            _folded(name): name
            for name in (
                *registry.names("metric"),
                *registry.names("check"),
                *registry.names("imputer"),
                *_OF_MODELS,
            )
        }
        if _folded(found["metric"]) not in known:
            raise unknown_name("metric", found["metric"], known.values())
        explainers = (
            tuple(name.strip() for name in found["explainers"].split(",")) if found["explainers"] else ()
        )
        return cls(
            known[_folded(found["metric"])], least, int(found["k"]) if found["k"] else None, explainers
        )

    def shortfalls(self, data: dict[str, Any]) -> list[str]:
        """A sentence for each figure under the bound. A figure that was not measured never passes."""
        figures = list(self._figures(data))
        found = [
            f"{what} is {value:.4g}, under {self.least:g}" for what, value in figures if value < self.least
        ]
        if not figures:
            at = "" if self.k is None else f"@{self.k}"
            return [
                f"{self.metric}{at} was not measured"
                + f" for {' and '.join(self.explainers)}" * bool(self.explainers)
            ]
        if self.metric not in _OF_MODELS and not self.explainers:
            own = f"check {self.metric} of "
            failed = [name.removeprefix(own) for name in data["failures"]]
            failed = [name for name in failed if not name.startswith(_OTHER_FAILURES)]
            found += [f"{self.metric} was not measured for {name}, which failed" for name in failed]
        return found

    def _figures(self, data: dict[str, Any]) -> Iterator[tuple[str, float]]:
        if self.metric in _OF_MODELS:
            part, key = _OF_MODELS[self.metric]
            if (value := (data[part] or {}).get(key)) is not None:
                yield self.metric, value
        wanted = {name.casefold() for name in self.explainers}
        for record in data["checks"]:
            if record["check"] == self.metric and (not wanted or record["explainer"].casefold() in wanted):
                yield f"{self.metric} of {record['explainer']}", record["mean"]
        uses_k = data["metrics"].get(self.metric, {}).get("uses_k")
        k = headline_k(data) if self.k is None else self.k
        for record in data["agreement"]:
            pair = {record["a"].casefold(), record["b"].casefold()}
            if record["metric"] == self.metric and wanted <= pair and (record["k"] == k or not uses_k):
                name = f"{self.metric}@{k}" if uses_k else self.metric
                yield f"{name} of {record['a']} and {record['b']}", record["mean"]


def _folded(name: str) -> str:
    return name.strip().casefold().replace("-", "_")
