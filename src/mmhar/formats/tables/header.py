"""Finding where a table starts, below any title, and what its columns are."""

import re
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.options import OWN_CODE
from mmhar.formats.tables.columns import (
    Columns,
    match_columns,
    needed_columns,
    position_roles,
    split_entries,
)
from mmhar.formats.tables.nameless import table_layout
from mmhar.formats.tables.row_kinds import Row, columns_of_point_rows, describes_tracks

SAMPLE_ROWS = 200  # The header must be among these.
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[.,]?([eE][+-]?\d+)?|nan", re.IGNORECASE)
_PRINTED_LIST = re.compile(r"(?:array\()?\[+\s*(?:[-\d({]|\w+\()|\{\s*['\"]")
_PRINTED_LISTS = f"each row holds a printed Python list of points, which is never evaluated; {OWN_CODE}"


def find_header(rows: Sequence[Row], wanted: str | None, source: str | None = None) -> tuple[int, Columns]:
    """The number of the first row of data, and the columns to read. `source` picks one kind of row."""
    first = first_data_row(rows)
    above = [number for number in range(first) if any(rows[number])]
    headings = next((rows[n] for n in reversed(above) if sum(map(bool, rows[n])) >= 3), [])
    for candidate in reversed(above):
        if columns := columns_of_point_rows(rows[candidate], rows[first:], wanted, source):
            return first, columns
    if source:
        raise InputError(f"--columns source={source}: it holds one table, with rows of one kind")
    listed = _columns_of_lists(rows)
    if (number := heading_row(rows, wanted)) is not None:
        headings = with_units(rows[number], rows[number + 1 : max(first, number)])
        columns = needed_columns(headings, wanted)
        place = columns[position_roles(columns)[0]]
        if place.position in listed or (
            listed and not place.slots and describes_tracks(headings) and not wanted
        ):
            raise InputError(_PRINTED_LISTS)
        return number + 1, columns
    if listed and not wanted:
        raise InputError(_PRINTED_LISTS)
    width = max(map(len, rows[first : first + 20]), default=0)
    if not width:
        headings = max((rows[number] for number in above), key=len, default=[])
        if len(headings) < 3:
            raise InputError("is no recording that mmhar knows: it is text, but holds no table of numbers")
        return first, needed_columns(headings, wanted)
    in_order, _ = split_entries(wanted)
    if not headings or in_order:
        headings = [""] * width
        if not in_order and (known := _known_layout(rows[first:-1], width)):
            wanted = f"{known},{wanted or ''}".rstrip(",")
    return first, needed_columns(headings, wanted)


def first_data_row(rows: Sequence[Row]) -> int:
    """The first row with three numbers or more; the number of rows if there is none."""
    return next((number for number, row in enumerate(rows) if _is_data(row)), len(rows))


def heading_row(rows: Sequence[Row], wanted: str | None) -> int | None:
    """The row near the start of the data that names the most of a position, if one does."""
    if split_entries(wanted)[0]:
        return None
    first = first_data_row(rows)
    best, most = None, 0
    # A title may be numbers, so the headings may stand below what looks like data.
    below = (number for number in range(first, min(first + 20, len(rows))) if not _is_data(rows[number]))
    for number in chain(reversed(range(first)), below):
        try:
            named = len(position_roles(match_columns(rows[number], wanted))) if any(rows[number]) else 0
        except InputError:  # The user's names are not in this row; the caller reports it if they are in none.
            continue
        if named > most:
            best, most = number, named
        if most == 3:
            break
    return best


def with_units(headings: Row, below: Sequence[Row]) -> Row:
    """Instruments often put units in a row of their own."""
    units = next((row for row in below if any(row)), ())
    if len(units) != len(headings) or any(_NUMBER.fullmatch(unit[:40]) for unit in units):
        return headings
    return [f"{heading} [{unit}]" if unit else heading for heading, unit in zip(headings, units, strict=True)]


def _is_data(row: Row) -> bool:
    numbers = (cell for cell in row if len(cell) < 40 and _NUMBER.fullmatch(cell))
    return len(list(islice(numbers, 3))) == 3


def _columns_of_lists(rows: Sequence[Row]) -> set[int]:
    """Where most of the last rows hold a list or dictionary as Python prints it."""
    last = [row for row in rows if any(row)][-20:]
    found = [{at for at, cell in enumerate(row) if _PRINTED_LIST.match(cell)} for row in last]
    return set().union(*found) if 2 * sum(map(bool, found)) >= len(found) else set()


def _known_layout(rows: Sequence[Row], width: int) -> str | None:
    try:
        matrix = [
            [float(cell.replace(",", ".")) for cell in row] for row in rows if any(row) and len(row) == width
        ]
    except ValueError:
        return None
    return table_layout(np.array(matrix))
