"""What a recording is like, measured in one pass and bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mmhar.recording import CHANNELS, DOPPLER, PAUSE_S, Array, Mount, Recording

_SAMPLE_POINTS = 500_000


@dataclass(frozen=True)
class Facts:
    """Frames and points are counted as stored, before any filtering."""

    format: str
    frames: int
    points: int
    duration_s: float
    frame_rate_hz: float | None
    brisk_rate_hz: float | None  # The rate that the closest quarter of the frames reach.
    channels: tuple[str, ...]  # Only those that vary.
    empty_frames: int
    points_per_frame: float  # The median, of the frames that have any.
    busy_frame_points: float  # The 90th percentile of those, which says more if the room is often empty.
    most_points: int
    doppler_step_m_s: float | None  # None if the values fall on no grid.
    doppler_limit_m_s: float | None  # The fastest seen; the radar's own limit is at least this.
    damaged_frames: int
    skipped_points: int
    pauses: int
    longest_pause_s: float
    mount: Mount | None
    sensor_tracks: int  # Rows from the sensor's own tracker.
    notes: tuple[str, ...]


def survey(pieces: Iterable[Recording]) -> tuple[Facts, Array]:
    """Also gives an even sample of the points. It holds only that, and each frame's time and count."""
    times, counts, outlines, samples = [], [], [], []
    extremes = []
    stride, tracks = 1, 0
    for piece in pieces:
        times.append(piece.times)
        counts.append(piece.counts)
        outlines.append(
            Recording(np.zeros((0, 5)), np.zeros(1), np.zeros(0), piece.channels, piece.mount, piece.origin)
        )
        tracks += 0 if piece.sensor_tracks is None else len(piece.sensor_tracks)
        if len(piece.points):
            extremes += [[reduce(column) for column in piece.points.T] for reduce in (np.min, np.max)]
        samples.append(piece.points[::stride].copy())
        while sum(map(len, samples)) > _SAMPLE_POINTS:
            samples, stride = [np.concatenate(samples)[::2]], stride * 2
    outline, sample = Recording.concatenate(outlines), np.concatenate(samples)
    count = np.concatenate(counts)
    frames = Recording(np.zeros((0, 5)), np.zeros(len(count) + 1), np.concatenate(times))
    span = np.array(extremes, np.float64).reshape(-1, len(CHANNELS))
    channels = tuple(
        name for name in outline.channels if len(span) and np.ptp(span[:, CHANNELS.index(name)]) > 0
    )
    gaps = np.diff(frames.times)
    pauses = gaps[gaps > max(PAUSE_S, 2 * frames.frame_period_s)]
    has_doppler = "doppler" in channels
    facts = Facts(
        format=outline.origin.format,
        frames=len(count),
        points=int(count.sum()) + outline.origin.skipped_points,
        duration_s=frames.duration_s,
        frame_rate_hz=1 / frames.frame_period_s if frames.frame_period_s else None,
        brisk_rate_hz=1 / float(np.percentile(gaps[gaps > 0], 25)) if gaps.any() else None,
        channels=channels,
        empty_frames=int((count == 0).sum()),
        points_per_frame=float(np.median(count[count > 0])) if count.any() else 0.0,
        busy_frame_points=float(np.percentile(count[count > 0], 90).round()) if count.any() else 0.0,
        most_points=int(count.max(initial=0)),
        doppler_step_m_s=doppler_step(sample[:, DOPPLER]) if has_doppler else None,
        doppler_limit_m_s=float(np.abs(span[:, DOPPLER]).max()) if has_doppler else None,
        damaged_frames=outline.origin.damaged_frames,
        skipped_points=outline.origin.skipped_points,
        pauses=len(pauses),
        longest_pause_s=float(pauses.max(initial=0)),
        mount=outline.mount,
        sensor_tracks=tracks,
        notes=outline.origin.notes,
    )
    return facts, sample


def doppler_step(speeds: Array) -> float | None:
    """The spacing of the radar's Doppler bins, which shows as the usual gap between the values that recur."""
    values, repeats = np.unique(np.round(speeds.astype(np.float64), 4), return_counts=True)
    if len(values) > max(2, len(speeds) / 2):
        return None
    gaps = np.diff(values[repeats > len(speeds) / 10_000])
    gaps = np.sort(gaps[gaps > 0.002])  # Smaller ones are rounding.
    return float(gaps[len(gaps) // 4]) if len(gaps) else None
