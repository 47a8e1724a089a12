"""Radar points over time, as arrays."""

from __future__ import annotations

import html
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmhar.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[Any]

CHANNELS = ("x", "y", "z", "doppler", "snr")
X, Y, Z, DOPPLER, SNR = range(5)
OPTIONAL_CHANNELS = CHANNELS[Z:]
MAX_POINTS_PER_FRAME = 20_000
CROWDED_FRAME = f"a frame has over {MAX_POINTS_PER_FRAME:,} points, which is the limit"
NO_POINT_CLOUD = "No point cloud was recorded"  # Starts the note of a file that cannot show an empty room.
PAUSE_S = 2.0  # A longer gap between frames is a pause in capture, not a slow frame rate.
UNIX_TIMES_S = (1e9, 4e9)  # From 2001 to 2096.
_SHOWN_ROWS = 5


@dataclass(frozen=True)
class Mount:
    """Where the sensor hangs: above the room's origin, looking along y before it is tilted and turned."""

    height_m: float
    tilt_deg: float = 0.0  # Positive looks down; 90 is a ceiling mount.
    azimuth_deg: float = 0.0  # Positive looks to the right.

    def to_room(self, xyz: Array) -> Array:
        """Turn (n, 3) sensor coordinates into room coordinates."""
        return (xyz @ self._rotation.T + (0.0, 0.0, self.height_m)).astype(np.float32)

    def to_sensor(self, xyz: Array) -> Array:
        """Turn (n, 3) room coordinates into sensor coordinates."""
        return ((xyz - np.array([0.0, 0.0, self.height_m])) @ self._rotation).astype(np.float32)

    @cached_property
    def _rotation(self) -> Array:
        tilt, azimuth = math.radians(self.tilt_deg), math.radians(self.azimuth_deg)
        ce, se, ca, sa = math.cos(tilt), math.sin(tilt), math.cos(azimuth), math.sin(azimuth)
        return np.array([[ca, ce * sa, se * sa], [-sa, ce * ca, se * ca], [0.0, -se, ce]])


@dataclass(frozen=True)
class Origin:
    """What a reader learned about a recording, besides its points."""

    format: str = "memory"
    damaged_frames: int = 0
    skipped_points: int = 0
    notes: tuple[str, ...] = ()  # Assumptions and warnings, each a sentence for the user.


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Frames of points: x right, y away from the sensor, z up, in metres; Doppler in m/s, positive away.

    Coordinates are in the room's frame when `mount` is set, else as the source stored them.
    """

    points: Array  # (points, 5) float32, C order, finite; columns as in CHANNELS, absent ones 0
    offsets: Array  # (frames + 1,) int64; frame i is points[offsets[i]:offsets[i + 1]]
    times: Array  # (frames,) float64 seconds, never decreasing, from any zero
    channels: tuple[str, ...] = CHANNELS  # Those that the source supplies.
    mount: Mount | None = None
    origin: Origin = field(default_factory=Origin)
    # The sensor's own tracker, for comparison: (rows, 8) float64 of frame index, id, x, y, z, vx, vy, vz.
    sensor_tracks: Array | None = None

    def __post_init__(self) -> None:
        for name, dtype in (("points", np.float32), ("offsets", np.int64), ("times", np.float64)):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        # The compiled kernels index without checks, so a wrong shape must stop here.
        if self.points.ndim != 2 or self.points.shape[1] != len(CHANNELS):
            raise InputError(f"points must have the shape (n, 5), not {self.points.shape}")
        if self.times.ndim != 1 or self.offsets.shape != (len(self.times) + 1,):
            raise InputError("offsets must hold one more entry than times")
        if len(self.times) == 1:  # Live, a frame at a time, NumPy's reductions would be most of the cost.
            fewest = most = len(self.points)
            in_order = math.isfinite(self.times[0])
        else:
            fewest, most = self.counts.min(initial=0), self.counts.max(initial=0)
            in_order = bool(np.isfinite(self.times).all() and (self.times[1:] >= self.times[:-1]).all())
        if self.offsets[0] != 0 or self.offsets[-1] != len(self.points) or fewest < 0:
            raise InputError("offsets must rise from 0 to the number of points")
        check_frame_size(most)
        if not in_order:
            raise InputError("frame times must be finite and never decrease")

    def __repr__(self) -> str:
        facts = [
            f"{self.frame_count:,} frames",
            f"{len(self.points):,} points",
            f"{self.duration_s:,.1f} s",
            *([f"{1 / self.frame_period_s:.3g} frames a second"] if self.frame_period_s else []),
            "/".join(self.channels) or "no channels",
            *(
                [f"{self.mount.height_m:g} m up and {self.mount.tilt_deg:g} degrees down"]
                if self.mount
                else []
            ),
        ]
        return f"<Recording: {', '.join(facts)}; from {self.origin.format}>"

    def _repr_html_(self) -> str:
        """For notebooks: the facts, the reader's notes and the first rows."""
        lines = "<br>".join(map(html.escape, [repr(self)[1:-1], *self.origin.notes]))
        rows = self.frames(0, _SHOWN_ROWS).to_polars().head(_SHOWN_ROWS)
        return f"<p>{lines}</p>{rows._repr_html_()}"

    @classmethod
    def from_frames(cls, frames: Sequence[ArrayLike], times: ArrayLike) -> Recording:
        """Build from one (n, 3 to 5) array a frame: x, y, z, then Doppler and SNR if there are any."""
        arrays = [np.atleast_2d(np.asarray(frame, np.float32)) for frame in frames]
        filled = [array for array in arrays if array.size]
        widths = {array.shape[1] for array in filled} or {len(CHANNELS)}
        if len(widths) > 1 or not widths <= {3, 4, 5}:
            raise InputError("every frame must have the same 3 to 5 columns: x, y, z, doppler, snr")
        width = widths.pop()
        offsets = np.cumsum([0, *(len(array) if array.size else 0 for array in arrays)])
        points = np.zeros((offsets[-1], len(CHANNELS)), np.float32)
        if filled:
            points[:, :width] = np.concatenate(filled)
        return cls(points, offsets, np.asarray(times), CHANNELS[:width]).without_bad_points()

    @classmethod
    def concatenate(cls, pieces: Sequence[Recording]) -> Recording:
        """Join consecutive pieces of one recording."""
        if len(pieces) == 1:
            return pieces[0]
        first_frames = np.cumsum([0, *(piece.frame_count for piece in pieces)])
        tracks = [
            _shift_frames(piece.sensor_tracks, first)
            for piece, first in zip(pieces, first_frames, strict=False)
            if piece.sensor_tracks is not None
        ]
        return cls(
            np.concatenate([piece.points for piece in pieces]),
            np.concatenate([[0], *(piece.counts for piece in pieces)]).cumsum(),
            np.concatenate([piece.times for piece in pieces]),
            tuple(name for name in CHANNELS if any(name in piece.channels for piece in pieces)),
            pieces[-1].mount,
            Origin(
                pieces[-1].origin.format,
                sum(piece.origin.damaged_frames for piece in pieces),
                sum(piece.origin.skipped_points for piece in pieces),
                tuple(dict.fromkeys(note for piece in pieces for note in piece.origin.notes)),
            ),
            np.concatenate(tracks) if tracks else None,
        )

    @property
    def frame_count(self) -> int:
        """Empty frames count too."""
        return len(self.times)

    @property
    def counts(self) -> Array:
        """Points in each frame."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def frame_indices(self) -> Array:
        """The frame of each point."""
        return np.repeat(np.arange(self.frame_count), self.counts)

    @property
    def frame_period_s(self) -> float:
        """The usual time between frames, leaving out gaps and pauses; 0 if there is only one frame."""
        gaps = np.diff(self.times)
        if not gaps.any():
            return 0.0
        # A mean, because host clocks jitter unevenly; the median only says which gaps are ordinary.
        return float(gaps[gaps < 1.75 * np.median(gaps[gaps > 0])].mean())

    @property
    def duration_s(self) -> float:
        """From the start of the first frame to the end of the last."""
        return float(self.times[-1] - self.times[0]) + self.frame_period_s if self.frame_count else 0.0

    @property
    def started(self) -> datetime | None:
        """The first frame's date and time, if the file has dates: in UTC, or as written if without a zone."""
        is_dated = self.frame_count and UNIX_TIMES_S[0] < self.times[0] < UNIX_TIMES_S[1]
        return datetime.fromtimestamp(self.times[0], UTC) if is_dated else None

    @property
    def varying_channels(self) -> tuple[str, ...]:
        """The channels that carry information: some firmware fills a field with a constant."""
        if not len(self.points):
            return ()
        return tuple(name for name in self.channels if np.ptp(self.points[:, CHANNELS.index(name)]) > 0)

    def frames(self, start: int, stop: int) -> Recording:
        """Frames `start` up to `stop`, sharing this recording's memory."""
        start, stop, _ = slice(start, stop).indices(self.frame_count)
        stop = max(start, stop)
        tracks = self.sensor_tracks
        if tracks is not None:
            first, last = np.searchsorted(tracks[:, 0], [start, stop])
            tracks = _shift_frames(tracks[first:last], -start)
        return replace(
            self,
            points=self.points[self.offsets[start] : self.offsets[stop]],
            offsets=self.offsets[start : stop + 1] - self.offsets[start],
            times=self.times[start:stop],
            sensor_tracks=tracks,
        )

    def between(self, start_s: float, end_s: float) -> Recording:
        """The frames from `start_s` up to `end_s`, counted from the first frame."""
        start, stop = np.searchsorted(self.times - self.times[:1], [start_s - 1e-6, end_s - 1e-6])
        return self.frames(int(start), int(stop))

    def select(self, keep: Array) -> Recording:
        """The same frames with only the points where the boolean array `keep` is true."""
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return replace(self, points=self.points[keep], offsets=kept_before[self.offsets])

    def without_bad_points(self) -> Recording:
        """Drop points that hold NaN or infinity, and count them in `origin.skipped_points`."""
        finite = np.isfinite(self.points)
        if finite.all():
            return self
        keep = np.asarray(finite.all(axis=1))
        skipped = self.origin.skipped_points + int((~keep).sum())
        return replace(self.select(keep), origin=replace(self.origin, skipped_points=skipped))

    def without(self, channel: str) -> Recording:
        """As if the sensor had not measured `channel`: "doppler", "snr", or its own "z"."""
        if channel not in OPTIONAL_CHANNELS:
            raise InputError(f"only {', '.join(OPTIONAL_CHANNELS)} can be left out, not {channel!r}")
        points = self.points.copy()
        mount = self.mount if channel == "z" else None
        if mount:
            points[:, :3] = mount.to_sensor(points[:, :3])
        points[:, CHANNELS.index(channel)] = 0
        if mount:
            points[:, :3] = mount.to_room(points[:, :3])
        return replace(self, points=points, channels=tuple(name for name in self.channels if name != channel))

    def without_doppler(self) -> Recording:
        """Short for `without("doppler")`."""
        return self.without("doppler")

    def to_polars(self) -> pl.DataFrame:
        """A row for each point: its frame's index and time, and the channels that the source supplies."""
        import polars as pl

        frames = self.frame_indices
        channels = {name: self.points[:, CHANNELS.index(name)] for name in self.channels}
        return pl.DataFrame({"frame": frames, "time": self.times[frames], **channels})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write or replace native Parquet or, if the name ends in .csv or .tsv, a plain table."""
        from mmhar.formats.writing import write  # Only here, because the formats are built on this module.

        write(self, path)

    def mounted(self, mount: Mount) -> Recording:
        """This recording in the room's frame under `mount`, first undoing any mount it has."""
        if mount == self.mount:
            return self

        def move(xyz: Array) -> Array:
            return mount.to_room(self.mount.to_sensor(xyz) if self.mount else xyz)

        points, tracks = self.points.copy(), self.sensor_tracks
        points[:, :3] = move(points[:, :3])
        if tracks is not None:
            positions = move(tracks[:, 2:5])
            tracks = np.hstack([tracks[:, :2], positions, move(tracks[:, 2:5] + tracks[:, 5:]) - positions])
        return replace(self, points=points, mount=mount, sensor_tracks=tracks)


def check_frame_size(points: int) -> None:
    """Refuse a frame with more points than the limit."""
    if points > MAX_POINTS_PER_FRAME:
        raise InputError(CROWDED_FRAME)


def _shift_frames(tracks: Array, by: int) -> Array:
    shifted = tracks.copy()
    shifted[:, 0] += by
    return shifted
