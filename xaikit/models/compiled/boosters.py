"""XGBoost's and LightGBM's trees, read from the text in which each library saves them."""

from itertools import chain, groupby
from typing import Any

import msgspec
import numpy as np
from msgspec.json import decode
from scipy.special import logit

from xaikit.models.black_box import SINGLE_ROUNDING
from xaikit.models.compiled.forest import Forest, Nodes, codes_in
from xaikit.models.compiled.links import Link

_CATEGORICAL, _GAP_GOES_LEFT, _ZERO_IS_GAP, _NAN_IS_GAP = 1, 2, 4, 8  # LightGBM's decision_type


class _XGBoostTree(msgspec.Struct, gc=False):
    """Only these lists are parsed. The rest are statistics from training."""

    tree_param: dict[str, str]
    left_children: list[int]
    right_children: list[int]
    split_indices: list[int]
    split_conditions: list[float | None]
    default_left: list[int]
    categories: list[int]
    categories_nodes: list[int]
    categories_segments: list[int]
    categories_sizes: list[int]


def from_xgboost(model: Any) -> Forest | None:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    # Some releases write NaN, which is not JSON, as the threshold of a split on categories.
    learner = _members(_members(booster.save_raw("json").replace(b"NaN", b"null"))["learner"])
    grown, settings = _members(learner["gradient_booster"]), decode(learner["learner_model_param"])
    gap = getattr(model, "missing", None)
    is_plain = decode(grown["name"]) == "gbtree" and "weight_drop" not in (parts := _members(grown["model"]))
    if not is_plain or not (gap is None or np.isnan(gap)) or int(settings["num_target"]) > 1:
        return None
    # After early stopping an estimator leaves the later rounds out, but a Booster does not.
    best = None if booster is model else booster.attr("best_iteration")
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    trees = decode(parts["trees"], type=list[_XGBoostTree])[: decode(parts["iteration_indptr"])[rounds]]
    if not trees or any(int(tree.tree_param["size_leaf_vector"]) > 1 for tree in trees):
        return None
    bias = np.array(settings["base_score"].strip("[]").split(","), float)
    is_binary = decode(learner["objective"])["name"].startswith("binary:")
    return Forest.of(
        [_xgboost_nodes(trees, decode(parts["tree_info"])[: len(trees)])],
        logit(bias) if is_binary else np.resize(bias, max(int(settings["num_class"]), 1)),
        "logistic" if is_binary else "softmax" if int(settings["num_class"]) else "identity",
        np.float32,
        SINGLE_ROUNDING,
    )


def from_lightgbm(model: Any) -> Forest | None:
    text = getattr(model, "booster_", model).model_to_string().partition("\nend of trees")[0]
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in text.split("\nTree=")
    )
    scores, objective = int(header["num_class"]), header.get("objective", "")
    if not trees or "average_output" in header or (nodes := _lightgbm_nodes(trees, scores)) is None:
        return None
    link: Link = "logistic" if objective.startswith("binary") else "softmax" if scores > 1 else "identity"
    return Forest.of([nodes], np.zeros(scores), link, np.float64)


def _members(text: Any) -> dict[str, msgspec.Raw]:
    """Those of a JSON object, not yet parsed."""
    return decode(text, type=dict[str, msgspec.Raw])


def _xgboost_nodes(trees: list[_XGBoostTree], scores: list[int]) -> Nodes:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.array(list(chain.from_iterable(getattr(tree, name) for tree in trees)), dtype)

    sizes, sets = np.array([len(tree.left_children) for tree in trees]), dict[int, frozenset[int]]()
    for root, tree in zip((sizes.cumsum() - sizes).tolist(), trees, strict=True):
        spans = zip(tree.categories_nodes, tree.categories_segments, tree.categories_sizes, strict=True)
        sets |= {root + node: frozenset(tree.categories[start : start + size]) for node, start, size in spans}
    left, right, feature = (
        column(name, np.int32) for name in ("left_children", "right_children", "split_indices")
    )
    conditions = column("split_conditions", np.float32)
    # It sends left what is less than the threshold.
    below = np.nextafter(conditions, np.float32(-np.inf))
    values = np.where(left < 0, conditions, 0)[:, None]
    return Nodes(left, right, feature, below, column("default_left", bool), values, scores, sets, sizes)


def _lightgbm_nodes(trees: list[dict[str, str]], scores: int) -> Nodes | None:
    """It lists splits and leaves apart, and calls a leaf by its complement. Here a tree's leaves are last."""

    def numbers(name: str, kind: type = int, some: list[dict[str, str]] = trees) -> np.ndarray:
        return np.fromstring(" ".join(filter(None, (tree.get(name) for tree in some))), kind, sep=" ")

    decision, threshold, splits = (
        numbers("decision_type"),
        numbers("threshold", float),
        numbers("num_leaves") - 1,
    )
    if numbers("is_linear").any() or (decision & _ZERO_IS_GAP).any():
        return None
    tree_of = np.arange(len(trees)).repeat(splits)
    left, right = (numbers(f"{side}_child") for side in ("left", "right"))
    left, right = (np.where(child < 0, splits[tree_of] + ~child, child) for child in (left, right))
    # Where it met no gap in training, it reads one as 0.
    gap_goes_left = np.where(decision & _NAN_IS_GAP, decision & _GAP_GOES_LEFT > 0, threshold >= 0)
    is_split = np.tile([True, False], len(trees)).repeat(np.column_stack([splits, splits + 1]).ravel())
    places, categorical, sets = np.flatnonzero(is_split), np.flatnonzero(decision & _CATEGORICAL), {}
    for tree, own in groupby(categorical.tolist(), tree_of.__getitem__):
        words, bounds = (numbers(name, int, [trees[tree]]) for name in ("cat_threshold", "cat_boundaries"))
        for split in own:
            number = int(threshold[split])
            sets[places[split]] = codes_in(words[bounds[number] : bounds[number + 1]])
            # Its members go left and gaps right, so the sides change places.
            left[split], right[split], gap_goes_left[split] = right[split], left[split], True
    columns, values = np.full((5, len(is_split)), -1.0), np.zeros((len(is_split), 1))
    columns[:, places] = left, right, numbers("split_feature"), threshold, gap_goes_left
    values[~is_split, 0] = numbers("leaf_value", float)
    left, right, feature, threshold, gap_goes_left = columns
    score = np.arange(len(trees)) % scores
    return Nodes(left, right, feature, threshold, gap_goes_left, values, score, sets, 2 * splits + 1)
