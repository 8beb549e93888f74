"""The compiled loops behind `regions.py`."""

import numpy as np

from xaikit.core.jit import njit

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def nearest_centres(colours: np.ndarray, centres: np.ndarray, place_weight: float) -> np.ndarray:
    """For each pixel, the number of the nearest of the four centres that began around it.

    `centres` is (rows, columns, channels + 2): a colour, then a place.
    """
    (channels, height, width), (rows, columns, _) = colours.shape, centres.shape
    labels = np.empty((height, width), np.int32)
    # The candidates are laid out pixel by pixel, so that the inner loops run in SIMD.
    numbers, looks = np.empty((4, width), np.int32), np.empty((4, channels + 2, width), np.float32)
    distance, least = np.empty(width, np.float32), np.empty(width, np.float32)
    weight = np.float32(place_weight)
    below = (2 * np.arange(height) * rows + rows + height) // (2 * height)
    after = (2 * np.arange(width) * columns + columns + width) // (2 * width)
    for y in range(height):
        if y == 0 or below[y] != below[y - 1]:
            for corner in range(4):
                row = min(max(below[y] - corner // 2, 0), rows - 1)
                for x in range(width):
                    column = min(max(after[x] - corner % 2, 0), columns - 1)
                    numbers[corner, x] = row * columns + column
                    for part in range(channels + 2):
                        looks[corner, part, x] = centres[row, column, part]
        least[:] = np.inf
        for corner in range(4):
            for x in range(width):
                down, across = looks[corner, -2, x] - np.float32(y), looks[corner, -1, x] - np.float32(x)
                distance[x] = weight * (down * down + across * across)
            for channel in range(channels):
                for x in range(width):
                    gap = looks[corner, channel, x] - colours[channel, y, x]
                    distance[x] += gap * gap
            for x in range(width):
                labels[y, x] = numbers[corner, x] if distance[x] < least[x] else labels[y, x]
                least[x] = min(distance[x], least[x])
    return labels


@compiled
def totals(colours: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, channels + 3): the sums of each label's colours, rows and columns, and then its size."""
    channels, height, width = colours.shape
    sums = np.zeros((count, channels + 3))
    for y in range(height):
        for x in range(width):
            label = np.uint32(labels[y, x])
            for channel in range(channels):
                sums[label, channel] += colours[channel, y, x]
            sums[label, channels] += y
            sums[label, channels + 1] += x
            sums[label, channels + 2] += 1
    return sums


@compiled
def connected(labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Each connected patch of one label under a number of its own, in reading order, and their count."""
    height, width = labels.shape
    patches, parents, count = np.empty_like(labels), np.empty(labels.size, np.int32), 0
    for y in range(height):
        for x in range(width):
            goes_on = x > 0 and labels[y, x - 1] == labels[y, x]
            if not goes_on:
                parents[count] = count
                count += 1
            patches[y, x] = count - 1
            if (
                y
                and labels[y - 1, x] == labels[y, x]
                and not (goes_on and labels[y - 1, x - 1] == labels[y, x])
            ):
                _unite(parents, patches[y - 1, x], count - 1)
    count = _number_sets(parents[:count])
    for y in range(height):
        for x in range(width):
            patches[y, x] = parents[patches[y, x]]
    return patches, count


@compiled
def neighbours(patches: np.ndarray) -> np.ndarray:
    """(pairs, 2): the patches that touch, once for each straight stretch of their border."""
    height, width = patches.shape
    pairs, count = np.empty((2 * patches.size, 2), np.int32), 0
    for y in range(height):
        for x in range(width):
            here, left, above = patches[y, x], patches[y, max(x - 1, 0)], patches[max(y - 1, 0), x]
            corner = patches[max(y - 1, 0), max(x - 1, 0)]
            pairs[count, 0], pairs[count, 1] = here, left
            count += (here != left) & ((y == 0) | (here != above) | (left != corner))
            pairs[count, 0], pairs[count, 1] = here, above
            count += (here != above) & ((x == 0) | (here != left) | (above != corner))
    return pairs[:count]


@compiled
def ward_joins(looks: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Joins patches until one is left, using up the arguments. Gives the pairs joined, and their costs.

    Each round joins all neighbours that are each other's cheapest. No join costs less than those under it.
    """
    count, parts = looks.shape
    joins, costs, done = np.empty((count - 1, 2), np.int32), np.empty(count - 1), 0
    joined_to, spent = np.arange(count), np.zeros(count)
    least, cheapest, live = np.full(count, np.inf), np.zeros(count, np.int64), len(pairs)
    while done < count - 1:
        kept = 0
        for pair in range(live):
            a, b = joined_to[pairs[pair, 0]], joined_to[pairs[pair, 1]]
            if a != b:
                pairs[kept, 0], pairs[kept, 1] = a, b
                cost = 0.0
                for part in range(parts):
                    cost += (looks[a, part] - looks[b, part]) ** 2
                cost *= sizes[a] * sizes[b] / (sizes[a] + sizes[b])
                for end in (a, b):
                    cheapest[end] = kept if cost < least[end] else cheapest[end]
                    least[end] = min(cost, least[end])
                kept += 1
        live = kept
        for pair in range(live):
            a, b = pairs[pair, 0], pairs[pair, 1]
            if cheapest[a] == pair and cheapest[b] == pair:
                joins[done, 0], joins[done, 1], joined_to[b] = a, b, a
                costs[done] = spent[a] = max(least[a], spent[a], spent[b])
                sizes[a] += sizes[b]
                for part in range(parts):
                    looks[a, part] += (looks[b, part] - looks[a, part]) * sizes[b] / sizes[a]
                done += 1
        least[:] = np.inf
    return joins, costs


@compiled
def sets_of(count: int, joins: np.ndarray) -> np.ndarray:
    """For each of `count` things, the number of its set after the joins."""
    parents = np.arange(count, dtype=np.int32)
    for join in range(len(joins)):
        _unite(parents, joins[join, 0], joins[join, 1])
    _number_sets(parents)
    return parents


@compiled
def _unite(parents: np.ndarray, a: int, b: int) -> None:
    """A parent always comes before its child."""
    while parents[a] != a:
        parents[a] = parents[parents[a]]
        a = parents[a]
    while parents[b] != b:
        parents[b] = parents[parents[b]]
        b = parents[b]
    parents[max(a, b)] = min(a, b)


@compiled
def _number_sets(parents: np.ndarray) -> int:
    """Replaces each parent by its set's number, in order of first members. Gives the number of sets."""
    count = 0
    for child in range(len(parents)):
        is_first = parents[child] == child
        parents[child] = count if is_first else parents[parents[child]]
        count += is_first
    return count
