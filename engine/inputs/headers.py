"""Which row of a table names its columns, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from engine.inputs.cells import MISSING, is_number, name_key
from engine.inputs.grids import Row

SAMPLE_ROWS = 60
_SAMPLE_COLUMNS = 40
UNNAMED = "Column "
_SUBJECT = r"(participant|subject|subj|sub|patient|person|case|record|study|scan|file|sample|pat)"
# The surest first. The last are those of FreeSurfer's tables.
ID_NAMES = (
    re.compile(rf"{_SUBJECT}(id|code|no|number|name|key)|(id|pid|sid|eid|rid|ptid|mrn)"),
    re.compile(r"participants?|subjects?|subj|sub|patient|person|case|name|code"),
    re.compile(r"measure:(volume|mean)|[lr]haparc\w*(area|volume|thickness|curv|curvind|foldind)"),
)


def find_header(rows: Sequence[Row]) -> tuple[list[str] | None, int]:
    """The header's cells, if there is one, and the place in ``rows`` where the data starts."""
    sample = [(cells + [""] * _SAMPLE_COLUMNS)[:_SAMPLE_COLUMNS] for _, cells in rows[:SAMPLE_ROWS]]
    lower = sample[len(sample) // 2 :]
    columns = [[cells[place] for cells in lower] for place in range(_SAMPLE_COLUMNS)]
    solid = [place for place, column in enumerate(columns) if sum(map(bool, column)) * 2 > len(lower)]
    numeric = [place for place in solid if _mostly_numbers(columns[place])]
    # pandas and R leave the first column unnamed.
    counted = solid[1:] if len(solid) > 2 else solid
    cover = [sum(bool(cells[place]) for place in counted) for cells in sample]
    is_data = [
        _mostly_numbers(values := [cells[place] for place in numeric]) and not (row < 5 and _numbered(values))
        for row, cells in enumerate(sample)
    ]
    starts = (row for row in range(len(sample)) if all(is_data[row : row + 2]) and cover[row] * 2 > len(counted))
    start = next(starts, len(sample))
    above = [row for row in range(start) if cover[row] * 2 > len(counted)]
    if not above:
        return None, start if start < len(sample) else 0
    best = [row for row in above if cover[row] == max(cover[:start])]
    # Notes above a narrow table can be as wide as it is, but an empty line sets them apart.
    apart = [row for row in best[1:] if rows[row][0] > rows[row - 1][0] + 1]
    # With no such line, the name of the ID column shows which row is the header.
    named = [row for row in best[:5] if any(map(_holds_ids, zip(*sample[row:], strict=True)))]
    header = next((row for row in apart + named if _heads(sample[row:], counted, bool(numeric))), best[0])
    return rows[header][1], header + 1


def is_id_name(name: str) -> bool:
    return any(pattern.fullmatch(name_key(name)) for pattern in ID_NAMES)


def _holds_ids(column: Sequence[str]) -> bool:
    """“Patient” and “case” name a column of IDs, but are also values in a column of groups."""
    distinct = len(set(column[1:]))
    return is_id_name(column[0]) and (distinct > 2 or 0 < distinct == len(column) - 1)


def column_names(header: Sequence[str] | None, width: int) -> list[str]:
    """A name for every column. A repeated one gets its number, as in "age (2)"."""
    cells = [*(header or ()), *[""] * width][:width]
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"{UNNAMED}{place}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _heads(rows: list[list[str]], places: list[int], has_numbers: bool) -> bool:
    """Whether the first row names the others. Among text alone, a name shows by not recurring where values do."""
    columns = [[cells[place] for cells in rows] for place in places]
    if any(column[0] in MISSING or column[0] in column[1:] for column in columns):
        return False
    return has_numbers or any(len(set(column)) * 2 <= len(column) + 1 for column in columns)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    return sum(map(is_number, filled)) * 2 > len(filled)


def _numbered(cells: Sequence[str]) -> bool:
    """Whether these are columns named by rising whole numbers, as an atlas's labels are."""
    values = [int(cell) for cell in cells[1:] if cell.isdecimal()]
    rising = len(values) == len(cells) - 1 and all(a < b for a, b in pairwise(values))
    return rising and (len(values) >= 8 or (len(values) >= 3 and values[-1] - values[0] == len(values) - 1))
