"""Grouping a stream of rows, one point each, into frames."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.frame_times import FrameClock, refuse_disorder
from mmhar.recording import CHANNELS, Array, Origin, Recording, check_frame_size

# Equally long columns by role: the channels; any of "frame", "index" (within the frame) and "time"; "record",
# which numbers the frames of a source that keeps them apart itself; and "empty",
# true for a row that only stands for a frame without points.
Rows = dict[str, Array]
_FEWEST_FRAMES = 10  # A clock needs a few frames to go by.
_MISSORTED = "its frames are not in the order of their numbers, as when sorted as text (1, 10, 2)"


def take(rows: Rows, which: slice | Array) -> Rows:
    """Some of the rows."""
    return {role: values[which] for role, values in rows.items()}


def frames_from_rows(blocks: Iterable[Rows], format_name: str, clock: FrameClock) -> Iterator[Recording]:
    """One piece for each block. The first block decides which columns mark a new frame."""
    grouping: _Grouping | None = None
    rows: Rows = {}
    unplaced = 0
    notes: tuple[str, ...] = ()
    for block in blocks:
        block, lost = _placed(block)
        unplaced += lost
        if not len(block["y"]):
            continue
        if notes:
            raise InputError(f"{_MISSORTED}, and it is too long to be put in order; sort its rows by number")
        if grouping:
            # The last frame waits, because this block may hold more of it.
            starts = grouping.starts(rows)
            check_frame_size(len(rows["y"]) - starts[-1])
            if len(starts) <= _FEWEST_FRAMES:
                starts = starts[:1]
            else:
                yield _piece(take(rows, slice(starts[-1])), starts[:-1], grouping, clock, Origin(format_name))
            block = {role: np.concatenate([rows[role][starts[-1] :], block[role]]) for role in block}
        rows = block
        if not grouping:
            grouping = _Grouping(rows)
            if (order := grouping.true_order(rows)) is not None:
                rows, notes = take(rows, order), (f"{_MISSORTED.capitalize()}, so they are put in order.",)
    if not grouping:
        cause = (
            f"none of its {unplaced:,} rows has a readable frame or time" if unplaced else "it has no rows"
        )
        raise InputError(f"holds no points: {cause}")
    yield _piece(rows, grouping.starts(rows), grouping, clock, Origin(format_name, 0, unplaced, notes))


class _Grouping:
    """Which columns mark the start of a frame."""

    def __init__(self, rows: Rows) -> None:
        self.counter = "frame" if "frame" in rows else None
        self.index: str | None = None
        if "record" in rows:
            return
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

    def true_order(self, rows: Rows) -> Array | None:
        """The right order of rows whose frames are missorted; None if not, or if a counter only restarts."""
        key = self.counter or "time"
        if key not in rows or (np.diff(rows[key]) >= 0).all():
            return None
        starts = self.starts(rows)
        numbers = rows[key][starts]
        backward = np.count_nonzero(np.diff(numbers) < 0)
        if not backward or len(np.unique(numbers)) < len(numbers):
            return None
        texts = [np.format_float_positional(number, trim="-") for number in numbers]
        as_text = texts == sorted(texts)
        is_missorted: bool | np.bool
        if self.counter and "time" in rows:
            times = rows["time"][starts]
            if (np.diff(times) >= 0).all() and np.ptp(times) > 0:
                if as_text and backward > 1:
                    raise InputError(f"{_MISSORTED}, yet their times rise; sort the frames, then time them")
                return None
            is_missorted = as_text or (backward > 1 and (np.diff(times[np.argsort(numbers)]) >= 0).all())
        else:  # Other rules for text put 10 before 1. Unlike a stray stamp, they leave no number out.
            is_missorted = as_text or (key != "time" and backward > 2 and np.ptp(numbers) < 2 * len(numbers))
        lengths = np.diff(starts, append=len(rows[key]))
        return np.argsort(np.repeat(numbers, lengths), kind="stable") if is_missorted else None

    def starts(self, rows: Rows) -> Array:
        """The first row of each frame."""
        if "record" in rows:
            new = np.diff(rows["record"]) != 0
        elif self.counter:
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
    if "record" in rows:
        return rows | {
            role: _filled(rows[role], rows["record"]) for role in ("frame", "time") if role in rows
        }, 0
    keep = np.logical_and.reduce([np.isfinite(rows[role]) for role in ("frame", "time") if role in rows])
    if not rows.keys() & {"frame", "time"}:
        keep = np.isfinite(rows["index"])
    if keep.all():
        return rows, 0
    return take(rows, keep), int(np.count_nonzero(~keep & np.isfinite(rows["y"])))


def _filled(values: Array, records: Array) -> Array:
    """A record that lacks its number or time gets one in step with its neighbours'."""
    known = np.isfinite(values)
    if known.all() or not known.any():
        return np.nan_to_num(values)
    places, own = records[known], values[known]
    step = (own[-1] - own[0]) / max(1, places[-1] - places[0])
    beyond = records - records.clip(places[0], places[-1])
    return np.where(known, values, np.interp(records, places, own) + step * beyond)


def _piece(rows: Rows, starts: Array, grouping: _Grouping, clock: FrameClock, origin: Origin) -> Recording:
    points = np.zeros((len(rows["y"]), len(CHANNELS)), np.float32)
    for position, name in enumerate(CHANNELS):
        if name in rows:
            points[:, position] = rows[name]
    channels = tuple(name for name in CHANNELS if name in rows)
    offsets = np.append(starts, len(points))
    if "empty" in rows and rows["empty"].any():
        points, offsets = points[~rows["empty"]], np.append(0, np.cumsum(~rows["empty"]))[offsets]
    piece = Recording(points, offsets, np.zeros(len(starts)), channels)
    stamps = rows["time"][starts] if "time" in rows else None
    times = clock.times(piece, stamps, rows["frame"][starts] if grouping.counter else None)
    by_time_alone = not (grouping.counter or grouping.index or "record" in rows or clock.rate_is_given)
    if by_time_alone and len(times) > 1 and (times % 1 == 0).all() and np.median(np.diff(times)) == 1:
        raise InputError(
            "its times are whole seconds, which cannot tell frames apart; name a counter with "
            "--columns frame=..., or give --frame-rate if each time is one frame"
        )
    origin = replace(origin, notes=(*origin.notes, *clock.notes))
    return replace(piece, times=times, origin=origin).without_bad_points()
