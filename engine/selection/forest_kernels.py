"""Growing classification trees and measuring their features' importance. ``values`` is features × rows.

Features are ranked once for the whole forest, so no node sorts: it marks its rows' ranks in a set of bits, and reads
them back in order.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from engine.core.arrays import Array
from engine.core.kernels import kernel

_LEAF = -1


@kernel
def dense_ranks(values: Array, order: Array, ranks: Array) -> None:
    """Equal values share a rank."""
    for feature in range(len(values)):
        rank, previous = 0, values[feature, order[feature, 0]]
        for row in order[feature]:
            rank += values[feature, row] != previous
            ranks[feature, row], previous = rank, values[feature, row]


@kernel
def add_trees(
    values: Array,
    ranks: Array,
    labels: Array,
    n_classes: int,
    in_bag: Array,
    left_out: Array,
    tries: int,
    rng: np.random.Generator,
    gini: Array,
    oob: Array,
) -> None:
    """Grow a tree for each row of ``in_bag`` weights, and add its importances to ``gini`` and ``oob``."""
    n_nodes = 2 * len(labels)
    features, outcomes = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)
    thresholds, gains = np.empty(n_nodes), np.empty(n_nodes)
    urn = np.arange(len(values))
    for tree in range(len(in_bag)):
        size = grow(
            values, ranks, labels, n_classes, in_bag[tree], tries, rng, urn, features, thresholds, outcomes, gains
        )
        total = 0.0
        for node in range(size):
            total += gains[node]
        for node in range(size):
            if gains[node] > 0:
                gini[features[node]] += gains[node] / total
        add_permutation_losses(values, labels, left_out[tree], features[:size], thresholds, outcomes, rng, oob)


@kernel
def grow(
    values: Array,
    ranks: Array,
    labels: Array,
    n_classes: int,
    weights: Array,
    tries: int,
    rng: np.random.Generator,
    urn: Array,
    features: Array,
    thresholds: Array,
    outcomes: Array,
    gains: Array,
) -> int:
    """Fill in a tree and return its size. A node's outcome is a leaf's class, or the first of its two children."""
    n_rows = len(labels)
    rows, starts, ends = np.empty(n_rows, np.int64), np.zeros(2 * n_rows, np.int64), np.zeros(2 * n_rows, np.int64)
    totals, left = np.zeros(n_classes), np.zeros(n_classes)
    at_rank, marks = np.zeros((n_rows, n_classes)), np.zeros(n_rows // 64 + 1, np.int64)
    for row in range(n_rows):
        if weights[row] > 0:
            rows[ends[0]] = row
            ends[0] += 1
    node, size = 0, 1
    while node < size:
        members = rows[starts[node] : ends[node]]
        for label in range(n_classes):
            totals[label] = 0
        for row in members:
            totals[labels[row]] += weights[row]
        weight, squares, commonest, present = 0.0, 0.0, 0, 0
        for label in range(n_classes):
            weight, squares, present = (
                weight + totals[label],
                squares + totals[label] ** 2,
                present + (totals[label] > 0),
            )
            commonest = label if totals[label] > totals[commonest] else commonest

        best, best_feature, best_rank, drawn = 0.0, _LEAF, 0, 0
        # As in scikit-learn, the draw goes on past its count until some feature can split the node.
        while present > 1 and drawn < len(urn) and (drawn < tries or best_feature == _LEAF):
            pick = drawn + int(rng.random() * (len(urn) - drawn))
            feature = urn[pick]
            urn[pick], urn[drawn] = urn[drawn], feature
            drawn += 1
            purity, rank = _best_cut(ranks[feature], members, labels, weights, totals, weight, left, at_rank, marks)
            if purity > best:
                best, best_feature, best_rank = purity, feature, rank

        features[node], outcomes[node], gains[node] = best_feature, commonest, 0.0
        if best_feature != _LEAF:
            n_left, thresholds[node] = _partition(values[best_feature], ranks[best_feature], best_rank, members)
            outcomes[node], gains[node] = size, max(best - squares / weight, 0.0)
            starts[size], ends[size] = starts[node], starts[node] + n_left
            starts[size + 1], ends[size + 1] = ends[size], ends[node]
            size += 2
        node += 1
    return size


@kernel
def _best_cut(
    ranks: Array,
    members: Array,
    labels: Array,
    weights: Array,
    totals: Array,
    weight: float,
    left: Array,
    at_rank: Array,
    marks: Array,
) -> tuple[float, int]:
    """The greatest sum, over both sides, of squared class weights / weight; and the last rank on its left side."""
    highest = 0
    for row in members:
        rank = int(ranks[row])
        at_rank[rank, labels[row]] += weights[row]
        marks[rank >> 6] |= 1 << (rank & 63)
        highest = max(highest, rank)
    for label in range(len(left)):
        left[label] = 0
    best, best_rank = 0.0, 0
    for word in range((highest >> 6) + 1):
        bits, marks[word] = marks[word], 0
        while bits:
            rank = 64 * word + trailing_zeros(bits)  # type: ignore[call-arg]
            bits &= bits - 1
            on_left = left_squares = right_squares = 0.0
            for label in range(len(left)):
                share = left[label] + at_rank[rank, label]
                left[label], at_rank[rank, label] = share, 0.0
                on_left += share
                left_squares += share * share
                right_squares += (totals[label] - share) ** 2
            on_right = weight - on_left
            purity = (left_squares * on_right + right_squares * on_left) / (on_left * on_right)
            if rank < highest and purity > best:
                best, best_rank = purity, rank
    return best, best_rank


@kernel
def _partition(values: Array, ranks: Array, last_rank: int, members: Array) -> tuple[int, float]:
    """Move the left side's rows to the front. Returns their number, and the threshold midway between the sides."""
    n_left, below, above = 0, -np.inf, np.inf
    for place in range(len(members)):
        row = members[place]
        if ranks[row] <= last_rank:
            members[place], members[n_left] = members[n_left], row
            n_left += 1
            below = max(below, values[row])
        else:
            above = min(above, values[row])
    return n_left, below / 2 + above / 2


@kernel
def add_permutation_losses(
    values: Array,
    labels: Array,
    weights: Array,
    features: Array,
    thresholds: Array,
    outcomes: Array,
    rng: np.random.Generator,
    losses: Array,
) -> None:
    """For each feature that the tree uses, add the weight of right answers lost by shuffling it among weighted rows.

    Only the rows whose path meets the feature can change, and only from that node on, so the others are not routed.
    """
    donors, is_right = np.flatnonzero(weights > 0), np.zeros(len(labels), np.bool_)
    # Each feature's meetings are chained from its latest: (row, node, the meeting before).
    meetings, latest = [(0, 0, 0)], np.zeros(len(values), np.int64)
    for row in donors:
        node = 0
        while features[node] != _LEAF:
            feature = features[node]
            if not latest[feature] or meetings[latest[feature]][0] != row:
                meetings.append((int(row), node, int(latest[feature])))
                latest[feature] = len(meetings) - 1
            node = outcomes[node] + (values[feature, row] > thresholds[node])
        is_right[row] = outcomes[node] == labels[row]
    for shuffled in features:
        place = 0
        while shuffled != _LEAF and latest[shuffled]:
            row, node, latest[shuffled] = meetings[latest[shuffled]]
            pick = place + int(rng.random() * (len(donors) - place))
            donors[place], donors[pick] = donors[pick], donors[place]
            while features[node] != _LEAF:
                source = donors[place] if features[node] == shuffled else row
                node = outcomes[node] + (values[features[node], source] > thresholds[node])
            losses[shuffled] += weights[row] * (int(is_right[row]) - int(outcomes[node] == labels[row]))
            place += 1
