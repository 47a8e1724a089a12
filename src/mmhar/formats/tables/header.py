"""Finding where a table starts, below any title, and what its columns are."""

import re
from collections.abc import Sequence

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.tables.columns import (
    Columns,
    has_position,
    layout_of_nameless,
    match_columns,
    needed_columns,
)

SAMPLE_ROWS = 200  # The header must be among these.
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[.,]?([eE][+-]?\d+)?|nan", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], wanted: str | None) -> tuple[int, Columns]:
    """The number of the first row of data, and the columns to read."""
    first = next((number for number, row in enumerate(rows) if _is_data(row)), len(rows))
    above = [number for number in range(first) if any(rows[number])]
    if not wanted or "=" in wanted:
        below = range(first, min(first + 20, len(rows)))  # A title may be numbers.
        for number in [*reversed(above), *below]:
            if _names_position(rows[number], wanted):
                return number + 1, needed_columns(
                    _with_units(rows[number], rows[number + 1 : max(first, number)]), wanted
                )
    width = max(map(len, rows[first : first + 20]), default=0)
    if not width:
        headings = max((rows[number] for number in above), key=len, default=[])
        if len(headings) < 3:
            raise InputError("is no recording that mmhar knows: it is text, but holds no table of numbers")
        return first, needed_columns(headings, wanted)
    headings = next((rows[n] for n in reversed(above) if sum(map(bool, rows[n])) >= 3), [])
    if not headings or (wanted and "=" not in wanted):
        headings = [""] * width
        wanted = wanted or _known_layout(rows[first:-1], width)
    return first, needed_columns(headings, wanted)


def _is_data(row: Sequence[str]) -> bool:
    numbers = sum(len(cell) < 40 and bool(_NUMBER.fullmatch(cell)) for cell in row)
    return numbers >= 3


def _names_position(row: Sequence[str], wanted: str | None) -> bool:
    try:
        return has_position(match_columns(row, wanted))
    except InputError:  # The user's names are not in this row; the caller reports it if they are in none.
        return False


def _with_units(headings: Sequence[str], below: Sequence[Sequence[str]]) -> Sequence[str]:
    """Instruments often put units in a row of their own."""
    units = next((row for row in below if any(row)), ())
    if len(units) != len(headings) or any(_NUMBER.fullmatch(unit[:40]) for unit in units):
        return headings
    return [f"{heading} [{unit}]" if unit else heading for heading, unit in zip(headings, units, strict=True)]


def _known_layout(rows: Sequence[Sequence[str]], width: int) -> str | None:
    try:
        matrix = [
            [float(cell.replace(",", ".")) for cell in row] for row in rows if any(row) and len(row) == width
        ]
    except ValueError:
        return None
    return layout_of_nameless(np.array(matrix))
