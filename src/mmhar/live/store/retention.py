"""Keeps a state folder within its age and size. Alarms that stand, and marked clips, are never dropped."""

import sqlite3
from pathlib import Path

from mmhar.live.site import StateSettings
from mmhar.live.store.clips import stored_clips
from mmhar.live.store.database import transaction

KEEP_DAYS, MAX_MB = 30.0, 1000.0
_FULL_SHARE = 0.85  # The rest is room for SQLite's log, and for what is added until the next pruning.
_STEPS = 60  # When the folder is too large, the oldest part of this many goes at a time.
_UNFINISHED = "SELECT event FROM deliveries UNION SELECT event FROM clearings"


def set_limits(connection: sqlite3.Connection, settings: StateSettings) -> None:
    """The folder remembers its limits, so that a run without the site file cannot delete what it keeps."""
    stated = settings.model_dump(include={"keep_days", "max_mb"}, exclude_none=True)
    connection.executemany("REPLACE INTO settings VALUES (?, ?)", stated.items())


def prune(folder: Path, connection: sqlite3.Connection, now_s: float) -> None:
    """Drop history and clips that are too old, and then the oldest of them until the rest fits."""
    limits = {"keep_days": KEEP_DAYS, "max_mb": MAX_MB} | dict(connection.execute("SELECT * FROM settings"))
    cutoff_s = now_s - limits["keep_days"] * 86_400
    expired = "SELECT 1 FROM events WHERE id = event AND at < ?"
    connection.execute(f"DELETE FROM deliveries WHERE EXISTS ({expired})", (cutoff_s,))
    sensors = [sensor for (sensor,) in connection.execute("SELECT sensor FROM sensors")]
    clips = [(at_s, path, path.stat().st_size) for at_s, path in stored_clips(folder)]
    while True:
        # Each in a transaction of its own, so that an alarm can be written in between.
        for sensor in sensors:
            connection.execute("DELETE FROM spans WHERE sensor = ? AND start < ?", (sensor, cutoff_s))
        with transaction(connection):
            connection.execute(f"DELETE FROM events WHERE at < ? AND id NOT IN ({_UNFINISHED})", (cutoff_s,))
        while clips and clips[0][0] < cutoff_s:
            clips.pop(0)[1].unlink(missing_ok=True)
        (size,) = connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        if size + sum(clip[2] for clip in clips) <= _FULL_SHARE * limits["max_mb"] * 1e6 or cutoff_s >= now_s:
            return
        cutoff_s += max((now_s - cutoff_s) / _STEPS, 1.0)
