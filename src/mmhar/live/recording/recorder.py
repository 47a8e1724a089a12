"""Saves live frames as they come."""

import logging
import math
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

from mmhar.errors import InputError
from mmhar.files import check_output
from mmhar.formats import read_pieces, write_pieces
from mmhar.formats.native import as_table
from mmhar.live.names import safe_name
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.feed import Feed
from mmhar.recording import Mount, Recording

log = logging.getLogger(__name__)


class Tape:
    """One sensor's file. It grows as CSV, each piece written at once, so that a kill loses nothing.

    A .parquet turns into the native format when it is closed. Points are kept as the sensor sent them,
    because a CSV has no place for a mount, and one given later would otherwise be applied twice.
    """

    def __init__(self, path: Path, length_s: float) -> None:
        self.path, self._length_s = path, length_s
        self.is_full = False
        self.frames = 0
        self.duration_s = 0.0
        self._zero_s = 0.0
        self._mount: Mount | None = None
        self._channels: tuple[str, ...] = ()
        try:
            self._file = path.open("xb")
        except FileExistsError:
            raise InputError(_exists(path)) from None

    def append(self, piece: Recording, mount: Mount | None) -> None:
        if not self.frames:
            self._zero_s = float(piece.times[0])
        fitting = int(piece.times.searchsorted(self._zero_s + self._length_s))
        self.is_full, piece = fitting < piece.frame_count, piece.frames(0, fitting)
        if not fitting:
            return
        self._mount, self._channels = mount or piece.mount, piece.channels
        points = piece.points
        if piece.mount:
            points = points.copy()
            points[:, :3] = piece.mount.to_sensor(points[:, :3])
        table = as_table(replace(piece, points=points, times=piece.times - self._zero_s), self.frames)
        table = table.rename({"time": "time_s"})  # Or a slow sensor's seconds would be read as milliseconds.
        self._file.write(table.write_csv(include_header=not self.frames).encode())
        self._file.flush()
        self.frames += piece.frame_count
        self.duration_s = float(piece.times[-1]) - self._zero_s

    def close(self) -> None:
        self._file.close()
        if not self.frames:
            self.path.unlink()
        elif self.path.suffix.lower() == ".parquet":
            pieces = read_pieces(self.path, mount=self._mount)
            write_pieces((replace(piece, channels=self._channels) for piece in pieces), self.path)


def check_new_recording(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(_exists(path))
    check_output(path)
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"{path}: the name must end in .parquet or .csv; for a data set, add --activities")


def record(feed: Feed, path: Path, seconds: float = math.inf) -> list[Tape]:
    """Save until the feed ends or each sensor has `seconds`. A further sensor's name is added to `path`."""
    check_new_recording(path)
    tapes: dict[Channel, Tape] = {}
    with ExitStack() as stack:
        for channel, piece in feed:
            if piece is not None:
                if channel not in tapes:
                    tapes[channel] = Tape(_free_name(path, channel.name) if tapes else path, seconds)
                    stack.callback(tapes[channel].close)
                    log.info("recording %s to %s", channel.name, tapes[channel].path)
                tapes[channel].append(piece, channel.mount)
            unfinished = [each for each, tape in tapes.items() if not tape.is_full]
            if len(unfinished) < len(tapes) and all(each.status == "unavailable" for each in unfinished):
                feed.stop()
    return list(tapes.values())


def _free_name(path: Path, sensor: str) -> Path:
    stem = f"{path.stem}-{safe_name(sensor)}"
    names = (path.with_stem(f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(name for name in names if not name.exists())


def _exists(path: Path) -> str:
    return f"{path}: exists already, and a recording never replaces a file; choose another name"
