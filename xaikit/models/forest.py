"""Tree ensembles as flat arrays."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xaikit.models import kernels
from xaikit.models.links import Link, explained_output, link_for
from xaikit.models.routes import Route


class Trees(NamedTuple):
    """All the nodes of all the trees. A value at most the threshold goes left; a leaf has left < 0."""

    root: np.ndarray
    score_of: np.ndarray
    """For each node, the score that its tree adds to: boosting grows trees for each class."""
    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    gap_goes_left: np.ndarray
    value: np.ndarray
    """(nodes, outputs) where the trees hold probabilities; else (nodes, 1)."""
    depth: int


@dataclass(frozen=True)
class Forest:
    trees: Trees
    bias: np.ndarray
    link: Link
    precision: type[np.floating]
    """The library rounds inputs to this before it compares them, which decides values on a threshold."""

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.astype(self.precision), dtype=float)

    def walk(
        self,
        kept: np.ndarray,
        removed: np.ndarray,
        route: Route,
        outputs: np.ndarray,
        origins: np.ndarray | None = None,
    ) -> np.ndarray:
        """`origins` gives the feature that each input comes from, where they are not the same."""
        origins = np.arange(removed.shape[1]) if origins is None else origins
        bits = kernels.kept_bits(route.toggles, route.stops, route.features(origins))
        columns = outputs * (self.link == "identity")
        ends = self.rounded(kept), self.rounded(removed)
        scores = kernels.walk_trees(self.trees, *ends, origins, bits, len(route.stops), columns)
        scores += self.bias[:, None, None]
        return scores[:, 0] if self.link == "identity" else explained_output(scores, self.link, outputs)


def from_averaged(model: Any) -> Forest:
    """A decision tree, a random forest or extra trees."""
    members = [member.tree_ for member in getattr(model, "estimators_", [model])]
    trees = _joined([_sklearn_nodes(tree, 1 / len(members)) for tree in members], scores_per_round=1)
    return Forest(trees, np.zeros(1), "identity", np.float32)


def from_gradient_boosting(model: Any) -> Forest:
    members = [_sklearn_nodes(member.tree_, model.learning_rate) for member in model.estimators_.ravel()]
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    link = link_for(len(getattr(model, "classes_", ())))
    return Forest(_joined(members, len(bias)), bias.astype(float), link, np.float32)


def from_histogram_boosting(model: Any) -> Forest | None:
    if model.is_categorical_ is not None:
        return None
    members = [
        {
            "left": np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
            "right": nodes["right"],
            "feature": nodes["feature_idx"],
            "threshold": nodes["num_threshold"],
            "gap_goes_left": nodes["missing_go_to_left"],
            "value": nodes["value"][:, None],
            "depth": nodes["depth"].max(),
        }
        for nodes in (tree.nodes for trees in model._predictors for tree in trees)
    ]
    bias = model._baseline_prediction.ravel().astype(float)
    return Forest(
        _joined(members, len(bias)), bias, link_for(len(getattr(model, "classes_", ()))), np.float64
    )


def _sklearn_nodes(tree: Any, weight: float) -> dict[str, Any]:
    return {
        "left": tree.children_left,
        "right": tree.children_right,
        "feature": tree.feature,
        "threshold": tree.threshold,
        "gap_goes_left": tree.missing_go_to_left,
        "value": tree.value[:, 0, :] * weight,
        "depth": tree.max_depth,
    }


def _joined(members: list[dict[str, Any]], scores_per_round: int) -> Trees:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([member[name] for member in members]).astype(dtype, copy=False)

    sizes = np.array([len(member["left"]) for member in members])
    root = np.cumsum(sizes) - sizes
    shift = np.repeat(root, sizes).astype(np.int32)
    left = column("left", np.int32)
    return Trees(
        root=root,
        score_of=np.repeat(np.arange(len(members), dtype=np.int32) % scores_per_round, sizes),
        left=np.where(left < 0, left, left + shift),
        right=column("right", np.int32) + shift,
        feature=column("feature", np.int32).clip(0),
        threshold=column("threshold", np.float64),
        gap_goes_left=column("gap_goes_left", np.bool_),
        value=column("value", np.float64),
        depth=int(max(member["depth"] for member in members)),
    )
