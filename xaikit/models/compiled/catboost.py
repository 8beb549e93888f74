"""CatBoost's trees, read from the JSON that it exports."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from xaikit.models.compiled.forest import Forest, Nodes
from xaikit.models.compiled.links import link_for

LEAF_INDEX_CELLS = 1 << 22
MOST_VALUES = 1 << 24
"""Each class gets a copy of each tree, with a column of values for every class."""


@dataclass(frozen=True)
class CategoryFlags:
    """A flag for each split on a category. CatBoost itself says which side a value takes.

    In a symmetric tree each split is one bit of the leaf's index, so its hashes and statistics need no copy.
    """

    model: Any
    columns: np.ndarray
    """For each flag, the column that it tests."""
    trees: np.ndarray
    bits: np.ndarray
    """With `trees`, one place where that split occurs."""
    _met: dict[tuple[int, str], np.ndarray] = field(default_factory=dict)

    def __call__(self, inputs: Any) -> np.ndarray:
        """The flags, and then the inputs as numbers."""
        frame, categories = pd.DataFrame(inputs), self.model.get_cat_feature_indices()
        numbers = np.zeros((len(frame), len(self.columns) + frame.shape[1]))
        measured = np.setdiff1d(np.arange(frame.shape[1]), categories)
        numbers[:, len(self.columns) + measured] = frame.iloc[:, measured].to_numpy(float, na_value=np.nan)
        for j in np.unique(self.columns).tolist():
            codes, values = pd.factorize(frame.iloc[:, j], use_na_sentinel=False)
            # By repr, since True and 1 are one key to Python and two categories to CatBoost.
            self._ask(j, [value for value in values if (j, repr(value)) not in self._met], frame.shape[1])
            flags = np.array([self._met[j, repr(value)] for value in values])
            numbers[:, np.flatnonzero(self.columns == j)] = flags[codes]
        return numbers

    def _ask(self, j: int, values: list[Any], width: int) -> None:
        from catboost import Pool

        own, size = self.columns == j, max(LEAF_INDEX_CELLS // self.model.tree_count_, 1)
        categories = self.model.get_cat_feature_indices()
        for start in range(0, len(values), size):
            some = values[start : start + size]
            cells = np.zeros((len(some), width), dtype=object)
            cells[:, j] = some
            leaves = self.model.calc_leaf_indexes(Pool(cells, cat_features=categories), thread_count=1)
            flags = (leaves[:, self.trees[own]] >> self.bits[own]) & 1
            self._met.update({(j, repr(value)): line for value, line in zip(some, flags, strict=True)})


def from_catboost(model: Any) -> Forest | None:
    """None where a split depends on several columns at once, or on text."""
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        return None
    if model.get_tree_leaf_counts().sum() * len(model.classes_) ** 2 > MOST_VALUES:
        return None
    with TemporaryDirectory() as folder:
        model.save_model(path := f"{folder}/model.json", "json")
        exported = msgspec.json.decode(Path(path).read_bytes())
    about, symmetric = exported["features_info"], exported.get("oblivious_trees")
    if (tested := _tested_columns(about)) is None or (symmetric is None and model.get_cat_feature_indices()):
        return None
    places = {
        split["split_index"]: (number, bit)
        for number, tree in enumerate(symmetric or ())
        for bit, split in enumerate(tree["splits"] or ())
        if split["split_type"] != "FloatFeature"
    }
    flag_of = {index: flag for flag, index in enumerate(places)}

    def test(split: dict[str, Any]) -> tuple[int, float, bool]:
        if split["split_index"] in flag_of:
            return flag_of[split["split_index"]], 0.5, True
        column = about["float_features"][split["float_feature_index"]]
        return (
            len(places) + column["flat_feature_index"],
            split["border"],
            column["nan_value_treatment"] != "AsTrue",
        )

    scale, bias = exported["scale_and_bias"]
    if symmetric is None:
        trees = [_nested_nodes(tree, test) for tree in exported["trees"]]
    else:
        trees = [
            _symmetric_nodes(list(alike), test)
            for _, alike in groupby(symmetric, lambda tree: len(tree["splits"] or ()))
        ]
    members = [
        tree._replace(value=scale * tree.value[:, score, None], score=tree.score + score)
        for tree in trees
        for score in range(tree.value.shape[1])
    ]
    scores = trees[0].value.shape[1]
    if (link := link_for(len(model.classes_))) == "identity" and scores > 1:
        return None
    forest = Forest.of(members, np.resize(bias, scores), "softmax" if scores > 1 else link, np.float32)
    if not model.get_cat_feature_indices():
        return forest
    where = np.array(list(places.values()), np.intp).reshape(-1, 2)
    columns = np.array([tested[index] for index in places], np.intp)
    return replace(forest, category_flags=CategoryFlags(model, columns, *where.T))


def _tested_columns(about: dict[str, Any]) -> list[int] | None:
    """The column behind each split: those on numbers come first, then one-hot ones, then statistics."""
    categories = about.get("categorical_features", ())
    tested = [
        one["flat_feature_index"] for one in about.get("float_features", ()) for _ in one["borders"] or ()
    ]
    tested += [one["flat_feature_index"] for one in categories for _ in one.get("values", ())]
    for statistic in about.get("ctrs", ()):
        element, *others = statistic["elements"]
        if others or element["combination_element"] != "cat_feature_value":
            return None
        tested += [categories[element["cat_feature_index"]]["flat_feature_index"]] * len(statistic["borders"])
    return tested


def _symmetric_nodes(trees: list[dict[str, Any]], test: Any) -> Nodes:
    """Trees of one depth, level by level. The last test, the highest bit of a leaf's index, is the root."""
    tests = np.array([[*map(test, reversed(tree["splits"] or ())), (0, 0, 0)] for tree in trees], float)
    widths = 1 << np.arange(tests.shape[1])
    left = np.append(np.arange(1, widths.sum(), 2), np.full(widths[-1], -1))
    leaves = np.reshape([tree["leaf_values"] for tree in trees], (len(trees), widths[-1], -1))
    values = np.hstack([np.zeros_like(leaves[:, 1:]), leaves]).reshape(-1, leaves.shape[2])
    nodes = _nodes(np.tile(left, len(trees)), tests.repeat(widths, axis=1).reshape(-1, 3), values)
    return nodes._replace(score=np.zeros(len(trees), int), sizes=np.full(len(trees), len(left)))


def _nested_nodes(root: dict[str, Any], test: Any) -> Nodes:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    tests = np.array([test(node["split"]) if "split" in node else (0, 0, 0) for node in nodes], float)
    values = np.broadcast_arrays(*(np.atleast_1d(node.get("value", 0.0)) for node in nodes))
    return _nodes(np.array(left), tests, np.array(values, float))


def _nodes(left: np.ndarray, tests: np.ndarray, values: np.ndarray) -> Nodes:
    feature, threshold, gap_goes_left = tests.T
    return Nodes(left, left + 1, feature, threshold, gap_goes_left, values)
