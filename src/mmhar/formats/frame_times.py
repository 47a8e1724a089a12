"""Giving each frame a time in seconds, from whatever clock and counter a source has."""

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.options import ASSUMED_RATE_HZ
from mmhar.recording import PAUSE_S, Array

DAY_S = 86_400.0
SHORTEST_PERIOD_S = 0.004
_LONGEST_PERIOD_S = 8.0  # Frames that seem further apart are timed in a smaller unit.


def unit_of_stamps(stamp: float, usual_gap: float) -> float:
    """Seconds in one unit of a clock that names none. Only one unit gives a rate that a radar could have."""
    if 3e4 < stamp < 8e5 and usual_gap < 1e-4:  # Excel and MATLAB count days.
        return DAY_S
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < stamp * unit < 4e9 and usual_gap * unit < 1000:  # Time since 1970.
            return unit
    return next((unit for unit in (1.0, 1e-3, 1e-6) if usual_gap * unit < _LONGEST_PERIOD_S), 1e-9)


class FrameClock:
    """Times for consecutive runs of frames; they never decrease. The first run decides what to trust.

    Stamps that tell frames apart are kept. Coarser ones only set the rate and mark pauses. Without stamps,
    the counter runs at `rate_hz`, or at an assumed rate.
    """

    def __init__(
        self,
        rate_hz: float | None = None,
        unit_s: float | None = None,
        fallback_s: float = 1 / ASSUMED_RATE_HZ,
    ) -> None:
        self.fallback_s = fallback_s  # The period to assume if the stamps tell none.
        self.notes: tuple[str, ...] = ()
        self.rate_is_given = rate_hz is not None
        self._period_s = 1 / rate_hz if rate_hz else 0.0
        self.unit_s = unit_s  # Of the stamps; None until it is known.
        self._tick_s = np.inf  # The stamps' resolution: 0 if they tell frames apart, infinite if useless.
        self._last: tuple[float, float, float] | None = None  # Stamp, counter, time.

    def times(self, count: int, stamps: Array | None, counters: Array | None) -> Array:
        if not count:
            return np.zeros(0)
        stamps = np.zeros(count) if stamps is None else stamps
        counters = np.zeros(count) if counters is None else counters.astype(np.float64)
        steps = np.diff(counters, prepend=self._last[1] if self._last else counters[0])
        steps[(steps < 1) | (steps > 1e7)] = 1  # A restart, a wrap, or no counter.
        if not self._period_s:
            self._decide(stamps, steps)
        stamps = stamps * (self.unit_s or 1.0)
        last_stamp, _, last_time = self._last or (stamps[0], 0.0, stamps[0] if self._tick_s == 0 else 0.0)
        stated = np.diff(stamps, prepend=last_stamp)
        gaps = np.where((stated < -DAY_S / 2) & (stated >= -DAY_S), stated + DAY_S, stated)  # Midnight.
        counted = steps * self._period_s
        if self._tick_s == 0:
            gaps = np.where(gaps < 0, self._period_s, gaps)
        else:
            gaps = np.where(gaps > counted + self._tick_s + PAUSE_S, gaps, counted)
        if self._last is None:
            gaps[0] = 0
        if self._tick_s == 0:  # Summing only the corrections keeps good stamps exact.
            times = stamps + (last_time - last_stamp + np.cumsum(gaps - stated))
        else:
            times = last_time + np.cumsum(gaps)
        times = np.maximum.accumulate(np.maximum(times, last_time))
        self._last = stamps[-1], counters[-1], times[-1]
        return times

    def _decide(self, stamps: Array, steps: Array) -> None:
        gaps = np.diff(stamps)
        refuse_disorder(gaps, "times")
        ticks = np.flatnonzero(gaps > 0) + 1
        if len(ticks):
            usual = float(np.median(gaps[ticks - 1]))
            self.unit_s = self.unit_s or unit_of_stamps(stamps[0], usual)
            usual_s = usual * self.unit_s
            if np.mean(gaps == 0) < 0.2:
                self._tick_s, self._period_s = 0.0, usual_s
                return
            spans, frames = np.diff(stamps[ticks]), np.diff(np.cumsum(steps)[ticks])
            ordinary = (spans > 0) & (spans < 1.5 * usual)
            if ordinary.any():
                period_s = spans[ordinary].sum() * self.unit_s / frames[ordinary].sum()
                if period_s >= SHORTEST_PERIOD_S:
                    self._tick_s, self._period_s = usual_s, period_s
                    self.notes = (
                        f"Frames share their time stamps, so they are spread at {1 / period_s:.3g} a second.",
                    )
                    return
        self._period_s = self.fallback_s
        self.notes = (
            f"The file gives no usable times, so {1 / self.fallback_s:.3g} frames a second is assumed; "
            "give the true rate with --frame-rate.",
        )


def refuse_disorder(gaps: Array, what: str) -> None:
    """A clock or counter may restart now and then, but not at every third frame."""
    backward = int((gaps < 0).sum())
    if backward > 2 and backward > 0.3 * np.count_nonzero(gaps):
        raise InputError(f"its {what} often run backward; sort the rows by time, one sensor to a file")
