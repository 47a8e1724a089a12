"""Telling what each column of a point table holds, from its heading or the user's `--columns`."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from mmhar.errors import InputError
from mmhar.formats.tables.headings import (
    CARTESIAN,
    CLOCK_PARTS,
    CLOCK_RUN,
    HEADINGS,
    POINT_ROLES,
    SPHERICAL,
    interpret,
    role_of,
    scale_of,
    split_unit,
    squeeze,
)

# The ways to give a position, best first. The last three lack a dimension.
_POSITIONS = (CARTESIAN, SPHERICAL, ("x", "y"), ("range", "azimuth"), ("y", "z"))
_WITNESSES = ("range", "azimuth")  # Beside x and y, they bear out those columns' unit and axes.
_NUMBERED = re.compile(r"(\D*?)\[?(\d{1,5})\]?(\D*)")
_SKIP = ("", "_", "-")


@dataclass(frozen=True)
class Column:
    """Where a role's values are."""

    position: int
    heading: str
    scale: float | None = None  # To metres, radians, m/s or seconds; None if the heading gives no unit.
    slots: tuple[int, ...] = ()  # If a row holds a whole frame: the position for each of its points.
    only: str = ""  # For the role "kind": what marks the rows that are points.


Columns = dict[str, Column]  # By role.


def match_columns(headings: Sequence[str], wanted: str | None = None) -> Columns:
    """The column for each role that the headings, and the user's `--columns`, supply."""
    in_order, by_name = split_entries(wanted)
    families = {} if in_order else _families(headings)
    if in_order:
        columns = _in_order(in_order, len(headings))
    else:
        columns = _by_heading(headings)
        numbered = _by_heading(list(families))
        if _is_a_frame_to_a_row(columns, numbered, list(families.values())):
            columns = {
                role: column for role, column in columns.items() if role not in (*POINT_ROLES, "index")
            }
            for role in numbered.keys() & POINT_ROLES:
                slots = families[numbered[role].heading]
                columns[role] = replace(numbered[role], position=slots[0], slots=slots)
    found = dict(columns)
    named = set()
    for name, source in by_name:
        role, scale = named_role(name)
        for replaced in (role, *(CLOCK_PARTS if role == "time" else ())):
            columns.pop(replaced, None)
        if source:
            column = _named_column(source, headings, families, found)
            columns = {other: own for other, own in columns.items() if own.position != column.position}
            heading = headings[column.position]
            stated = scale_of(role, heading) or (column.scale if found.get(role) is column else None)
            columns[role] = replace(column, heading=heading or name, scale=scale or stated)
            named.add(role)
    if named & set(SPHERICAL) and not named & set(CARTESIAN) and columns.keys() >= {"range", "azimuth"}:
        columns = {role: column for role, column in columns.items() if role not in CARTESIAN}
    points = min((len(columns[role].slots) for role in position_roles(columns)), default=0)
    return {
        role: replace(column, slots=column.slots[:points])
        for role, column in columns.items()
        if role not in POINT_ROLES or not column.slots or 0 < points <= len(column.slots)
    }


def split_entries(wanted: str | None) -> tuple[list[str], list[tuple[str, str]]]:
    """The names that `--columns` gives in order, and its NAME=SOURCE pairs."""
    entries = (
        [[part.strip() for part in entry.split("=", 1)] for entry in wanted.split(",")] if wanted else []
    )
    in_order = [entry[0] for entry in entries if len(entry) == 1]
    return in_order if any(in_order) else [], [(entry[0], entry[1]) for entry in entries if len(entry) == 2]


def named_role(name: str) -> tuple[str, float | None]:
    """The role and scale of a name in `--columns`. Its brackets hold a unit, or the size of one step."""
    found = interpret(name)
    if not found:
        raise InputError(f"--columns: {name!r} is not one of {', '.join(HEADINGS)}, or _ to skip a column")
    if step := re.search(r"[(\[]\s*(-?\d*\.?\d+(e-?\d\d?)?)\s*[)\]]", name):
        if not float(step[1]):
            raise InputError(f"--columns: {name!r}: a step cannot be 0")
        return found.role, float(step[1])
    if split_unit(name)[1] and not found.scale:
        raise InputError(f"--columns: {name!r} has no unit that is known for {found.role}")
    return found.role, found.scale


def position_roles(columns: Collection[str]) -> tuple[str, ...]:
    """The roles that say where points are; none if too few are there."""
    return next((roles for roles in _POSITIONS if all(role in columns for role in roles)), ())


def needed_columns(headings: Sequence[str], wanted: str | None) -> Columns:
    """The columns to read. Refuses a table that does not say where its points are."""
    columns = match_columns(headings, wanted)
    position = position_roles(columns)
    if not position:
        if not any(headings) and not wanted:
            raise InputError(
                f"its {len(headings)} columns have no names; name them in order with --columns, "
                "such as frame,_,x,y,z,doppler,snr (_ skips one)"
            )
        missing = ", ".join(axis for axis in CARTESIAN if axis not in columns)
        found = ", ".join(heading[:30] for heading in headings[:20] if heading) or f"--columns {wanted}"
        raise InputError(
            f"no column for {missing} (nor range, azimuth and elevation) among: {found}; "
            "name them with --columns, such as x=PosX,y=PosY,z=PosZ"
        )
    unused = {*CARTESIAN, *SPHERICAL} - {*position, *(_WITNESSES if "x" in position else ())}
    if not all(part in columns for part in CLOCK_PARTS):
        unused.update(CLOCK_PARTS)
    return {role: column for role, column in columns.items() if role not in unused}


def cell_positions(columns: Columns) -> dict[str, int]:
    """What to fetch from each row, by role; or for a frame to a row, by role and point, as in "x 3"."""
    positions: dict[str, int] = {}
    for role, column in columns.items():
        slots = {f"{role} {point}": position for point, position in enumerate(column.slots)}
        positions |= slots or {role: column.position}
    return positions


def _by_heading(headings: Sequence[str]) -> Columns:
    best: dict[str, tuple[int, Column]] = {}
    for position, heading in enumerate(headings):
        if found := interpret(heading):
            role, rank, scale = found
            if role not in best or rank < best[role][0]:
                best[role] = rank, Column(position, heading, scale)
    columns = {role: column for role, (_, column) in best.items()}
    names = [squeeze(heading) for heading in headings]
    for first in range(len(names) - 2):
        if all(names[first + step] in spellings for step, spellings in enumerate(CLOCK_RUN)):
            columns.pop("time", None)
            columns |= {part: Column(first + step, part) for step, part in enumerate(CLOCK_PARTS)}
    return columns


def _families(headings: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """The positions of headings that differ only in a number, in its order, by what they have in common."""
    members: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for position, heading in enumerate(headings):
        if len(heading) < 60 and (parts := _NUMBERED.fullmatch(heading)):
            members[parts[1] + parts[3]].append((int(parts[2]), position))
    return {stem: tuple(at for _, at in sorted(own)) for stem, own in members.items() if len(own) > 1}


def _is_a_frame_to_a_row(plain: Columns, numbered: Columns, families: list[tuple[int, ...]]) -> bool:
    """Beside numbered points, a plain position is a track. Beside plain points, numbered ones are joints."""
    position = position_roles(numbered)
    if not position or not position_roles(plain):
        return bool(position)
    measured = {"doppler", "snr"}
    is_long = len(families[numbered[position[0]].position]) > 2  # Two could be a box's corners.
    return bool(numbered.keys() & measured) or (is_long and not plain.keys() & measured)


def _in_order(names: list[str], width: int) -> Columns:
    scales = [None if name in _SKIP else named_role(name)[1] for name in names]
    # One name too many is let through, so that one setting serves tables with and without a last column.
    if any(map(role_of, names[width:])) and len(names) > width + 1:
        raise InputError(f"--columns names {len(names)} columns, but the table has {width}")
    columns = _by_heading(names[:width])
    return {role: replace(column, scale=scales[column.position]) for role, column in columns.items()}


def _named_column(
    source: str, headings: Sequence[str], families: dict[str, tuple[int, ...]], found: Columns
) -> Column:
    """By its heading, by what a numbered family has in common, by its number, or by the role it has."""
    for spelling in (str.strip, str.casefold, lambda text: split_unit(text)[0]):
        if spelling(source):
            for position, heading in enumerate(headings):
                if spelling(heading) == spelling(source):
                    same = (column for column in found.values() if column.position == position)
                    return next((column for column in same if not column.slots), Column(position, heading))
            for stem, slots in families.items():
                if spelling(stem) == spelling(source):
                    return Column(slots[0], stem, slots=slots)
    if source.isdecimal() and len(source) < 9 and 1 <= int(source) <= len(headings):
        return Column(int(source) - 1, headings[int(source) - 1])
    if source.lower() in found:
        return found[source.lower()]
    raise InputError(f"--columns: there is no column {source!r} among: {', '.join(headings[:20])}")
