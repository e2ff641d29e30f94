"""Finding the feature with the smallest |weight| exactly, while looking at a few hundred of them.

A weight is w = x·β. For any c > 0 and earlier multipliers β₀, |w| ≥ c·|x·β₀| − ‖x‖·‖β − c·β₀‖. So the features are
kept in nested lists: whatever was left out of a list stays out of the running until β has moved too far, and only then
is the list cut anew from the next larger one. Features are moved so that each list is one stretch of memory, which is
read twice as fast as scattered rows.

A look at a feature is a 16-bit dot product with β's change since the *anchor*, where all weights were computed in
float64. Its error is bounded, and features that it cannot tell apart are settled in float64.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array
from engine.core.kernels import vector_kernel
from engine.core.progress import Progress
from engine.selection.elimination.compiling import NONE, inner_kernel
from engine.selection.elimination.symmetric import aligned_zeros

_LANES = 16  # Rows are padded to whole vector registers.
_UNIT = 32_000.0  # The norm of a vector in 16 bits. No dot product of two can overflow 32 bits.
_REACHES = (1.5, 2.6, 4.6, 9.0, 20.0, 50.0)  # How far β may move before each list expires, in recent steps.
_HEADROOM = 0.04  # The share of a list's reach that is left for the smallest weight to rise.

_PACE, _SHORTEST, _LONGEST, _SMALLEST, _SETTLED = range(5)
_NORM, _ANCHORED, _LEAST = range(3)


class Screen(NamedTuple):
    values: Array
    """Features × all rows."""
    rows: Array
    """The training rows."""
    members: Array
    """The features that remain. Each list is a head of this array, and ``codes`` and ``facts`` follow its order."""
    codes: Array
    """Each member on the training rows, centred and scaled to 16 bits."""
    facts: Array
    """Three rows: the norms, the weights at the anchor, and the least |w| that the last look allows."""
    counts: Array
    """The lists' lengths; the last list holds all that remain."""
    seen: Array
    """β when each list was cut, at the anchor, and at the last step."""
    cuts: Array
    """Each list's floor and reach: it left out features with |w| > floor + reach·‖x‖."""
    reaches: Array
    state: Array
    change: Array
    spread: Array
    scratch: Array


def new_screen(values: Array, rows: Array, keep: int, progress: Progress) -> tuple[Screen, Array]:
    """A screen, and the features that it leaves out because they are constant on these rows."""
    count, lists, rows = len(values), len(_REACHES), rows.astype(np.uint32)
    codes = aligned_zeros(count + 3, len(rows) + -len(rows) % _LANES, dtype=np.int16)
    facts, members = np.zeros((3, count)), np.empty(count, np.uint32)
    stop = np.frombuffer(progress.stop_flag, np.uint8)
    left = _encode(values, rows, keep, np.empty(len(rows)), members, codes, facts[_NORM], stop)
    progress.check()
    state = np.zeros(5)
    state[[_SHORTEST, _LONGEST, _SETTLED]] = facts[_NORM, :left].min(), facts[_NORM, :left].max(), np.inf
    screen = Screen(
        values=values,
        rows=rows,
        members=members,
        codes=codes,
        facts=facts,
        counts=np.full(lists + 1, left),
        seen=np.zeros((lists + 2, len(rows))),
        cuts=np.full((lists, 2), -1.0),
        reaches=np.array(_REACHES),
        state=state,
        change=aligned_zeros(codes.shape[1], dtype=np.int16),
        spread=np.zeros(values.shape[1]),
        scratch=np.empty(count + 3, np.int32),
    )
    return screen, np.delete(np.arange(count), members[:left])


@vector_kernel
def _encode(
    values: Array, rows: Array, keep: int, x: Array, members: Array, codes: Array, norms: Array, stop: Array
) -> int:
    count = 0
    for feature in range(len(values)):
        if stop[0]:
            break
        first, total, squares = values[feature, rows[0]], 0.0, 0.0
        for i in range(len(rows)):
            x[i] = values[feature, rows[i]] - first
            total += x[i]
            squares += x[i] ** 2
        if not squares and count + len(values) - feature > keep:
            continue
        mean = total / len(rows)
        members[count], norms[count] = feature, np.sqrt(squares - total * mean)
        factor = _UNIT / norms[count] if squares else 0.0
        for i in range(len(rows)):
            codes[count, i] = np.int32(np.rint((x[i] - mean) * factor))
        count += 1
    return count


@inner_kernel
def _compare(seen: Array, which: int, point: Array) -> tuple[float, float]:
    """The c ≥ 0 that brings c·β₀ nearest to β, and the distance that is left."""
    along = squares = distance = 0.0
    for i in range(seen.shape[1]):
        along += seen[which, i] * point[i]
        squares += seen[which, i] ** 2
    factor = along / squares if along > 0 and squares else 0.0
    for i in range(seen.shape[1]):
        distance += (point[i] - factor * seen[which, i]) ** 2
    return factor, np.sqrt(distance)


@inner_kernel
def _remember(seen: Array, which: int, point: Array) -> None:
    for i in range(seen.shape[1]):
        seen[which, i] = point[i]


@inner_kernel
def _weight(values: Array, feature: int, spread: Array) -> float:
    weight = 0.0
    for i in range(len(spread)):
        weight += values[feature, i] * spread[i]
    return weight


@inner_kernel
def _swap(members: Array, codes: Array, facts: Array, first: int, second: int) -> None:
    a, b = np.uint64(first), np.uint64(second)
    members[a], members[b] = members[b], members[a]
    for fact in range(3):
        facts[fact, a], facts[fact, b] = facts[fact, b], facts[fact, a]
    for i in range(codes.shape[1]):
        codes[a, i], codes[b, i] = codes[b, i], codes[a, i]


@inner_kernel
def _two_products(codes: Array, row: np.uint64, pair: int, vector: Array) -> np.int32:
    even = np.int32(np.int32(codes[row, 2 * pair]) * np.int32(vector[2 * pair]))
    odd = np.int32(np.int32(codes[row, 2 * pair + 1]) * np.int32(vector[2 * pair + 1]))
    return np.int32(even + odd)


@inner_kernel
def _dots(codes: Array, count: int, vector: Array, dots: Array) -> None:
    """Four rows share each load of the vector, and the casts keep the sums in 32 bits.

    Processors multiply and add eight pairs in one instruction. The ``| 1`` keeps the compiler from parting a pair.
    """
    quarter = (count + 3) // 4
    for at in range(quarter):
        # Four long streams are fetched ahead better than many short ones.
        rows = np.uint64(at), np.uint64(at + quarter), np.uint64(at + 2 * quarter), np.uint64(at + 3 * quarter)
        a = b = c = d = np.int32(0)
        for pair in range(len(vector) // _LANES * (_LANES // 2)):
            a = np.int32(a + (_two_products(codes, rows[0], pair, vector) | 1))
            b = np.int32(b + (_two_products(codes, rows[1], pair, vector) | 1))
            c = np.int32(c + (_two_products(codes, rows[2], pair, vector) | 1))
            d = np.int32(d + (_two_products(codes, rows[3], pair, vector) | 1))
        dots[rows[0]], dots[rows[1]], dots[rows[2]], dots[rows[3]] = a, b, c, d


@inner_kernel
def _look(screen: Screen, count: int, point: Array) -> float:
    """Bound from below the |w| of the first ``count`` members, and return a bound from above on the smallest."""
    codes, facts, change, dots = screen.codes, screen.facts, screen.change, screen.scratch
    seen, anchor = screen.seen, len(screen.reaches)
    factor, distance = _compare(seen, anchor, point)
    to_code = _UNIT / distance if distance else 0.0
    for i in range(seen.shape[1]):
        change[i] = np.int32(np.rint((point[i] - factor * seen[anchor, i]) * to_code))
    _dots(codes, count, change, dots)
    # Rounding moves each of the two vectors by at most half a unit a row. The last bits set add far less.
    from_codes, error = distance / _UNIT**2, 1.01 * distance * np.sqrt(seen.shape[1]) / _UNIT
    ceiling = np.int64(np.iinfo(np.int64).max)
    for place in range(count):
        norm = facts[_NORM, place]
        size = abs(factor * facts[_ANCHORED, place] + dots[place] * from_codes * norm)
        facts[_LEAST, place] = size - error * norm
        # Positive floats are ordered as their bits are, and only a minimum of integers is vectorised.
        ceiling = min(ceiling, np.float64(size + error * norm).view(np.int64))
    return np.int64(ceiling).view(np.float64)


@inner_kernel
def _cut(screen: Screen, level: int, point: Array, ceiling: float) -> None:
    """Cut every list below this level from the one above it, moving as few members as possible."""
    members, codes, facts, counts, strays = screen.members, screen.codes, screen.facts, screen.counts, screen.scratch
    for inner in range(level - 1, -1, -1):
        reach = screen.reaches[inner] * screen.state[_PACE]
        floor = ceiling + _HEADROOM * reach * facts[_NORM, 0]
        kept, found = 0, np.uint64(0)
        for place in range(counts[inner + 1]):
            strays[place] = facts[_LEAST, place] <= floor + reach * facts[_NORM, place]
            kept += strays[place]
        for place in range(counts[inner + 1]):
            # Writing regardless spares a branch that cannot be predicted.
            belongs, strays[found] = strays[place], place
            found += np.uint64(belongs ^ (place < kept))
        pairs = np.int64(found) // 2
        for pair in range(pairs):
            _swap(members, codes, facts, strays[pair], strays[pairs + pair])
        counts[inner], screen.cuts[inner, 0], screen.cuts[inner, 1] = kept, floor, reach
        _remember(screen.seen, inner, point)


@inner_kernel
def take_smallest(screen: Screen, point: Array, bounds: Array) -> int:
    """Remove and return the feature with the smallest |w| under these multipliers; of equals, the first column."""
    values, rows, members, counts, seen = screen.values, screen.rows, screen.members, screen.counts, screen.seen
    state, spread, facts, lists = screen.state, screen.spread, screen.facts, len(screen.reaches)
    for i in range(len(rows)):
        spread[rows[i]] = point[i]
    if state[_SETTLED] > counts[lists]:
        # Settling near-ties has by now cost as much as a new anchor, which makes them rare again.
        state[_SETTLED] = 0
        for place in range(counts[lists]):
            facts[_ANCHORED, place] = _weight(values, members[place], spread)
        _remember(seen, lists, point)
    factor, moved = _compare(seen, lists + 1, point)
    if factor:
        state[_PACE] += (moved - state[_PACE]) / 8
    _remember(seen, lists + 1, point)

    for level in range(lists):
        factor, moved = _compare(seen, level, point)
        slack = factor * screen.cuts[level, 1] - moved
        bounds[level] = factor * screen.cuts[level, 0] + slack * state[_SHORTEST if slack > 0 else _LONGEST]
    # The last step's smallest weight is a first guess at which lists have expired.
    ceiling, looked = state[_SMALLEST], NONE
    while True:
        needed = 0
        for level in range(lists):
            if not (bounds[level] > ceiling and counts[level]):
                needed = level + 1
        if needed <= looked:
            break
        ceiling, looked = _look(screen, counts[needed], point), needed
    _cut(screen, looked, point, ceiling)
    state[_SMALLEST] = ceiling

    best, smallest = NONE, np.inf
    state[_SETTLED] -= 1
    for place in range(counts[0]):
        if facts[_LEAST, place] <= ceiling:
            size = abs(_weight(values, members[place], spread))
            state[_SETTLED] += 1
            if best < 0 or size < smallest or (size == smallest and members[place] < members[best]):
                best, smallest = place, size
    for level in range(lists + 1):
        counts[level] -= 1
        _swap(members, screen.codes, facts, best, counts[level])
        best = counts[level]
    return int(members[best])
