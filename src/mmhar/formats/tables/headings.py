"""What a column's heading says: its role, and its unit."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

CARTESIAN = ("x", "y", "z")
SPHERICAL = ("range", "azimuth", "elevation")
CLOCK_PARTS = ("hour", "minute", "second")
POINT_ROLES = (*CARTESIAN, *SPHERICAL, "doppler", "snr")
FRAME_ROLES = ("frame", "time", "nanosecond", "cycles", *CLOCK_PARTS)


def _axis_names(axis: str) -> str:
    return "? ?pos pos? position? ?position ?coord ?coordinate point? p? ?s ?values".replace("?", axis)


# Headings in lower case without punctuation; where a table has several for one role, the earliest here wins.
HEADINGS = {
    **{axis: _axis_names(axis) for axis in CARTESIAN},
    "range": "range r distance dist rho radius ranges",
    "azimuth": "azimuth az azi azim azimuthangle bearing angle",
    "elevation": "elevation el elev elv elevationangle",
    "doppler": "doppler dopplervelocity radialvelocity velocity vel v vr dop speed radialspeed rangerate "
    "dopplers velocities",
    "snr": "snr intensity peakval peakvalue peak power signalstrength strength amplitude magnitude rcs",
    "frame": "frame framenumber framenum frameno framenr frameid frameidx frameindex framecount "
    "framecounter numframe frames fid fn",
    "index": "index pointid pointindex pointidx pointnum pointnumber pointno detobj objid objectid point idx",
    "time": "time timestamp abstime datetime t ts stamp timestamps frametime unixtime epoch epochtime "
    "timeutc utc elapsed elapsedtime reltime secs seconds sec date",
    "nanosecond": "nanosecond nsecs nsec nanosec",
    "cycles": "cycles timecpucycles cpucycles",
    **{part: part for part in CLOCK_PARTS},
}
_ROLES = {name: (role, rank) for role, names in HEADINGS.items() for rank, name in enumerate(names.split())}
CLOCK_RUN = (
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


_POINT_PREFIX = re.compile(r"^(points?|pt|p|obj|det|radar)[_. ]+")
# Nested fields that were flattened, such as header.frameNumber.
_NESTED_ENDING = re.compile(r"[_./ ](frame_?num(?:ber)?|timestamp)$")
_LAST_RANK = 100


class Meaning(NamedTuple):
    """What a heading stands for."""

    role: str
    rank: int  # Among the headings for that role; the lowest wins.
    scale: float | None  # To metres, radians, m/s or seconds; None if the heading gives no unit.


@lru_cache(maxsize=4096)
def interpret(heading: str) -> Meaning | None:
    """None for a heading that we have no use for."""
    text = heading.strip().lower().removeprefix("field.")
    if found := _plain(text):
        return found
    if (found := _plain(_POINT_PREFIX.sub("", text))) and found.role in POINT_ROLES:
        return found._replace(rank=_LAST_RANK)
    if (ending := _NESTED_ENDING.search(text)) and (found := _plain(ending[1])):
        return found._replace(rank=_LAST_RANK)
    return None


def role_of(heading: str) -> str | None:
    """The role alone."""
    found = interpret(heading)
    return found.role if found else None


def scale_of(role: str, heading: str) -> float | None:
    """The scale of the unit in a heading's brackets, if it is a unit of this role."""
    return _UNITS.get(role, {}).get(split_unit(heading)[1])


def split_unit(heading: str) -> tuple[str, str]:
    """The name, and whatever stands in brackets after it, both squeezed."""
    name, *unit = re.split(r"[(\[]", heading, maxsplit=1)
    return squeeze(name), squeeze("".join(unit))


def squeeze(text: str) -> str:
    """In lower case, without spaces and punctuation."""
    return re.sub(r"[^\w°]|_", "", text.lower())


def _plain(heading: str) -> Meaning | None:
    name, _ = split_unit(heading)
    if name in _ROLES:
        role, rank = _ROLES[name]
        return Meaning(role, rank, scale_of(role, heading))
    for cut in range(min(len(name) - 1, 20), 0, -1):  # A unit without brackets: x_mm, TimeMs, range in m.
        role, rank = _ROLES.get(name[:cut], ("", 0))
        units = _UNITS.get(role, {})
        if scale := units.get(name[cut:]) or units.get(name[cut:].removeprefix("in")):
            return Meaning(role, rank, scale)
    return None
