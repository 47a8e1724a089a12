"""Seconds into a recording, as people read them: by the clock where that is known."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from mmhar.views.wording import clock

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STEPS_S = (
    *(0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12)),
)
_MOST_TICKS = 8


@dataclass(frozen=True)
class TimeScale:
    """`started` is the clock time of second 0, if known. Times are told in its own time zone."""

    started: datetime | None = None
    duration_s: float = 0.0
    follows_local_time: bool = False  # Or else by this machine's clock, through a change to summer time.

    def text(self, time_s: float) -> str:
        """One moment, to the second or better."""
        if self.started is None:
            return clock(time_s) if self.duration_s < 10 * _MINUTE else _elapsed(time_s)
        moment = self._moment(time_s)
        return f"{moment:%H:%M:%S}" if self.duration_s <= _DAY + _HOUR else f"{moment:%d %b %H:%M:%S}"

    def date_text(self) -> str:
        """The date and time of the start, or nothing if that is not known."""
        return f"{self._moment(0):%d %b %Y, %H:%M:%S}".lstrip("0") if self.started else ""

    def ticks(self, start_s: float, end_s: float) -> list[tuple[float, str]]:
        """A few round times between these two, each with its text."""
        least_s = (end_s - start_s) / _MOST_TICKS
        step_s = next((each for each in _STEPS_S if each >= least_s), _DAY * math.ceil(least_s / _DAY))
        offset_s = 0.0
        if self.started is not None:
            step_s = max(step_s, 1)
            last = self._moment(end_s)
            offset_s = (
                last - last.replace(hour=0, minute=0, second=0, microsecond=0)
            ).total_seconds() - end_s
        first, last_step = math.ceil((start_s + offset_s) / step_s), math.floor((end_s + offset_s) / step_s)
        times = (number * step_s - offset_s for number in range(first, last_step + 1))
        return [(time_s, self._tick_text(time_s, step_s)) for time_s in times]

    def _tick_text(self, time_s: float, step_s: float) -> str:
        if self.started is None:
            return f"{time_s:.10g} s" if self.duration_s < 10 * _MINUTE or step_s < 1 else _elapsed(time_s)
        moment = self._moment(time_s + 0.001)  # Rounding must not make 14:00 read 13:59.
        if step_s < _MINUTE:
            return f"{moment:%H:%M:%S}"
        return f"{moment:%d %b}" if moment.hour == moment.minute == 0 else f"{moment:%H:%M}"

    def _moment(self, time_s: float) -> datetime:
        assert self.started is not None
        if self.follows_local_time:
            return datetime.fromtimestamp(self.started.timestamp() + time_s)
        return self.started + timedelta(seconds=time_s)


def _elapsed(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
