"""The events that one destination has yet to accept."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from mmhar.live.states import SensorEvent

MAX_WAITING_EVENTS = 10_000


class Outbox:
    """Any thread may use it. `on_removed` hears of each event that leaves, so that a store can forget it."""

    def __init__(
        self,
        wants: Callable[[SensorEvent], bool],
        counts: Counter[str],
        on_removed: Callable[[SensorEvent], None] | None = None,
    ) -> None:
        self.wants = wants
        self._counts, self._on_removed = counts, on_removed
        self._lock = threading.Lock()
        self._events: dict[str, SensorEvent] = {}

    def __len__(self) -> int:
        return len(self._events)

    def add(self, events: Iterable[SensorEvent]) -> None:
        """Queue those of `events` that the destination wants. Past the limit, the oldest are dropped."""
        with self._lock:
            self._events.update((event.id, event) for event in events if self.wants(event))
        for event in self.oldest(max(0, len(self) - MAX_WAITING_EVENTS)):
            self._counts["undelivered events"] += 1
            self.remove(event.id)

    def oldest(self, count: int) -> list[SensorEvent]:
        """The next events to send."""
        with self._lock:
            return list(islice(self._events.values(), count))

    def remove(self, event_id: str) -> None:
        """The destination has accepted this event."""
        with self._lock:
            event = self._events.pop(event_id, None)
        if event and self._on_removed:
            self._on_removed(event)
