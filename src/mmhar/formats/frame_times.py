"""Giving each frame a time in seconds, from whatever clock and counter a source has."""

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.options import ASSUMED_RATE_HZ
from mmhar.recording import DOPPLER, PAUSE_S, UNIX_TIMES_S, Array, Recording

DAY_S = 86_400.0
SHORTEST_PERIOD_S = 0.004
_LONGEST_PERIOD_S = 8.0  # Frames that seem further apart are timed in a smaller unit.
_LONGEST_PAUSE_S = 365 * DAY_S
_MOST_STRAY_STAMPS = 5  # In a row.
# Many loggers count the frames that they save, so only a long gap in an unbroken count is suspect.
_SUSPECT_GAP_S = 120.0
_SUMMER_TIME_S = 3600.0
_GLIMPSE_FRAMES = 3  # On each side of a gap.
_SAME_PLACE_M = 0.6
_MOVING_M_S = 0.1
_CONTROLLER_HZ = 200e6  # The clock of the processor that sends the packets of TI's out-of-box firmware.


def period_from_cycles(numbers: Array, cycles: Array, clock_hz: float = _CONTROLLER_HZ) -> float | None:
    """The frame period that TI's 32-bit count of CPU cycles shows; None if it does not rise evenly."""
    rises = (np.diff(cycles) % 2**32)[np.diff(numbers) == 1]
    usual = float(np.median(rises)) if len(rises) else 0.0
    near = np.abs(rises - usual) < 0.25 * usual
    is_even = usual > SHORTEST_PERIOD_S * clock_hz and near.mean() > 0.75
    return float(f"{np.mean(rises[near]) / clock_hz:.3g}") if is_even else None


def unit_of_stamps(stamp: float, usual_gap: float) -> float:
    """Seconds in one unit of a clock that names none. Only one unit gives a rate that a radar could have."""
    if 3e4 < stamp < 8e5 and usual_gap < 1e-4:  # Excel and MATLAB count days.
        return DAY_S
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if UNIX_TIMES_S[0] < stamp * unit < UNIX_TIMES_S[1] and usual_gap * unit < 1000:
            return unit
    return next((unit for unit in (1.0, 1e-3, 1e-6) if usual_gap * unit < _LONGEST_PERIOD_S), 1e-9)


class FrameClock:
    """Times for consecutive runs of frames; they never decrease. The first run decides what to trust.

    Stamps that tell frames apart are kept. Coarser ones only set the rate and mark pauses. Without stamps,
    and wherever the clock is plainly at fault, the counter runs at `rate_hz` or at an assumed rate.
    """

    def __init__(
        self,
        rate_hz: float | None = None,
        unit_s: float | None = None,
        fallback_s: float = 1 / ASSUMED_RATE_HZ,
    ) -> None:
        self.fallback_s = fallback_s  # The period to assume if the stamps tell none.
        self.rate_is_given = rate_hz is not None
        self.period_s = 1 / rate_hz if rate_hz else 0.0  # 0 until it is known.
        self.unit_s = unit_s  # Of the stamps; None until it is known.
        self._notes: dict[str, str] = {}  # The first of each kind.
        self._tick_s = np.inf  # The stamps' resolution: 0 if they tell frames apart, infinite if useless.
        self._last: tuple[float, float, float] | None = None  # Stamp, counter, time.

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or mended so far."""
        return tuple(self._notes.values())

    def times(self, frames: Recording, stamps: Array | None, counters: Array | None) -> Array:
        """A time for each of `frames`, whose own times are not used."""
        count = frames.frame_count
        if not count:
            return np.zeros(0)
        stamps = np.zeros(count) if stamps is None else stamps
        counters = np.zeros(count) if counters is None else counters.astype(np.float64)
        steps = np.diff(counters, prepend=self._last[1] if self._last else counters[0])
        is_counted = (steps >= 1) & (steps <= 1e7)
        steps[~is_counted] = 1  # A restart, a wrap, or no counter.
        if not self.period_s:
            self._decide(stamps, steps)
        stamps = stamps * (self.unit_s or 1.0)
        last_stamp, _, last_time = self._last or (stamps[0], 0.0, 0.0)
        stated = np.diff(stamps, prepend=last_stamp)
        gaps = np.where((stated < -DAY_S / 2) & (stated >= -DAY_S), stated + DAY_S, stated)  # Midnight.
        counted = steps * self.period_s
        late = gaps > counted + self._tick_s + PAUSE_S
        wrong = self._faults(stated, gaps, late & is_counted, frames, counters)
        gaps = np.where(wrong | (gaps < 0 if self._tick_s == 0 else ~late), counted, gaps)
        if self._last is None:
            gaps[0] = 0
            if self._tick_s == 0:  # The first stamp may be the bad one.
                is_sound = ~np.append(wrong[1:], False) & (
                    np.abs(stamps - np.median(stamps)) < _LONGEST_PAUSE_S
                )
                anchor = int(np.argmax(is_sound))
                last_time = stamps[anchor] - gaps[: anchor + 1].sum()
        if self._tick_s == 0 and not wrong.any():  # Summing only the corrections keeps good stamps exact.
            times = stamps + (last_time - last_stamp + np.cumsum(gaps - stated))
        else:
            times = last_time + np.cumsum(gaps)
        times = np.maximum.accumulate(np.maximum(times, last_time))
        self._last = stamps[-1], counters[-1], times[-1]
        return times

    def _faults(
        self, stated: Array, gaps: Array, suspect: Array, frames: Recording, counters: Array
    ) -> Array:
        """The gaps that are the clock's fault. `suspect` marks those that the counter does not bear out."""
        wrong = np.zeros(len(gaps), bool)
        if self._tick_s == np.inf:
            return wrong
        wrong |= np.abs(stated) > _LONGEST_PAUSE_S
        # Stray stamps leap away and come back, so their gaps cancel.
        leap_s = max(self._tick_s, _MOST_STRAY_STAMPS * self.period_s)
        backward = stated < -leap_s
        for apart in range(1, _MOST_STRAY_STAMPS + 1) if backward.any() else ():
            out, back = stated[:-apart], stated[apart:]
            cancels = np.abs(out + back) < np.minimum(PAUSE_S + self._tick_s, np.maximum(out, back))
            cancels &= backward[:-apart] | backward[apart:]
            for within in range(apart + 1):
                wrong[within : within + len(cancels)] |= cancels
        if wrong.any():
            self._notes.setdefault(
                "stray", "Some time stamps are far from those around them, and are not used."
            )
        for at in np.flatnonzero(suspect & ~wrong).tolist():
            wrong[at] = gaps[at] > _SUSPECT_GAP_S and _scene_runs_on(frames, at, gaps[at])
            jump = f"The clock jumps by {gaps[at]:,.1f} s at frame {counters[at]:.0f}, but the frame numbers"
            if wrong[at]:
                self._notes.setdefault("jump", f"{jump} and the scene run on, so the jump is left out.")
            else:
                self._notes.setdefault(
                    "pause",
                    f"{jump} do not. It is read as a pause; if the clock is at fault, give --frame-rate.",
                )
        return wrong

    def _decide(self, stamps: Array, steps: Array) -> None:
        gaps = np.diff(stamps)
        refuse_disorder(gaps, "times")
        ticks = np.flatnonzero(gaps > 0) + 1
        if len(ticks):
            usual = float(np.median(gaps[ticks - 1]))
            self.unit_s = self.unit_s or unit_of_stamps(float(np.median(stamps)), usual)
            usual_s = usual * self.unit_s
            if np.mean(gaps == 0) < 0.2:
                self._tick_s, self.period_s = (
                    0.0,
                    float(np.median((gaps / steps[1:])[ticks - 1])) * self.unit_s,
                )
                return
            spans, frames = np.diff(stamps[ticks]), np.diff(np.cumsum(steps)[ticks])
            ordinary = (spans > 0) & (spans < 1.5 * usual)
            if ordinary.any():
                period_s = spans[ordinary].sum() * self.unit_s / frames[ordinary].sum()
                if period_s >= SHORTEST_PERIOD_S:
                    self._tick_s, self.period_s = usual_s, period_s
                    self._notes["rate"] = (
                        f"Frames share their time stamps, so they are spread at {1 / period_s:.3g} a second."
                    )
                    return
        self.period_s = self.fallback_s
        self._notes["rate"] = (
            f"The file gives no usable times, so {1 / self.fallback_s:.3g} frames a second is assumed; "
            "give the true rate with --frame-rate."
        )


def _scene_runs_on(frames: Recording, at: int, gap_s: float) -> bool:
    """Whether what moved just before frame `at` still moves in the same place, which no long pause leaves."""
    places = []
    for side in (frames.frames(max(0, at - _GLIMPSE_FRAMES), at), frames.frames(at, at + _GLIMPSE_FRAMES)):
        points = side.points[np.isfinite(side.points).all(axis=1)]
        if abs(gap_s - _SUMMER_TIME_S) > PAUSE_S:  # Exactly an hour needs less proof.
            points = points[np.abs(points[:, DOPPLER]) > _MOVING_M_S]
        if len(points) < _GLIMPSE_FRAMES:
            return False
        places.append(np.median(points[:, :2], axis=0))
    return bool(np.linalg.norm(places[1] - places[0]) < _SAME_PLACE_M)


def refuse_disorder(gaps: Array, what: str) -> None:
    """A clock or counter may restart now and then, but not at every third frame."""
    backward = int((gaps < 0).sum())
    if backward > 2 and backward > 0.3 * np.count_nonzero(gaps):
        raise InputError(f"its {what} often run backward; sort the rows by time, one sensor to a file")
