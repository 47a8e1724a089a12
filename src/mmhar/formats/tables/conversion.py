"""Turning a table's cells into metres, seconds and our axes."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.frame_times import FrameClock, period_from_cycles
from mmhar.formats.framing import Rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import Cells, holds_clock, to_numbers, to_seconds, uses_decimal_comma
from mmhar.formats.tables.columns import Columns, position_roles
from mmhar.formats.tables.headings import CARTESIAN, POINT_ROLES
from mmhar.recording import UNIX_TIMES_S, Array

_FARTHEST_M = 50.0  # No room is this large, so such numbers are centimetres or millimetres.
_SMALL_UNITS = {0.01: "centimetres", 0.001: "millimetres"}
_SAMPLE_POINTS = 2000
_SAME_ANGLE, _OTHER_ANGLE = 0.03, 0.1  # Radians.
_TIC_S = 1e-7  # MATLAB's tic on Windows.
_TIC_GAPS = (2.5e5, 3e6)  # As microseconds these would be too slow for a radar, and as nanoseconds too fast.


@dataclass(frozen=True)
class Conventions:
    """What a kind of file implies, where its own values do not say otherwise."""

    format_name: str
    axes: str | None = "ti"  # Or "ros"; None if it is not known which.
    is_metric: bool = False  # Its standard says metres, radians and seconds.
    counts_tics: bool = False  # Its time stamps may be those of MATLAB's tic.
    notes: tuple[str, ...] = ()


class Converter:
    """Converts consecutive blocks. The first with points settles what the headings leave out."""

    def __init__(self, columns: Columns, kind: Conventions, options: ReadOptions) -> None:
        self.clock = FrameClock(options.frame_rate)
        self.notes = list(kind.notes)
        self._columns, self._kind = columns, kind
        self._position = position_roles(columns)
        self._scales = {role: column.scale for role, column in columns.items() if column.scale}
        self._axes_are_given = options.axes is not None
        self._is_ros = kind.axes == "ros"
        self._absent: set[str] = set()
        self._has_frames = self._has_points = False

    def rows(self, cells: Cells) -> Rows:
        """One block, ready to be grouped into frames."""
        cells = {role: series for role, series in cells.items() if role not in self._absent}
        positions = [cells[role] for role in self._position]
        comma = uses_decimal_comma(positions)
        rows = {role: (to_seconds if role == "time" else to_numbers)(cells[role], comma) for role in cells}
        empty = np.zeros(len(positions[0]), bool)
        if positions[0].null_count():
            empty = np.logical_and.reduce([series.is_null().to_numpy() for series in positions])
        if not self._has_frames:
            self._has_frames = True
            self._settle_frames(cells, rows)
        if not self._has_points and not empty.all():
            self._has_points = True
            self._settle_points(cells, rows)
        rows = {role: values for role, values in rows.items() if role not in self._absent}
        for role in self._scales.keys() & rows.keys():
            if self._scales[role] != 1:
                rows[role] = rows[role] * self._scales[role]
        if "second" in rows:
            rows["time"] = rows.pop("hour") * 3600.0 + rows.pop("minute") * 60.0 + rows.pop("second")
        if "nanosecond" in rows and "time" in rows:
            rows["time"] = rows["time"] + rows.pop("nanosecond") * 1e-9
        return self._in_our_axes(rows) | {"empty": empty}

    def _in_our_axes(self, rows: Rows) -> Rows:
        if "range" in self._position:
            level = rows.pop("range")
            if "elevation" in rows:
                level, rows["z"] = level * np.cos(rows["elevation"]), level * np.sin(rows.pop("elevation"))
            aside, ahead = level * np.sin(rows["azimuth"]), level * np.cos(rows.pop("azimuth"))
            rows["x"], rows["y"] = (ahead, aside) if self._is_ros else (aside, ahead)
        if self._is_ros and not self._axes_are_given and "x" in rows:
            rows["x"], rows["y"] = -rows["y"], rows["x"]
        return rows

    def _unreadable(
        self, cells: Cells, rows: Rows, roles: Collection[str], optional: Collection[str]
    ) -> set[str]:
        """The roles whose columns hold no number. Text is refused in those that are not optional."""
        found = {role for role in roles if not np.isfinite(rows[role]).any()}
        for role in sorted(found - set(optional)):
            if len(filled := cells[role].drop_nulls()):
                kind = "times" if role == "time" else "numbers"
                raise InputError(
                    f"column {self._columns[role].heading!r} holds no {kind}: "
                    f"it starts with {str(filled[0])[:40]!r}"
                )
        return found

    def _settle_frames(self, cells: Cells, rows: Rows) -> None:
        roles = rows.keys() - POINT_ROLES
        optional = {
            "index",
            "cycles",
            *(["frame"] if "time" in rows else []),
            *(roles if "record" in rows else []),
        }
        self._absent |= self._unreadable(cells, rows, roles, optional) & {*optional, "frame", "time"}
        present = roles - self._absent
        if not present & {"frame", "time", "index", "second", "record"}:
            raise InputError("its frame or time column is empty")
        if "second" in present or (
            "time" in present and (self._kind.is_metric or holds_clock(cells["time"]))
        ):
            self._scales["time"] = 1.0
        if (
            "time" in present
            and "time" not in self._scales
            and self._kind.counts_tics
            and _are_tics(rows["time"])
        ):
            self._scales["time"] = _TIC_S
            self.notes.append(
                "Its time stamps are read as MATLAB's tic at 10 MHz; if not, give --frame-rate."
            )
        if "time" in self._scales:
            self.clock.unit_s = 1.0
        if present >= {"cycles", "frame"} and not present & {"time", "second"} and not self.clock.period_s:
            self.clock.period_s = period_from_cycles(rows["frame"], rows["cycles"]) or 0.0
        self._absent.add("cycles")

    def _settle_points(self, cells: Cells, rows: Rows) -> None:
        roles = rows.keys() & POINT_ROLES
        optional = roles - set(self._position[:2])
        self._absent |= self._unreadable(cells, rows, roles, optional - set(self._position)) & optional
        stride = max(1, len(rows[self._position[0]]) // _SAMPLE_POINTS)
        sample = {role: rows[role][::stride].astype(np.float64) for role in roles - self._absent}
        self._position = tuple(role for role in self._position if role not in self._absent)
        if "range" in self._position:
            angles = self._position[1:]
            is_degrees = max(_typical_size(sample[role], 99) for role in angles) > 2 * math.pi
            for role in angles:
                self._scales.setdefault(role, math.pi / 180 if is_degrees else 1.0)
        elif "x" in self._position:
            self._settle_axes(sample)
        self._settle_lengths(sample)
        self._absent |= {"range", "azimuth"} - set(self._position)
        if len(self._position) < 3:
            missing = next(role for role in ("x", "z") if role not in self._position)
            missing = "elevation" if "range" in self._position else missing
            self.notes.append(
                f"No column holds {missing}; if one does, name it with --columns {missing}=NAME."
            )

    def _settle_lengths(self, sample: Rows) -> None:
        lengths = [role for role in self._position if role in (*CARTESIAN, "range")]
        if stated := [self._scales[role] for role in lengths if role in self._scales]:
            self._scales = dict.fromkeys(lengths, stated[0]) | self._scales
            return
        if "range" in sample and "range" not in lengths:
            distance = sample["range"] * self._scales.get("range", 1.0)
            ratios = distance / np.linalg.norm([sample[role] for role in lengths], axis=0)
            for scale, name in _SMALL_UNITS.items():
                if _typical_size(ratios / scale - 1, 75) < 0.2 and _typical_size(distance, 50) > 0:
                    self._scales |= dict.fromkeys(lengths, scale)
                    self.notes.append(f"Its range shows that x, y and z are in {name}.")
                    return
        size = max(_typical_size(sample[role], 50) for role in lengths)
        if size > _FARTHEST_M and not self._kind.is_metric:
            cure = ",".join(f"{role}[mm]={self._source_of(role)}" for role in lengths)
            raise InputError(
                f"positions are about {size:.0f}, too large for metres; "
                f"state the unit (m, cm or mm), as in --columns '{cure}'"
            )

    def _source_of(self, role: str) -> str:
        column = self._columns[role]
        return column.heading if column.slots else str(column.position + 1)

    def _settle_axes(self, sample: Rows) -> None:
        """Azimuth counts from straight ahead, so it shows whether that is along y (TI) or along x (ROS)."""
        x, y = sample["x"], sample["y"]
        # Some programs measure an angle from the x axis, so points behind the sensor must call for a turn.
        must_turn = np.sum(y < 0) > 0.05 * np.isfinite(y).sum() > np.sum(x < 0)
        if self._kind.axes is None:
            self._is_ros = bool(must_turn)
        if "azimuth" in sample:
            angles = np.abs(sample["azimuth"])
            from_y, from_x = (
                min(_typical_size(angles * unit - np.abs(angle), 75) for unit in (1, math.pi / 180))
                for angle in (np.arctan2(x, y), np.arctan2(y, x))
            )
            if from_y < _SAME_ANGLE and from_x > _OTHER_ANGLE and angles.any():
                self._is_ros = False
            elif from_x < _SAME_ANGLE and from_y > _OTHER_ANGLE and must_turn:
                self._is_ros = True
        if self._is_ros != (self._kind.axes == "ros") and not self._axes_are_given:
            self.notes.append(
                f"Its values show that {'x' if self._is_ros else 'y'} points away from the sensor."
            )


def _are_tics(stamps: Array) -> bool:
    gaps = np.diff(stamps)
    is_dated = np.nanmax(stamps) * 1e-6 > UNIX_TIMES_S[0]
    return not is_dated and _TIC_GAPS[0] < _typical_size(gaps[gaps > 0], 50) < _TIC_GAPS[1]


def _typical_size(values: Array, percentile: float) -> float:
    sizes = np.sort(np.abs(values[np.isfinite(values)]))
    return float(sizes[int((len(sizes) - 1) * percentile / 100)]) if len(sizes) else 0.0
