"""Grouping a stream of rows, one point each, into frames."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.frame_times import FrameClock, refuse_disorder
from mmhar.recording import CHANNELS, Array, Origin, Recording, check_frame_size

# Equally long columns by role: the channels; any of "frame", "index" (within the frame) and "time";
# and "empty", true for a row that only stands for a frame without points.
Rows = dict[str, Array]
_FEWEST_FRAMES = 10  # A clock needs a few frames to go by.


def take(rows: Rows, which: slice | Array) -> Rows:
    return {role: values[which] for role, values in rows.items()}


def frames_from_rows(blocks: Iterable[Rows], format_name: str, clock: FrameClock) -> Iterator[Recording]:
    """One piece for each block. The first block decides which columns mark a new frame."""
    grouping: _Grouping | None = None
    rows: Rows = {}
    unplaced = 0
    for block in blocks:
        block, lost = _placed(block)
        unplaced += lost
        if not len(block["x"]):
            continue
        if grouping:
            # The last frame waits, because this block may hold more of it.
            starts = grouping.starts(rows)
            check_frame_size(len(rows["x"]) - starts[-1])
            if len(starts) <= _FEWEST_FRAMES:
                starts = starts[:1]
            else:
                yield _piece(take(rows, slice(starts[-1])), starts[:-1], grouping, clock, Origin(format_name))
            block = {role: np.concatenate([rows[role][starts[-1] :], block[role]]) for role in block}
        rows = block
        grouping = grouping or _Grouping(rows)
    if not grouping:
        cause = (
            f"none of its {unplaced:,} rows has a readable frame or time" if unplaced else "it has no rows"
        )
        raise InputError(f"holds no points: {cause}")
    yield _piece(rows, grouping.starts(rows), grouping, clock, Origin(format_name, skipped_points=unplaced))


class _Grouping:
    """Which columns mark the start of a frame."""

    def __init__(self, rows: Rows) -> None:
        self.counter = "frame" if "frame" in rows else None
        self.index = "index" if "index" in rows and _is_point_index(rows["index"]) else None
        if self.counter and not self.index and _is_point_index(rows["frame"]):
            self.counter, self.index = None, "frame"
        elif self.counter and "time" in rows and _is_row_number(rows["frame"], rows["time"]):
            self.counter = None
        if self.counter and np.ptp(rows["frame"]) == 0 and (self.index or "time" in rows):
            self.counter = None
        if self.counter:
            refuse_disorder(np.diff(rows["frame"]), "frame numbers")
        elif not self.index and "time" not in rows:
            raise InputError("no column says which frame a point is in; name one with --columns frame=...")
        self._gap = _gap_between_frames(rows["time"]) if "time" in rows and not self.counter else 0.0

    def starts(self, rows: Rows) -> Array:
        if self.counter:
            new = np.diff(rows[self.counter]) != 0
        elif self.index:
            steps = np.diff(rows[self.index])
            new = steps <= 0
            if "time" in rows:  # A filter may have dropped the points at which the index went back.
                new |= (steps > 1) & (np.diff(rows["time"]) > self._gap)
        else:
            new = np.abs(np.diff(rows["time"])) > self._gap
        return np.concatenate([[0], np.flatnonzero(new) + 1])


def _is_point_index(values: Array) -> bool:
    """A point index keeps going back to its start, and repeats nowhere else."""
    steps, later = np.diff(values), values[1:]
    repeats = np.count_nonzero((steps == 0) & (later > values.min()))
    return bool((steps < 0).any() and repeats <= 0.02 * len(steps) and values.min() <= 1)


def _is_row_number(values: Array, times: Array) -> bool:
    return bool(len(values) > 1 and (np.diff(values) > 0).all() and np.mean(np.diff(times) == 0) > 0.5)


def _gap_between_frames(times: Array) -> float:
    """The longest step in time within a frame: 0, unless each point has a stamp of its own."""
    gaps = np.diff(times)
    if not len(gaps) or np.mean(gaps == 0) > 0.3:
        return 0.0
    long_gaps = np.sort(gaps[gaps > 8 * np.median(np.abs(gaps))])
    if len(long_gaps) <= max(1, len(gaps) / 2000):
        return 0.0
    # Most time passes between frames, once the few longest gaps, which may be pauses, are set aside.
    elapsed = np.cumsum(long_gaps[: int(0.95 * len(long_gaps))])
    return float(long_gaps[np.searchsorted(elapsed, elapsed[-1] / 2)]) / 4


def _placed(rows: Rows) -> tuple[Rows, int]:
    """The rows that say which frame they are in, and the number of points that do not."""
    keep = np.logical_and.reduce([np.isfinite(rows[role]) for role in ("frame", "time") if role in rows])
    if not rows.keys() & {"frame", "time"}:
        keep = np.isfinite(rows["index"])
    if keep.all():
        return rows, 0
    return take(rows, keep), int(np.count_nonzero(~keep & np.isfinite(rows["x"])))


def _piece(rows: Rows, starts: Array, grouping: _Grouping, clock: FrameClock, origin: Origin) -> Recording:
    points = np.zeros((len(rows["x"]), len(CHANNELS)), np.float32)
    for position, name in enumerate(CHANNELS):
        if name in rows:
            points[:, position] = rows[name]
    stamps = rows["time"][starts] if "time" in rows else None
    times = clock.times(len(starts), stamps, rows["frame"][starts] if grouping.counter else None)
    by_time_alone = not (grouping.counter or grouping.index or clock.rate_is_given)
    if by_time_alone and len(times) > 1 and (times % 1 == 0).all() and np.median(np.diff(times)) == 1:
        raise InputError(
            "its times are whole seconds, which cannot tell frames apart; name a counter with "
            "--columns frame=..., or give --frame-rate if each time is one frame"
        )
    piece = Recording(
        points,
        np.append(starts, len(points)),
        times,
        tuple(name for name in CHANNELS if name in rows),
        origin=replace(origin, notes=clock.notes),
    )
    if "empty" in rows and rows["empty"].any():
        piece = piece.select(~rows["empty"])
    return piece.without_bad_points()
