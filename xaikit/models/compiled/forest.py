"""Tree ensembles as flat arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from xaikit.core.interface import Scale
from xaikit.core.threads import slices
from xaikit.models.black_box import ROUNDING
from xaikit.models.compiled import forest_kernels as kernels
from xaikit.models.compiled.lanes import LANES, aligned_lines
from xaikit.models.compiled.links import Link, explained_output, link_for
from xaikit.models.routes import Route
from xaikit.models.units import Units

if TYPE_CHECKING:
    from xaikit.models.compiled.catboost import CategoryFlags

FULL_ENOUGH = 0.65
"""A walk that fills this share of its lanes gains nothing by sharing them."""
MOST_WRITTEN_INPUTS = 128
CACHED_NODES = 1 << 17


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


class Nodes(NamedTuple):
    """Trees end to end, each with its root first. As in `Trees`, but a child counts from its own root."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    gap_goes_left: np.ndarray
    value: np.ndarray
    score: Any = 0
    """The score that each adds to."""
    sets: Mapping[int, frozenset[int]] = {}
    """For each node that splits on categories, the codes that go right."""
    sizes: np.ndarray | None = None
    """The number of nodes in each, unless there is only one tree."""


@dataclass(frozen=True)
class Forest:
    trees: Trees
    bias: np.ndarray
    link: Link
    precision: type[np.floating]
    """The library rounds inputs to this before it compares them, which decides values on a threshold."""
    sets: tuple[tuple[int, frozenset[int]], ...] = ()
    """Each is an input and some of its codes. If there are any, the trees take `with_memberships`."""
    tolerance: float = ROUNDING
    category_flags: "CategoryFlags | None" = None
    """CatBoost's counterpart of `sets`. If it is there, the trees take the numbers that it gives."""

    @classmethod
    def of(
        cls,
        members: Sequence[Nodes],
        bias: np.ndarray,
        link: Link,
        precision: type[np.floating],
        tolerance: float = ROUNDING,
    ) -> "Forest":
        def column(name: str, dtype: type) -> np.ndarray:
            return np.concatenate([getattr(member, name) for member in members]).astype(dtype, copy=False)

        sizes = np.hstack([len(member.left) if member.sizes is None else member.sizes for member in members])
        starts = np.cumsum([0, *(len(member.left) for member in members[:-1])])
        root = np.cumsum(sizes) - sizes
        shift = np.repeat(root, sizes).astype(np.int32)
        left, right = column("left", np.int32), column("right", np.int32) + shift
        left = np.where(left < 0, left, left + shift)
        feature, threshold = column("feature", np.int32) * (left >= 0), column("threshold", np.float64)
        # A split on categories becomes one on a flag, and the flags come before the other inputs.
        sets: dict[tuple[int, frozenset[int]], int] = {}
        flags = {
            first + node: sets.setdefault((int(member.feature[node]), codes), len(sets))
            for first, member in zip(starts, members, strict=True)
            for node, codes in member.sets.items()
            if member.left[node] >= 0
        }
        feature += len(sets)
        feature[list(flags)], threshold[list(flags)] = list(flags.values()), 0.5
        level, depth = root, 0
        while len(level := level[left[level] >= 0]):
            level, depth = np.append(left[level], right[level]), depth + 1
        score_of = np.hstack([member.score for member in members]).repeat(sizes).astype(np.int32)
        gaps, values = column("gap_goes_left", np.bool_), column("value", np.float64)
        trees = Trees(root, score_of, left, right, feature, threshold, gaps, values, depth)
        return cls(trees, bias.astype(float), link, precision, tuple(sets), tolerance)

    @property
    def flagged_inputs(self) -> list[int] | None:
        """The input that each flag tests, or None if the trees take the model's own inputs."""
        if self.category_flags is not None:
            return self.category_flags.columns.tolist()
        return [j for j, _ in self.sets] or None

    def with_memberships(self, inputs: np.ndarray) -> np.ndarray:
        """The inputs, after a flag for each of `sets`. A gap stays a gap."""
        flags = [np.isin(inputs[:, j], list(codes)) + 0 * inputs[:, j] for j, codes in self.sets]
        return np.column_stack([*flags, inputs])

    def on_scale(self, scale: Scale) -> "Forest":
        if self.link == "identity":
            return replace(self, link="logit")
        if self.link == "softmax" and scale == "log-odds":
            return replace(self, link="softmax log-odds")
        # The output is now a sum over trees. A column of leaf values for each class makes that plain.
        trees, is_binary = self.trees, self.link == "logistic"
        to_classes = np.array([[-1.0, 1.0]]) if is_binary else np.eye(len(self.bias))
        value = trees.value * to_classes[trees.score_of]
        value[: np.append(trees.root, len(value))[1]] += self.bias @ to_classes
        trees = trees._replace(value=value, score_of=np.zeros_like(trees.score_of))
        return replace(self, trees=trees, bias=np.zeros(1), link="identity")

    def in_table_units(self, inputs: Units, target: Units) -> "Forest":
        """These trees, which were fitted on rescaled columns, with the table's own thresholds and values."""
        trees = self.trees
        shift, scale, limit = inputs.shift[trees.feature], inputs.scale[trees.feature], trees.threshold
        if self.precision is np.float32:
            # The largest number that is still at most the threshold once it has been rounded.
            below = _rounded_down(limit, np.float32)
            limit = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        threshold = limit * scale + shift
        threshold = np.where((threshold - shift) / scale > limit, np.nextafter(threshold, -np.inf), threshold)
        forest = replace(self, trees=trees._replace(threshold=threshold), precision=np.float64)
        if target.change_nothing:
            return forest
        trees = forest.trees._replace(value=trees.value * target.scale)
        return replace(forest, trees=trees, bias=self.bias * target.scale + target.shift)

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
        # Looked up here, so that an output which the trees lack raises, as the kernel would not.
        in_leaves = self.link in ("identity", "logit")
        columns = np.arange(self.trees.value.shape[1])[outputs * in_leaves]
        ends = [np.ascontiguousarray(end, self.precision) for end in (kept, removed)]
        bits = kernels.kept_bits(route.toggles, route.stops, route.features(origins))
        stops = len(route.stops)
        scores = np.zeros((len(kept), len(self.bias), len(removed), stops))
        walks = [self._splits, *ends, origins, bits, columns, aligned_lines(len(self.bias), LANES), scores]
        is_short = stops < FULL_ENOUGH * LANES * bits.shape[2]
        kernel = kernels.walk_one_by_one
        if stops == 1 or (is_short and len(origins) <= MOST_WRITTEN_INPUTS):
            kernel = kernels.walk_side_by_side
            walks += [columns.argsort(kind="stable"), aligned_lines(len(origins), LANES, self.precision)]
        # Few enough to stay in the processor's cache, and enough to repay writing the points out for them.
        trees = self.trees
        count = max(CACHED_NODES * len(trees.root) // len(trees.left), len(origins) // 2, 4)
        for some in slices(len(trees.root), min(count, kernels.MOST_TREES)):
            kernel(trees._replace(root=trees.root[some]), *walks)
        scores += self.bias[:, None, None]
        if self.link == "identity":
            return scores[:, 0]
        return explained_output(scores, self.link, outputs * (not in_leaves))

    @cached_property
    def _splits(self) -> np.ndarray:
        """What a walk needs of each node, in one place."""
        trees, cuts = self.trees, _rounded_down(self.trees.threshold, self.precision)
        # As a mask of bits, since a flag would be compiled to a branch that cannot be predicted.
        gaps = -trees.gap_goes_left.astype(np.int8)
        columns = [cuts, trees.left, trees.right, trees.feature.view(np.uint32), gaps]
        kinds, names = [column.dtype for column in columns], "cut,left,right,input,gap_goes_left"
        splits = np.rec.fromarrays(columns, formats=kinds, names=names, aligned=True)
        return np.asarray(splits)


def _rounded_down(values: np.ndarray, precision: type[np.floating]) -> np.ndarray:
    with np.errstate(over="ignore"):
        nearest = values.astype(precision)
        return np.where(nearest > values, np.nextafter(nearest, precision(-np.inf)), nearest)


def from_averaged(model: Any) -> Forest:
    """A decision tree, a random forest or extra trees."""
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    forest = Forest.of(list(map(_sklearn_nodes, trees)), np.zeros(1), "identity", np.float32)
    # In place, because with many classes a second copy of the values would be large.
    np.multiply(forest.trees.value, 1 / len(trees), out=forest.trees.value)
    return forest


def from_gradient_boosting(model: Any) -> Forest:
    members = [
        _sklearn_nodes(member.tree_, score)._replace(value=member.tree_.value[:, 0] * model.learning_rate)
        for trees in model.estimators_
        for score, member in enumerate(trees)
    ]
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    return Forest.of(members, bias, link_for(len(getattr(model, "classes_", ()))), np.float32)


def from_histogram_boosting(model: Any) -> Forest:
    members = [
        _histogram_nodes(tree, score) for trees in model._predictors for score, tree in enumerate(trees)
    ]
    link = link_for(len(getattr(model, "classes_", ())))
    return Forest.of(members, model._baseline_prediction.ravel(), link, np.float64)


def _sklearn_nodes(tree: Any, score: int = 0) -> Nodes:
    sides = tree.children_left, tree.children_right
    return Nodes(*sides, tree.feature, tree.threshold, tree.missing_go_to_left, tree.value[:, 0], score)


def _histogram_nodes(tree: Any, score: int) -> Nodes:
    nodes = tree.nodes
    left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
    splits = nodes["feature_idx"], nodes["num_threshold"], nodes["missing_go_to_left"]
    # It lists the categories that go left, as bits.
    sets = {
        node: frozenset(range(256)) - codes_in(tree.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        for node in np.flatnonzero(nodes["is_categorical"]).tolist()
    }
    return Nodes(left, nodes["right"], *splits, nodes["value"][:, None], score, sets)


def codes_in(words: np.ndarray) -> frozenset[int]:
    """The members of a set that is stored as bits, 32 to a word."""
    return frozenset(np.flatnonzero((words[:, None] >> np.arange(32)) & 1).tolist())
