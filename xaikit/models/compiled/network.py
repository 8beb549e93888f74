"""Linear models and networks with one ReLU layer, where changing one feature needs no full pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xaikit.core.interface import Scale
from xaikit.models.black_box import ROUNDING
from xaikit.models.compiled.links import Link, explained_output, link_for
from xaikit.models.compiled.network_kernel import walk_network
from xaikit.models.routes import Route


def _own_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.broadcast_to(np.arange(matrix.shape[-1]), matrix.shape), matrix


@dataclass(frozen=True)
class Network:
    """scores = relu(inputs @ first + first_bias) @ last.T + last_bias; a linear model has no `last`."""

    first: np.ndarray
    first_bias: np.ndarray
    last: np.ndarray
    last_bias: np.ndarray
    link: Link
    cells: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = _own_columns
    """For each cell of a table, the input that it sets and the amount."""
    tolerance: float = ROUNDING

    def walk(
        self,
        kept: np.ndarray,
        removed: np.ndarray,
        route: Route,
        outputs: np.ndarray,
        origins: np.ndarray | None = None,
    ) -> np.ndarray:
        """`origins` gives the feature that each column comes from, where they are not the same."""
        origins = np.arange(removed.shape[1]) if origins is None else origins
        order = np.argsort(origins, kind="stable")
        starts = origins[order].searchsorted(np.arange(route.features(origins) + 1))
        weights = (self.first, self.first_bias, self.last, self.last_bias)
        layers: Any = tuple(np.ascontiguousarray(layer, dtype=float) for layer in weights)
        ends: Any = [tuple(part.take(order, axis=-1) for part in self.cells(end)) for end in (kept, removed)]
        scores = walk_network(layers, ends[0], ends[1], starts, route.toggles, route.stops)
        return explained_output(scores, self.link, outputs)

    def on_scale(self, scale: Scale) -> "Network":
        if self.link == "softmax":
            return replace(self, link="softmax log-odds" if scale == "log-odds" else "identity")
        signs = np.array([-1.0, 1.0])
        if len(self.last):
            last, bias = self.last * signs[:, None], self.last_bias * signs
            return replace(self, last=last, last_bias=bias, link="identity")
        return replace(self, first=self.first * signs, first_bias=self.first_bias * signs, link="identity")

    def after(self, scale: np.ndarray, shift: np.ndarray) -> "Network":
        """This network fed `inputs * scale + shift`."""
        return replace(
            self, first=self.first * scale[:, None], first_bias=self.first_bias + shift @ self.first
        )

    def rescaled(self, scale: float, shift: float) -> "Network":
        """This regression, with its output turned into `output * scale + shift`."""
        if len(self.last):
            return replace(self, last=self.last * scale, last_bias=self.last_bias * scale + shift)
        return replace(self, first=self.first * scale, first_bias=self.first_bias * scale + shift)


def from_linear(model: Any) -> Network:
    first = np.atleast_2d(model.coef_).T
    bias = np.broadcast_to(model.intercept_, first.shape[1])
    return Network(first, bias, np.empty((0, 0)), np.empty(0), link_for(len(getattr(model, "classes_", ()))))


def from_mlp(model: Any) -> Network | None:
    if len(model.coefs_) != 2 or model.activation != "relu":
        return None
    (first, last), (first_bias, last_bias) = model.coefs_, model.intercepts_
    return Network(first, first_bias, last.T, last_bias, link_for(len(getattr(model, "classes_", ()))))
