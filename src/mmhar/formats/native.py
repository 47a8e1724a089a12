"""The native format: Parquet with a row for each point, and a row of nulls for each empty frame.

Columns are frame, time, x, y, z, doppler and snr. If the sensor tracked people, `sensor_tracks` lists a
frame's tracks in its first row. The file's `mmhar` metadata is JSON: version, channels, mount and origin.
"""

import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.recording import CHANNELS, Array, Mount, Origin, Recording, check_frame_size

VERSION = 1
METADATA_KEY = "mmhar"
_GROUP_ROWS = 250_000
_SLOW_PERIOD_S = 1.0
_TRACK_FIELDS = ("id", "x", "y", "z", "vx", "vy", "vz")
_TRACKS = pl.List(pl.Struct(dict.fromkeys(_TRACK_FIELDS, pl.Float32)))


def write_text(pieces: Iterable[Recording], path: Path, separator: str) -> None:
    """A plain table, with a blank row for each empty frame."""
    first_frame = 0
    with path.open("wb") as file:
        for number, piece in enumerate(pieces):
            table = as_table(piece, first_frame)
            if not 0 < piece.frame_period_s < _SLOW_PERIOD_S:  # Long gaps would be read as milliseconds.
                table = table.rename({"time": "time_s"})
            table.write_csv(file, include_header=number == 0, separator=separator)
            first_frame += piece.frame_count


def write_parquet(pieces: Iterable[Recording], path: Path) -> None:
    """The metadata is known only after the last piece, so pieces wait on disk and are then streamed out."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        parts: list[Path] = []
        summary = Recording.from_frames([], [])
        first_frame = 0
        for piece in pieces:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            table = as_table(piece, first_frame).with_columns(_track_column(piece))
            table.write_parquet(parts[-1], compression="lz4", row_group_size=_GROUP_ROWS)
            bare = piece.frames(0, 0)
            summary = Recording.concatenate([summary, bare] if len(parts) > 1 else [bare])
            summary = replace(summary, points=summary.points.copy(), times=summary.times.copy())
            first_frame += piece.frame_count
        if not parts:
            raise InputError("there is nothing to write")
        metadata = {
            "version": VERSION,
            "channels": summary.channels,
            "mount": asdict(summary.mount) if summary.mount else None,
            "origin": asdict(summary.origin),
        }
        rows = pl.scan_parquet(parts, glob=False, hive_partitioning=False)
        if summary.sensor_tracks is None:
            rows = rows.drop("sensor_tracks")
        rows.sink_parquet(path, row_group_size=_GROUP_ROWS, metadata={METADATA_KEY: json.dumps(metadata)})


def native_pieces(blocks: Iterable[pl.DataFrame], metadata: str) -> Iterator[Recording]:
    """Whole frames from consecutive blocks of a native file's rows."""
    facts = json.loads(metadata)
    if facts["version"] > VERSION:
        raise InputError(f"is in version {facts['version']} of the native format; update mmhar to read it")
    stored = facts["origin"]
    origin = Origin("native", stored["damaged_frames"], stored["skipped_points"], tuple(stored["notes"]))
    channels = tuple(name for name in CHANNELS if name in facts["channels"])
    mount = Mount(**facts["mount"]) if facts["mount"] else None
    held = None
    for block in blocks:
        if held is not None:  # The last frame waits, because this block may hold more of it.
            cut = int(_frame_starts(held)[-1])
            check_frame_size(len(held) - cut)
            yield _piece(held[:cut], channels, mount, Origin("native", notes=origin.notes))
            block = pl.concat([held[cut:], block])
        held = block
    if held is not None:
        yield _piece(held, channels, mount, origin)


def _frame_starts(table: pl.DataFrame) -> Array:
    numbers = table["frame"].to_numpy()
    return np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1))


def _piece(table: pl.DataFrame, channels: tuple[str, ...], mount: Mount | None, origin: Origin) -> Recording:
    starts = _frame_starts(table)
    tracks = None
    if "sensor_tracks" in table.columns:
        lists = table["sensor_tracks"].gather(starts).to_frame().with_row_index("frame")
        lists = lists.filter(pl.col("sensor_tracks").list.len() > 0)
        tracks = lists.explode("sensor_tracks").unnest("sensor_tracks").cast(pl.Float64).to_numpy(order="c")
    points = table.select(CHANNELS).to_numpy(order="c")
    times = table["time"].to_numpy()[starts]
    piece = Recording(points, np.append(starts, len(table)), times, channels, mount, origin, tracks)
    if table["x"].null_count():
        piece = piece.select(table["x"].is_not_null().to_numpy())
    return piece.without_bad_points()


def as_table(piece: Recording, first_frame: int) -> pl.DataFrame:
    """The rows of the native format, with frames counted from `first_frame`."""
    rows = np.maximum(piece.counts, 1)
    values = np.full((len(CHANNELS), rows.sum()), np.nan, np.float32)
    values[:, np.repeat(piece.counts > 0, rows)] = piece.points.T
    return pl.DataFrame(
        [
            pl.Series("frame", np.repeat(np.arange(piece.frame_count) + first_frame, rows)),
            pl.Series("time", np.repeat(piece.times, rows)),
            *(
                pl.Series(name, column, nan_to_null=True)
                for name, column in zip(CHANNELS, values, strict=True)
            ),
        ]
    )


def _track_column(piece: Recording) -> pl.Series:
    rows = np.maximum(piece.counts, 1)
    tracks = piece.sensor_tracks
    if tracks is None or not len(tracks):
        return pl.repeat(None, int(rows.sum()), dtype=_TRACKS, eager=True).alias("sensor_tracks")
    table = pl.DataFrame(tracks[:, 1:].astype(np.float32), list(_TRACK_FIELDS), orient="row")
    first_rows = (np.cumsum(rows) - rows)[tracks[:, 0].astype(np.int64)]
    lists = table.with_columns(row=first_rows).group_by("row", maintain_order=True)
    grouped = lists.agg(sensor_tracks=pl.struct(_TRACK_FIELDS))
    which = np.full(rows.sum(), np.nan)
    which[grouped["row"].to_numpy()] = np.arange(len(grouped))
    return grouped["sensor_tracks"].gather(pl.Series(which, nan_to_null=True).cast(pl.UInt32))
