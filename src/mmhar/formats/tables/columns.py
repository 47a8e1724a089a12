"""Telling what each column of a point table holds, from its heading or the user's `--columns`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import Array

CARTESIAN = ("x", "y", "z")
SPHERICAL = ("range", "azimuth", "elevation")
CLOCK_PARTS = ("hour", "minute", "second")


def _axis_names(axis: str) -> str:
    return "? ?pos pos? position? ?position ?coord ?coordinate point? p?".replace("?", axis)


# Headings in lower case without punctuation; where a table has several for one role, the earliest here wins.
_HEADINGS = {
    **{axis: _axis_names(axis) for axis in CARTESIAN},
    "range": "range r distance dist rho radius",
    "azimuth": "azimuth az azi azim azimuthangle bearing angle",
    "elevation": "elevation el elev elv elevationangle",
    "doppler": "doppler dopplervelocity radialvelocity velocity vel v vr dop speed radialspeed rangerate",
    "snr": "snr intensity peakval peakvalue peak power signalstrength strength amplitude magnitude rcs",
    "frame": "frame framenumber framenum frameno framenr frameid frameidx frameindex framecount "
    "framecounter numframe frames fid",
    "index": "index pointid pointindex pointidx pointnum pointnumber pointno detobj objid objectid point idx",
    "time": "time timestamp abstime datetime t ts stamp timestamps frametime unixtime epoch epochtime "
    "timeutc utc elapsed elapsedtime reltime secs seconds sec date",
    "nanosecond": "nanosecond nsecs nsec nanosec",
    **{part: part for part in CLOCK_PARTS},
}
_ROLES = {name: (role, rank) for role, names in _HEADINGS.items() for rank, name in enumerate(names.split())}
_CLOCK_RUN = (
    ("h", "hh", "hour", "hours"),
    ("m", "mm", "min", "minute", "minutes"),
    ("s", "ss", "sec", "second", "seconds"),
)


def _units(*groups: tuple[str, float]) -> dict[str, float]:
    return {name: scale for names, scale in groups for name in names.split()}


_LENGTHS = _units(
    ("m meter meters metre metres", 1),
    ("cm", 0.01),
    ("mm", 0.001),
    ("ft feet", 0.3048),
    ("in inch inches", 0.0254),
)
_ANGLES = _units(("rad radian radians", 1), ("deg degree degrees °", math.pi / 180))
_SPEEDS = _units(
    ("ms mps ms1", 1), ("cms cmps", 0.01), ("mms mmps", 0.001), ("kmh kph", 1 / 3.6), ("mph", 0.44704)
)
_TIMES = _units(
    ("s sec secs seconds", 1),
    ("ms msec millis milliseconds", 1e-3),
    ("us µs μs usec microseconds", 1e-6),
    ("ns nanoseconds", 1e-9),
)
_UNITS = dict.fromkeys((*CARTESIAN, "range"), _LENGTHS) | {
    "azimuth": _ANGLES,
    "elevation": _ANGLES,
    "doppler": _SPEEDS,
    "time": _TIMES,
    "snr": {"db": 1.0},
}


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    scale: float | None = None  # To metres, radians, m/s or seconds; None if the heading gives no unit.


Columns = dict[str, Column]  # By role.


def match_columns(headings: Sequence[str], wanted: str | None = None) -> Columns:
    """The column for each role that the headings, and the user's `--columns`, supply."""
    entries = [entry.strip() for entry in wanted.split(",")] if wanted else []
    if entries and not any("=" in entry for entry in entries):
        return _in_order(entries, len(headings))
    columns = _by_heading(headings)
    for entry in entries:
        name, _, source = (part.strip() for part in entry.partition("="))
        role, scale = _named_role(name)
        columns.pop(role, None)
        if source:
            position = _position(source, headings)
            columns = {other: column for other, column in columns.items() if column.position != position}
            stated = _UNITS.get(role, {}).get(_split_unit(headings[position])[1])
            columns[role] = Column(position, headings[position] or name, scale or stated)
    return columns


def has_position(columns: Columns) -> bool:
    return any(all(role in columns for role in roles) for roles in (CARTESIAN, SPHERICAL))


def needed_columns(headings: Sequence[str], wanted: str | None) -> Columns:
    """The columns to read. Refuses a table that does not say where its points are, or in which frame."""
    columns = match_columns(headings, wanted)
    if not has_position(columns):
        if not any(headings):
            raise InputError(
                f"its {len(headings)} columns have no names; name them in order with --columns, "
                "such as frame,_,x,y,z,doppler,snr (_ skips one)"
            )
        missing = ", ".join(axis for axis in CARTESIAN if axis not in columns)
        found = ", ".join(heading[:30] for heading in headings[:20])
        raise InputError(
            f"no column for {missing} (nor range, azimuth and elevation) among: {found}; "
            "name them with --columns, such as x=PosX,y=PosY,z=PosZ"
        )
    unused = set(SPHERICAL if all(axis in columns for axis in CARTESIAN) else CARTESIAN)
    if not all(part in columns for part in CLOCK_PARTS):
        unused.update(CLOCK_PARTS)
    columns = {role: column for role, column in columns.items() if role not in unused}
    if not columns.keys() & {"frame", "time", "index", "second"}:
        raise InputError(
            "no column says which frame a point is in; name one with --columns frame=... or time=..."
        )
    return columns


def layout_of_nameless(matrix: Array) -> str | None:
    """The `--columns` of a matrix without names, if its numbers bear out a layout that we know."""
    if len(matrix) < 2 or matrix.shape[1] not in (7, 8) or (matrix[:, 0] != np.round(matrix[:, 0])).any():
        return None
    starts = np.flatnonzero(np.diff(matrix[:, 0], prepend=np.nan))
    lengths = np.diff(starts, append=len(matrix))
    if (np.repeat(matrix[starts, 1], lengths) != matrix[:, 1]).any() or lengths.max() < 2:
        return None
    if np.mean(matrix[starts, 1] == lengths) > 0.5:  # The second column counts each frame's points.
        return "frame,_,x,y,z,doppler,snr,time"
    if matrix.shape[1] == 7 and (np.diff(matrix[starts, 1]) > 0).all():
        return "frame,time,x,y,z,doppler,snr"
    return None


def _by_heading(headings: Sequence[str]) -> Columns:
    best: dict[str, tuple[int, Column]] = {}
    for position, heading in enumerate(headings):
        if found := _interpret(heading):
            role, rank, scale = found
            if role not in best or rank < best[role][0]:
                best[role] = rank, Column(position, heading, scale)
    columns = {role: column for role, (_, column) in best.items()}
    names = [_squeeze(heading) for heading in headings]
    for first in range(len(names) - 2):
        if all(names[first + step] in spellings for step, spellings in enumerate(_CLOCK_RUN)):
            columns.pop("time", None)
            columns |= {part: Column(first + step, part) for step, part in enumerate(CLOCK_PARTS)}
    return columns


def _in_order(names: list[str], width: int) -> Columns:
    for name in names:
        if name not in ("", "_", "-"):
            _named_role(name)
    if any(_interpret(name) for name in names[width:]) and len(names) > width + 1:
        raise InputError(f"--columns names {len(names)} columns, but the table has {width}")
    return _by_heading(names[:width])


def _named_role(name: str) -> tuple[str, float | None]:
    found = _interpret(name)
    if not found:
        raise InputError(f"--columns: {name!r} is not one of {', '.join(_HEADINGS)}, or _ to skip a column")
    return found[0], found[2]


def _position(source: str, headings: Sequence[str]) -> int:
    for spelling in (str.strip, str.casefold, lambda text: _split_unit(text)[0]):
        spelt = [spelling(heading) for heading in headings]
        if spelling(source) and spelling(source) in spelt:
            return spelt.index(spelling(source))
    if source.isdecimal() and 1 <= int(source) <= len(headings):
        return int(source) - 1
    raise InputError(f"--columns: there is no column {source!r} among: {', '.join(headings[:20])}")


@lru_cache(maxsize=1024)
def _interpret(heading: str) -> tuple[str, int, float | None] | None:
    """A heading's role, its rank among that role's headings, and its unit's scale."""
    name, unit = _split_unit(heading.strip().lower().removeprefix("field."))
    if name in _ROLES:
        role, rank = _ROLES[name]
        return role, rank, _UNITS.get(role, {}).get(unit)
    for cut in range(min(len(name) - 1, 20), 0, -1):  # A unit without brackets: x_mm, TimeMs, range in m.
        role, rank = _ROLES.get(name[:cut], ("", 0))
        units = _UNITS.get(role, {})
        if scale := units.get(name[cut:]) or units.get(name[cut:].removeprefix("in")):
            return role, rank, scale
    return None


def _split_unit(heading: str) -> tuple[str, str]:
    name, *unit = re.split(r"[(\[]", heading, maxsplit=1)
    return _squeeze(name), _squeeze("".join(unit))


def _squeeze(text: str) -> str:
    return re.sub(r"[^\w°]|_", "", text.lower())
