"""Writes to the database from a thread of its own, so that a slow or full disk holds nothing up."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from mmhar.live.names import safe_name
from mmhar.live.store.database import Statement, connect, transaction
from mmhar.live.store.records import SavedSensor

log = logging.getLogger(__name__)

PATIENCE_S = 0.2  # The longest that an alarm waits to be written before it is announced.
ROUND_S = 0.2
RETRY_S = 2.0
STUCK_S = 10.0
MAX_WAITING_WRITES = 100_000
_REMINDER_S = 600.0


class Writer:
    """Whatever is `put` together is written together, in order. What fails is tried again.

    `after_round` is given the connection several times a second, in the writer's thread.
    """

    def __init__(self, folder: Path, after_round: Callable[[sqlite3.Connection], None]) -> None:
        self._folder, self._after_round = folder, after_round
        self._changed = threading.Condition()
        self._statements: list[Statement] = []
        self._sensors: dict[str, SavedSensor] = {}  # Only the newest of each is worth writing.
        self._learned_rooms: dict[str, object] = {}  # As they were last written.
        self._put = self._written = self._awaited = 0  # Counts of calls to `put`.
        self._is_stopping = False
        self._failure = ""
        self._writing_since_s: float | None = None
        self._reminded_s = 0.0
        self._connection: sqlite3.Connection | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def trouble(self) -> str:
        """Why the state is not being written, or nothing."""
        since_s = self._writing_since_s
        is_stuck = since_s is not None and time.monotonic() - since_s > STUCK_S
        cause = self._failure or ("the disk does not answer" if is_stuck else "")
        return cause and f"THE STATE CANNOT BE SAVED ({cause}), so a restart would forget alarms"

    def start(self) -> None:
        """Begin to write."""
        self._thread.start()

    def stop(self) -> None:
        """Write what is left, unless the disk is stuck."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()
        self._thread.join(STUCK_S)

    def put(
        self, statements: Iterable[Statement], saved: SavedSensor | None = None, now: bool = False
    ) -> None:
        """Queue statements and a sensor's state. With `now`, they do not wait for the next round."""
        with self._changed:
            self._statements += statements
            del self._statements[:-MAX_WAITING_WRITES]
            if saved:
                self._sensors[saved.name] = saved
            self._put += 1
            if now:
                self._changed.notify_all()

    def await_written(self) -> None:
        """Wait briefly for all that was put. A disk that is failing, or still behind, is not waited for."""
        with self._changed:
            is_behind, self._awaited = self._written < self._awaited, self._put
            self._changed.notify_all()
            if not is_behind:
                self._changed.wait_for(lambda: self._written >= self._awaited or self._failure, PATIENCE_S)

    def fail(self, error: Exception) -> None:
        """Say loudly, and again from time to time, that the state cannot be written."""
        cause = getattr(error, "strerror", None) or str(error)
        is_news, self._failure = cause != self._failure, cause
        if is_news or time.monotonic() - self._reminded_s > _REMINDER_S:
            self._reminded_s = time.monotonic()
            log.error("WARNING: %s: %s; alarms still go out", self._folder, self.trouble)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                if self._failure:
                    self._changed.wait_for(lambda: self._is_stopping, RETRY_S)
                elif self._written >= self._awaited and not self._is_stopping:
                    self._changed.wait(ROUND_S)
                is_last, put = self._is_stopping, self._put
                statements, sensors, self._statements, self._sensors = self._statements, self._sensors, [], {}
            is_written = self._write(statements, sensors)
            with self._changed:
                if is_written:
                    self._written = put
                else:
                    self._statements, self._sensors = statements + self._statements, sensors | self._sensors
                self._changed.notify_all()
        if self._connection:
            self._connection.close()

    def _write(self, statements: list[Statement], sensors: dict[str, SavedSensor]) -> bool:
        self._writing_since_s = time.monotonic()
        try:
            connection = self._connection = self._connection or connect(self._folder)
            if statements or sensors:
                rows = [(safe_name(name), saved.to_json()) for name, saved in sensors.items()]
                rooms = {name: saved.learned_room for name, saved in sensors.items()}
                new_rooms = [
                    (safe_name(name), json.dumps(room))
                    for name, room in rooms.items()
                    if room is not self._learned_rooms.get(name)
                ]
                with transaction(connection):
                    connection.executemany("REPLACE INTO learned_rooms VALUES (?, ?)", new_rooms)
                    connection.executemany("REPLACE INTO sensors VALUES (?, ?)", rows)
                    for statement in statements:
                        connection.execute(*statement)
                self._learned_rooms |= rooms
            self._after_round(connection)
        except Exception as error:  # If this thread ended, nothing would say that the state is not kept.
            self.fail(error)
            if self._connection:
                self._connection.close()
            self._connection = None
            return False
        finally:
            self._writing_since_s = None
        if self._failure:
            self._failure = ""
            log.info("%s: the state is being saved again", self._folder)
        return True
