"""Times for live frames. They come from frame numbers, because arrivals jitter and come in bursts."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from mmhar.formats.options import ASSUMED_RATE_HZ
from mmhar.recording import PAUSE_S, Recording

MEASURE_S = 0.8  # Frames wait this long at the start, while the rate is measured.
_SHORTEST_PERIOD_S = 0.01  # Anything faster is a backlog being emptied, not a radar.
_LONGEST_UNSEEN_GAP_S = 60.0  # Frames carry no checksum, so a larger leap is a damaged number.
_MAX_WAITING = 4096


@dataclass(frozen=True)
class Arrival:
    """Frames that came in together, with the sensor's number for each."""

    piece: Recording
    numbers: Sequence[int]
    arrived_s: float  # By time.monotonic.


class LiveClock:
    """Stamps one sensor's frames. Without a stated period, it measures one and keeps refining it."""

    def __init__(self, period_s: float | None, counts: Counter[str]) -> None:
        self.assumed_period_s = 1 / ASSUMED_RATE_HZ  # For when frames come too fast to measure it.
        self.period_s = period_s or self.assumed_period_s
        self.assumed = period_s is None
        self._measuring = period_s is None
        self._counts = counts
        self._waiting: list[Arrival] = []
        self._samples: deque[tuple[int, float]] = deque(maxlen=256)
        self._measured_at_s = -float("inf")
        self._last: tuple[int, float] | None = None  # A frame's number and arrival.
        # A time is base + steps x period, so that rounding errors do not pile up.
        self._base_s, self._steps = 0.0, 0

    def stamp(self, arrivals: Sequence[Arrival], now_s: float) -> Recording | None:
        """The frames that are ready, with their times. Call it now and then with no arrivals, too."""
        self._waiting += arrivals
        if not self._waiting:
            return None
        if self._measuring:
            for arrival in arrivals:
                self._sample(arrival)
            is_early = self._last is None and now_s - self._waiting[0].arrived_s < MEASURE_S
            if is_early and len(self._waiting) < _MAX_WAITING:
                return None
            if now_s - self._measured_at_s >= MEASURE_S:
                self._measure(now_s)
            if self.assumed and self.period_s != self.assumed_period_s:
                self._rebase(0.0)
                self.period_s = self.assumed_period_s
        ready, self._waiting = self._waiting, []
        times = [self._next_time(number, each.arrived_s) for each in ready for number in each.numbers]
        return replace(Recording.concatenate([each.piece for each in ready]), times=np.array(times))

    def _sample(self, arrival: Arrival) -> None:
        number = arrival.numbers[-1]
        if self._samples and number <= self._samples[-1][0]:
            self._samples.clear()
        self._samples.append((number, arrival.arrived_s))

    def _measure(self, now_s: float) -> None:
        samples = list(self._samples)
        if len(samples) < 2:
            return
        self._measured_at_s = now_s
        # Slopes over half the window drown the jitter; their median ignores a stall or a damaged number.
        pairs = zip(samples, samples[len(samples) // 2 :], strict=False)
        period_s = median((then_s - first_s) / (then - first) for (first, first_s), (then, then_s) in pairs)
        if period_s >= _SHORTEST_PERIOD_S:
            self._rebase(0.0)
            self.period_s, self.assumed = period_s, False

    def _next_time(self, number: int, arrived_s: float) -> float:
        if self._last:
            step, waited_s = number - self._last[0], arrived_s - self._last[1]
            if step > 0 and step * self.period_s <= waited_s + _LONGEST_UNSEEN_GAP_S:
                self._steps += step
                if step > 1:
                    self._counts["missing"] += step - 1
            else:
                self._counts["restarts"] += 1
                self._rebase(waited_s if waited_s > PAUSE_S else self.period_s)
        self._last = number, arrived_s
        return self._base_s + self._steps * self.period_s

    def _rebase(self, ahead_s: float) -> None:
        self._base_s += self._steps * self.period_s + ahead_s
        self._steps = 0
