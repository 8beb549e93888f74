"""XGBoost's and LightGBM's trees, read from the text in which each library saves them."""

from typing import Any

import msgspec
import numpy as np
from scipy.special import logit

from xaikit.models.black_box import SINGLE_ROUNDING
from xaikit.models.compiled.forest import Forest, Nodes, codes_in
from xaikit.models.compiled.links import Link

_CATEGORICAL, _GAP_GOES_LEFT, _ZERO_IS_GAP, _NAN_IS_GAP = 1, 2, 4, 8  # LightGBM's decision_type


def from_xgboost(model: Any) -> Forest | None:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    # Some releases write NaN, which is not JSON, as the threshold of a split on categories.
    learner = msgspec.json.decode(booster.save_raw("json").replace(b"NaN", b"null"))["learner"]
    grown, settings = learner["gradient_booster"], learner["learner_model_param"]
    gap = getattr(model, "missing", None)
    is_plain = grown["name"] == "gbtree" and "weight_drop" not in grown["model"]
    if not is_plain or not (gap is None or np.isnan(gap)) or int(settings["num_target"]) > 1:
        return None
    # After early stopping an estimator leaves the later rounds out, but a Booster does not.
    best = None if booster is model else booster.attr("best_iteration")
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    trees = grown["model"]["trees"][: grown["model"]["iteration_indptr"][rounds]]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        return None
    bias, objective = np.array(settings["base_score"].strip("[]").split(","), float), learner["objective"]
    is_binary = objective["name"].startswith("binary:")
    return Forest.of(
        list(map(_xgboost_nodes, trees, grown["model"]["tree_info"])),
        logit(bias) if is_binary else np.resize(bias, max(int(settings["num_class"]), 1)),
        "logistic" if is_binary else "softmax" if int(settings["num_class"]) else "identity",
        np.float32,
        SINGLE_ROUNDING,
    )


def from_lightgbm(model: Any) -> Forest | None:
    text = getattr(model, "booster_", model).model_to_string().partition("\nend of trees")[0]
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.splitlines()) for block in text.split("\nTree=")
    )
    scores, objective = int(header["num_class"]), header.get("objective", "")
    members = [_lightgbm_nodes(tree, place % scores) for place, tree in enumerate(trees)]
    if not members or "average_output" in header or any(member is None for member in members):
        return None
    link: Link = "logistic" if objective.startswith("binary") else "softmax" if scores > 1 else "identity"
    return Forest.of([member for member in members if member], np.zeros(scores), link, np.float64)


def _xgboost_nodes(tree: dict[str, Any], score: int) -> Nodes:
    left, right, feature = (
        np.array(tree[name], np.int32) for name in ("left_children", "right_children", "split_indices")
    )
    conditions = np.array(tree["split_conditions"], np.float32)
    gap_goes_left = np.array(tree["default_left"], bool)
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    sets = {node: frozenset(tree["categories"][start : start + size]) for node, start, size in spans}
    # It sends left what is less than the threshold.
    below = np.nextafter(conditions, np.float32(-np.inf))
    values = np.where(left < 0, conditions, 0)[:, None]
    return Nodes(left, right, feature, below, gap_goes_left, values, score, sets)


def _lightgbm_nodes(tree: dict[str, str], score: int) -> Nodes | None:
    """It lists splits and leaves apart, and calls a leaf by its complement. Here the leaves come last."""

    def numbers(name: str, kind: type = int) -> np.ndarray:
        return np.array(tree.get(name, "").split(), dtype=kind)

    decision, threshold, leaves = (
        numbers("decision_type"),
        numbers("threshold", float),
        numbers("leaf_value", float),
    )
    if tree.get("is_linear") == "1" or (decision & _ZERO_IS_GAP).any():
        return None
    left, right = (numbers(f"{side}_child") for side in ("left", "right"))
    left, right = (np.where(child < 0, len(decision) + ~child, child) for child in (left, right))
    # Where it met no gap in training, it reads one as 0.
    gap_goes_left = np.where(decision & _NAN_IS_GAP, decision & _GAP_GOES_LEFT > 0, threshold >= 0)
    words, bounds, sets = numbers("cat_threshold"), numbers("cat_boundaries"), {}
    for node in np.flatnonzero(decision & _CATEGORICAL).tolist():
        own = words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]]
        sets[node] = codes_in(own)
        # Its members go left and gaps right, so the sides change places.
        left[node], right[node], gap_goes_left[node] = right[node], left[node], True
    splits = (left, right, numbers("split_feature"), threshold, gap_goes_left)
    left, right, feature, threshold, gap_goes_left = (np.append(one, [-1] * len(leaves)) for one in splits)
    values = np.append(np.zeros(len(decision)), leaves)[:, None]
    return Nodes(left, right, feature, threshold, gap_goes_left, values, score, sets)
