"""The state folder's SQLite file. Several processes may use it at once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mmhar.errors import InputError, needs_extra
from mmhar.live.names import safe_name
from mmhar.live.states import SensorEvent
from mmhar.live.store.records import SavedSensor

FORMAT_VERSION = 1
DATABASE = "mmhar.sqlite"
_BUSY_S = 10.0

# A `sensor` column holds the sensor's safe name, and a `body` is JSON.
_TABLES = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE sensors (sensor TEXT PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE learned_rooms (sensor TEXT PRIMARY KEY, body TEXT NOT NULL)",
    """CREATE TABLE events (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, sensor TEXT NOT NULL, at REAL NOT NULL,
        body TEXT NOT NULL, clip TEXT, mark INTEGER)""",
    "CREATE INDEX events_by_time ON events (at)",
    # The events that a destination has yet to accept.
    "CREATE TABLE deliveries (event TEXT, destination TEXT, PRIMARY KEY (event, destination)) WITHOUT ROWID",
    # The `cleared` events of `mmhar clear` that the service has yet to act on.
    "CREATE TABLE clearings (event TEXT PRIMARY KEY) WITHOUT ROWID",
    """CREATE TABLE spans (
        sensor TEXT, start REAL, kind TEXT, name TEXT, person INTEGER, end REAL NOT NULL, speed REAL,
        PRIMARY KEY (sensor, start, kind, name, person)) WITHOUT ROWID""",
)

Statement = tuple[str, tuple[Any, ...]]


def default_folder() -> Path:
    """Where the state is kept unless the user says otherwise."""
    with needs_extra("live"):
        from platformdirs import user_state_path
    return user_state_path("mmhar", appauthor=False)


def connect(folder: Path) -> sqlite3.Connection:
    """Open the database for writing. If there is none, make one that only its owner can read."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / DATABASE).exists():  # Closing a file that SQLite has open would undo its locks.
        (folder / DATABASE).touch(mode=0o600)
    connection = sqlite3.connect(folder / DATABASE, _BUSY_S, isolation_level=None, check_same_thread=False)
    try:
        if not _version(connection, folder):
            connection.execute("PRAGMA auto_vacuum = FULL")  # So that deleting gives the space back.
            connection.execute("PRAGMA journal_mode = WAL")
            with transaction(connection):
                if not _version(connection, folder):  # Another process may have been quicker.
                    for table in _TABLES:
                        connection.execute(table)
                    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for setting in ("synchronous = FULL", "wal_autocheckpoint = 200", "journal_size_limit = 1000000"):
            connection.execute(f"PRAGMA {setting}")
    except BaseException:
        connection.close()
        raise
    return connection


def connect_read_only(folder: Path) -> sqlite3.Connection:
    """Open the database without writing anything, which works on a full or read-only disk too."""
    path = (folder / DATABASE).absolute()
    has_log = path.with_name(f"{DATABASE}-wal").exists()
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(not has_log)}", uri=True)
    _version(connection, folder)
    return connection


@contextmanager
def opened(folder: Path) -> Iterator[sqlite3.Connection]:
    """A short use of a database that must exist already. Whatever goes wrong is an `InputError`."""
    if not (folder / DATABASE).exists():
        raise InputError(f"{folder}: holds no state of `mmhar live`; name its folder with --state")
    try:
        with closing(connect(folder)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{folder / DATABASE}: {error}") from None


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes, or none. No other writer gets in between its reads and its writes."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def insert_event(event: SensorEvent, clip: dict[str, Any] | None = None) -> Statement:
    """The statement that adds an event to history, unless it is there already."""
    return (
        "INSERT OR IGNORE INTO events (id, sensor, at, body, clip) VALUES (?, ?, ?, ?, ?)",
        (
            event.id,
            safe_name(event.sensor),
            event.moment.timestamp(),
            json.dumps(vars(event), separators=(",", ":")),
            json.dumps(clip) if clip else None,
        ),
    )


def read_sensors(connection: sqlite3.Connection, with_rooms: bool = False) -> dict[str, SavedSensor]:
    """Every sensor that has used this folder, by name, and with what it has learned of its room if asked."""
    query = "SELECT s.body, r.body FROM sensors s LEFT JOIN learned_rooms r ON ? AND r.sensor = s.sensor"
    sensors = [SavedSensor.from_json(*row) for row in connection.execute(query, (with_rooms,))]
    return {sensor.name: sensor for sensor in sensors}


def read_clearings(connection: sqlite3.Connection) -> list[SensorEvent]:
    """The `cleared` events that the service has yet to act on, oldest first."""
    rows = connection.execute("SELECT body FROM clearings CROSS JOIN events ON id = event ORDER BY +number")
    return [parse_event(body) for (body,) in rows]


def parse_event(body: str) -> SensorEvent:
    """The event that a row's `body` holds."""
    return SensorEvent.from_dict(json.loads(body))


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: its state is in format {version}, from a later mmhar; "
            "update mmhar, or name another folder with --state"
        )
    return version
