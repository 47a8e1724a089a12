"""Writing scenes as a data set: recordings, a manifest and true tracks."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.files import naming_write_errors
from mmhar.formats import write
from mmhar.formats.dataset import Row, write_manifest
from mmhar.synthesis.scene import Scene

TRACKS = "tracks.parquet"
MOST_HOURS = 50
MOST_SCENES = 100_000


@dataclass(frozen=True)
class Entry:
    """A scene, and how a data set lists it."""

    scene: Scene
    folder: str = "recordings"
    timed: bool = False  # A row for each segment of each person, instead of one for the scene.
    groups: dict[str, str] = field(default_factory=dict)


def check_amount(count: int, duration_s: float) -> None:
    """Refuse more scenes, or more hours, than one data set holds."""
    if count > MOST_SCENES or count * duration_s > MOST_HOURS * 3600:
        raise InputError(f"one data set holds at most {MOST_SCENES:,} scenes and {MOST_HOURS} hours")


def check_new_folder(folder: Path) -> None:
    """Refuse a path that holds anything, so that nothing is ever replaced."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; name a new or empty folder")


def write_scenes(entries: Iterable[Entry], folder: Path, manifest: bool = True) -> dict[str, object]:
    """Fill a new or empty folder, and say what went into it. A run that fails leaves nothing behind."""
    rows: list[Row] = []
    tracks: list[pl.DataFrame] = []
    count = points = 0
    seconds = 0.0
    with naming_write_errors(folder), _filling(folder) as scratch:
        for count, entry in enumerate(entries, 1):
            path = Path(entry.folder, f"{count:05}.parquet")
            (scratch / entry.folder).mkdir(exist_ok=True)
            write(entry.scene.recording, scratch / path)
            rows += _rows(entry, path)
            tracks += _tracks(entry.scene, path)
            seconds += entry.scene.recording.duration_s
            points += len(entry.scene.recording.points)
        if manifest:
            write_manifest(scratch, rows)
        if tracks:
            pl.concat(tracks).write_parquet(scratch / TRACKS)
    return {"folder": str(folder), "recordings": count, "duration_s": round(seconds, 1), "points": points}


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    check_new_folder(folder)
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            yield Path(scratch).absolute()
            for child in list(Path(scratch).iterdir()):
                child.rename(folder / child.name)
    finally:
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def _rows(entry: Entry, path: Path) -> list[Row]:
    people = entry.scene.people
    whole = Row(path, tuple(person.activity for person in people), groups=entry.groups)
    if not entry.timed:
        return [whole]
    return [
        replace(
            whole,
            labels=(segment.activity,),
            start_s=round(segment.start_s, 3),
            end_s=round(segment.end_s, 3),
            groups=entry.groups | ({"person": str(number)} if len(people) > 1 else {}),
        )
        for number, person in enumerate(people, 1)
        for segment in person.segments
        if segment.end_s - segment.start_s > 0.002
    ]


def _tracks(scene: Scene, path: Path) -> Iterator[pl.DataFrame]:
    times = scene.recording.times
    for number, person in enumerate(scene.people, 1):
        frames = np.flatnonzero(np.isfinite(person.path[:, 0]))
        current = np.searchsorted(
            [segment.start_s for segment in person.segments[1:]], times[frames], "right"
        )
        x, y, z = person.path[frames].astype(np.float32).T
        yield pl.select(
            path=pl.lit(path.as_posix()),
            person=number,
            frame=pl.Series(frames),
            time_s=pl.Series(times[frames]),
            x=pl.Series(x),
            y=pl.Series(y),
            z=pl.Series(z),
            activity=pl.Series([segment.activity for segment in person.segments]).gather(current),
            impact=pl.Series(np.isin(frames, np.searchsorted(times[:-1], person.impacts_s))),
        )
