"""RadarScan, the message of TI's ROS drivers that carries one point."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl

from mmhar.formats.frame_times import SHORTEST_PERIOD_S
from mmhar.formats.framing import Rows, take
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import Column, needed_columns
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.table import table_pieces
from mmhar.recording import Recording

_SAME = ("index", "x", "y", "z", "range", "azimuth")  # In a point and its repeat.


def ros_conventions(format_name: str) -> Conventions:
    """ROS has x forward and y left, and measures in metres, radians and seconds."""
    return Conventions(format_name, axes="ros", is_metric=True)


def scan_pieces(blocks: Iterator[Rows], format_name: str, options: ReadOptions) -> Iterator[Recording]:
    """Frames from blocks of points, each with the messages' fields by name."""
    first = next(blocks)
    names = list(first)
    columns = needed_columns(names, options.column_names)
    if "record" in first:
        columns["record"] = Column(names.index("record"), "")
    cells = (
        {
            role: pl.Series(rows[names[column.position]], nan_to_null="record" in rows)
            for role, column in columns.items()
        }
        for rows in _without_repeats(
            chain([first], blocks), [names[columns[role].position] for role in _SAME if role in columns]
        )
    )
    yield from table_pieces(cells, columns, ros_conventions(format_name), options)


def _without_repeats(blocks: Iterable[Rows], same: list[str]) -> Iterator[Rows]:
    """TI's ROS 2 driver publishes points twice, which would look like a new frame each time."""
    last: Rows = {}
    for rows in blocks:
        if "record" in rows:
            yield rows
            continue
        steps = {
            name: np.diff(rows[name], prepend=last.get(name, np.nan))
            for name in (*same, "time")
            if name in rows
        }
        repeated = np.logical_and.reduce([steps[name] == 0 for name in same])
        if "time" in steps:
            repeated &= steps["time"] < SHORTEST_PERIOD_S
        last = take(rows, slice(-1, None)) if len(repeated) else last
        yield take(rows, ~repeated) if repeated.any() else rows
