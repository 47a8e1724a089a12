"""Lines of output. A reader that stalls, such as a full pipe, must not hold up a fall alarm."""

import json
import logging
import os
import queue
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self

from mmhar.live.names import printable
from mmhar.live.states import SensorEvent, SensorState

MAX_WAITING_LINES = 10_000
_DRAIN_S = 3.0


class LineWriter:
    """Writes from a thread of its own; use it in a `with` block.

    A line that cannot be written is counted, and the next is tried. `on_failure` hears of the first.
    """

    def __init__(
        self,
        write: Callable[[str], None],
        counts: Counter[str],
        on_failure: Callable[[OSError], None] | None = None,
    ) -> None:
        self.failure: OSError | None = None
        self._write, self._counts, self._on_failure = write, counts, on_failure
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.put(None)
        waiting = MAX_WAITING_LINES + 2
        while self._thread.is_alive() and self._lines.qsize() < waiting:  # As long as the reader reads.
            waiting = self._lines.qsize()
            self._thread.join(_DRAIN_S)
        if unwritten := max(0, self._lines.qsize() - 1):
            self._counts["unwritten lines"] += unwritten

    def put(self, line: str) -> None:
        if self._lines.qsize() < MAX_WAITING_LINES:
            self._lines.put(line)
        else:
            self._counts["unwritten lines"] += 1

    def _run(self) -> None:
        while (line := self._lines.get()) is not None:
            try:
                self._write(line)
            except OSError as error:
                self._counts["unwritten lines"] += 1
                if self.failure is None:
                    self.failure = error
                    if self._on_failure:
                        self._on_failure(error)


def write_line(descriptor: int, line: str) -> None:
    """Unbuffered, because Python cannot exit while a stalled thread holds a stream's lock."""
    data = f"{line}\n".encode(errors="backslashreplace")
    while data:
        data = data[os.write(descriptor, data) :]


def describe_event(event: SensorEvent) -> str:
    """As in "2027-01-02 10:00:00  hall: person 2 fall confirmed", in local time."""
    who = "" if event.person is None else f"person {event.person} "
    what = "alarm cleared" if event.type == "cleared" else who + event.type.replace("_", " ")
    return f"{event.moment:%Y-%m-%d %H:%M:%S}  {printable(event.sensor)}: {what}"


class TextLines:
    """An output: a line for each event, but for a sensor's coming and going, of which the log tells."""

    def __init__(self, put: Callable[[str], None]) -> None:
        self._put = put

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        for event in events:
            if event.type not in ("available", "unavailable"):
                self._put(describe_event(event))


class LogLines(logging.Handler):
    def __init__(self, put: Callable[[str], None]) -> None:
        super().__init__()
        self._put = put

    def emit(self, record: logging.LogRecord) -> None:
        self._put(printable(record.getMessage()))


class JsonLines:
    """An output: each event as a line of JSON and, with `states`, each change in who does what."""

    def __init__(self, put: Callable[[str], None], states: bool = False) -> None:
        self._put, self._with_states = put, states
        self._summaries: dict[str, dict[str, Any]] = {}

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        for event in events:
            self._put(json.dumps(vars(event)))
        if self._with_states and (summary := state.summary()) != self._summaries.get(state.name):
            self._summaries[state.name] = summary
            self._put(json.dumps({"type": "state", "time_s": round(state.time_s, 3), **summary}))
