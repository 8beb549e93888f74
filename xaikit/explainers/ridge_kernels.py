"""The weighted products of flags, by counting bits."""

import numpy as np

from xaikit.core.jit import njit
from xaikit.explainers.shapley.pattern_kernels import count_bits


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def centred_gram(
    flags: np.ndarray, order: np.ndarray, weights: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lower half of the centred flags' weighted products, and the flags' products with `targets`.

    `order` sorts the weights. Up to 64 samples of one weight then share a word, and are counted at once.
    """
    features, samples = flags.shape
    starts, words = np.empty(samples + 1, np.int64), 0
    for place in range(samples):
        if not place or place - starts[words - 1] == 64 or weights[order[place]] != weights[order[place - 1]]:
            starts[words] = place
            words += 1
    starts[words] = samples
    bits, moments, unsigned = (
        np.empty((words, features), np.uint64),
        np.zeros(features),
        order.astype(np.uint32),
    )
    for j in range(features):
        own, moment = flags[j], 0.0
        for sample in range(samples):
            moment += own[sample] * targets[sample]
        moments[j] = moment
        for word in range(words):
            packed = np.uint64(0)
            for sample in unsigned[starts[word] : starts[word + 1]]:
                packed = packed + packed + np.uint64(own[sample])
            bits[word, j] = packed
    gram, totals, total = np.zeros((features, features)), np.empty(features), weights.sum()
    for j in range(features):
        line = gram[j]
        for word in range(words):
            weight, own_bits, others = weights[order[starts[word]]], bits[word, j], bits[word]
            for k in range(j + 1):
                line[k] += weight * np.int32(count_bits(own_bits & others[k]))
        totals[j] = line[j]
        for k in range(j + 1):
            line[k] -= totals[j] * totals[k] / total
    return gram, moments
