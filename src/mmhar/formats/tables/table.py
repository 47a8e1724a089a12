"""From a table's cells to frames of points, whichever kind of file held the table."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.formats.frame_times import FrameClock
from mmhar.formats.framing import Rows, frames_from_rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import holds_clock, to_numbers, to_seconds, uses_decimal_comma
from mmhar.formats.tables.columns import CARTESIAN, SPHERICAL, Columns
from mmhar.recording import Array, Recording

BLOCK_ROWS = 500_000
_FARTHEST_M = 50.0  # No room is this large, so such numbers are centimetres or millimetres.

Cells = dict[str, pl.Series]  # By role.


def table_pieces(
    blocks: Iterable[Cells], columns: Columns, format_name: str, options: ReadOptions
) -> Iterator[Recording]:
    """Frames from consecutive blocks of a table's rows."""
    converter = _Converter(columns, options.frame_rate)
    filled = (block for block in blocks if any(len(cells) > cells.null_count() for cells in block.values()))
    rows = map(converter.rows, filled)
    yield from frames_from_rows(rows, format_name, converter.clock)


def blocks_of(table: pl.DataFrame, columns: Columns) -> Iterator[Cells]:
    for block in table.iter_slices(BLOCK_ROWS):
        yield {role: block.to_series(column.position) for role, column in columns.items()}


class _Converter:
    """Turns cells into metres and seconds. The first block settles units that the headings leave out."""

    def __init__(self, columns: Columns, rate_hz: float | None) -> None:
        self.clock = FrameClock(rate_hz)
        self._columns = columns
        self._scales = {role: column.scale for role, column in columns.items() if column.scale}
        self._absent: set[str] | None = None

    def rows(self, cells: Cells) -> Rows:
        positions = [series for role, series in cells.items() if role in (*CARTESIAN, *SPHERICAL)]
        comma = uses_decimal_comma(positions)
        rows = {role: (to_seconds if role == "time" else to_numbers)(cells[role], comma) for role in cells}
        if self._absent is None:
            self._absent = self._find_absent(cells, rows)
            self._settle_units(cells, rows)
        rows = {role: values for role, values in rows.items() if role not in self._absent}
        for role in self._scales.keys() & rows.keys():
            if self._scales[role] != 1:
                rows[role] = rows[role] * self._scales[role]
        if "second" in rows:
            rows["time"] = rows.pop("hour") * 3600.0 + rows.pop("minute") * 60.0 + rows.pop("second")
        if "nanosecond" in rows and "time" in rows:
            rows["time"] = rows["time"] + rows.pop("nanosecond") * 1e-9
        rows["empty"] = np.zeros(len(positions[0]), bool)
        if positions[0].null_count():
            rows["empty"] = np.logical_and.reduce([series.is_null().to_numpy() for series in positions])
        if "range" in rows:
            rows["x"], rows["y"], rows["z"] = _to_cartesian(*map(rows.pop, ("range", "azimuth", "elevation")))
        return rows

    def _find_absent(self, cells: Cells, rows: Rows) -> set[str]:
        absent = set()
        for role, values in rows.items():
            if np.isfinite(values).any():
                continue
            filled = cells[role].drop_nulls()
            if (
                role in ("doppler", "snr", "index")
                or (role in ("frame", "time") and not len(filled))
                or (role == "frame" and "time" in rows)
            ):
                absent.add(role)
            elif len(filled):
                kind = "times" if role == "time" else "numbers"
                raise InputError(
                    f"column {self._columns[role].heading!r} holds no {kind}: "
                    f"it starts with {str(filled[0])[:40]!r}"
                )
        if not (rows.keys() - absent) & {"frame", "time", "index", "second"}:
            raise InputError("its frame or time column is empty")
        return absent

    def _settle_units(self, cells: Cells, rows: Rows) -> None:
        if "second" in cells or ("time" in cells and holds_clock(cells["time"])):
            self._scales["time"] = 1.0
        if "time" in self._scales:
            self.clock.unit_s = 1.0
        if "range" in rows:
            widest = max(_typical_size(rows[role], 99) for role in ("azimuth", "elevation"))
            for role in ("azimuth", "elevation"):
                self._scales.setdefault(role, math.pi / 180 if widest > 2 * math.pi else 1.0)
        lengths = [role for role in (*CARTESIAN, "range") if role in rows]
        if stated := [self._scales[role] for role in lengths if role in self._scales]:
            self._scales = dict.fromkeys(lengths, stated[0]) | self._scales
        elif (size := max(_typical_size(rows[role], 50) for role in lengths)) > _FARTHEST_M:
            cure = ",".join(f"{role}[mm]={self._columns[role].position + 1}" for role in lengths)
            raise InputError(
                f"positions are about {size:.0f}, too large for metres; "
                f"state the unit (m, cm or mm), as in --columns '{cure}'"
            )


def _typical_size(values: Array, percentile: float) -> float:
    sample = np.abs(values[:: max(1, len(values) // 2000)])
    sample = np.sort(sample[np.isfinite(sample)])
    return float(sample[int((len(sample) - 1) * percentile / 100)]) if len(sample) else 0.0


def _to_cartesian(distance: Array, azimuth: Array, elevation: Array) -> tuple[Array, Array, Array]:
    """Angles are radians from straight ahead: azimuth to the right, elevation upward."""
    level = distance * np.cos(elevation)
    return level * np.sin(azimuth), level * np.cos(azimuth), distance * np.sin(elevation)
