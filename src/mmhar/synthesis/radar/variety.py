"""Radars drawn at random, for training and testing on sensors and rooms that nobody has recorded."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import Mount
from mmhar.synthesis.radar.settings import Radar

# The chance of each kind, unless one is asked for.
MOUNTS = {"low": 0.22, "wall": 0.48, "corner": 0.12, "ceiling": 0.18}
DETECTORS = {"tracking": 0.42, "out_of_box": 0.28, "leaky": 0.15, "coarse": 0.15}
FRAMES = {"stated": 0.35, "misstated": 0.15, "unstated": 0.2, "sensor": 0.3}


def random_radar(rng: Generator) -> Radar:
    """A well-behaved sensor on a wall, in a tidy room. `varied_radar` is far wider."""
    spread = partial(_log_uniform, rng)
    height_m = rng.uniform(0.7, 2.6)
    mount = Mount(height_m, float(np.clip(rng.normal(13 * (height_m - 0.9), 7), 0, 30)))
    assumed = Mount(max(0.3, height_m + rng.normal(0, 0.4)), mount.tilt_deg + rng.uniform(-13, 13))
    transform = rng.choice(["right", "wrong", "none"], p=[0.35, 0.35, 0.3])
    limit = spread(0.3, 1.5) if rng.random() < 0.12 else spread(1.8, 8)
    radar = Radar(
        mount,
        output="sensor" if transform == "none" else "room",
        assumed_mount=assumed if transform == "wrong" else None,
        frame_rate_hz=spread(4, 10) if rng.random() < 0.12 else rng.uniform(10, 30),
        doppler_limit_mps=limit,
        doppler_step_mps=min(limit / 8, spread(0.04, 0.13)),
        range_step_m=spread(0.04, 0.1),
        azimuth_step_deg=spread(0.5, 1.6),
        elevation_step_deg=spread(0.7, 3.5),
        beam_deg=spread(1.7, 3.3),
        field_of_view_deg=rng.uniform(120, 160),
        max_range_m=rng.uniform(7, 10),
        gain_db=rng.uniform(-4, 5),
        patch_level=rng.uniform(0.25, 0.55),
        density=spread(0.3, 1) if rng.random() < 0.3 else 1.0,
        max_points=int(rng.choice([150, 250, 500, 800])),
        removes_static=rng.random() < 0.85,
        snr_in_db=rng.random() < 0.25,
        angle_noise=spread(0.6, 1.8),
        clutter=spread(0.2, 6),
        ghosts=spread(0.15, 3),
        furniture_height_m=rng.uniform(0.2, 0.7) if rng.random() < 0.12 else 0.0,
        roominess=spread(0.3, 1.3),
    )
    kind = rng.choice(["usual", "dense", "out of box"], p=[0.55, 0.13, 0.32])
    if kind == "usual":
        return radar
    if kind == "dense":
        step = spread(0.3, 0.55)
        return replace(radar, azimuth_step_deg=step, gain_db=radar.gain_db + 3, density=1.0, max_points=800)
    return replace(
        radar,
        cells="doppler",
        doppler_step_mps=max(min(limit / 8, spread(0.06, 0.36)), limit / 64),
        patch_level=float(rng.choice([0.05, 0.3, 1.0])),
        density=1.0,
        gain_db=radar.gain_db + 3,
        removes_static=rng.random() < 0.6,
        snr_in_db=rng.random() < 0.7,
        angle_noise=1.3 * radar.angle_noise,
    )


def varied_radar(
    rng: Generator, mount: str | None = None, detector: str | None = None, frame: str | None = None
) -> Radar:
    """Any sensor, anywhere, in a room as hard as real ones. What is not named is drawn.

    `mount` is one of MOUNTS. `detector` is one of DETECTORS: TI's People Tracking; the out-of-box demo, with
    few points; the same with furniture that leaks past zero Doppler; or few frames and coarse elevation.
    `frame` is one of FRAMES: the room's, by the true mount or a wrong one; the room's, by a mount that is
    roughly right and that the recording does not state; or the sensor's own.
    """
    placed = _draw_mount(_kind(mount, MOUNTS, rng), rng)
    radar = _DRAW_DETECTOR[_kind(detector, DETECTORS, rng)](_in_a_room(placed, rng), rng)
    return _logged(_in_frame(radar, _kind(frame, FRAMES, rng), rng), rng)


def _kind(named: str | None, chances: dict[str, float], rng: Generator) -> str:
    if named is not None and named not in chances:
        raise InputError(f"{named!r} is not one of {', '.join(chances)}")
    return named or str(rng.choice(list(chances), p=list(chances.values())))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sometimes(rng: Generator, chance: float, low: float, high: float) -> float:
    return _log_uniform(rng, low, high) if rng.random() < chance else 0.0


def _draw_mount(kind: str, rng: Generator) -> Mount:
    if kind == "ceiling":
        return Mount(rng.uniform(2.3, 3.2), 90.0 if rng.random() < 0.7 else rng.uniform(70, 90))
    if kind == "low":
        return Mount(rng.uniform(0.5, 1.4), 0.0 if rng.random() < 0.6 else rng.uniform(-8, 10))
    height_m = rng.uniform(1.4, 2.7)
    tilt_deg = 0.0 if rng.random() < 0.15 else rng.uniform(0, 20 + 20 * (height_m - 1.4))
    return Mount(height_m, tilt_deg, float(rng.choice([-1, 1]) * rng.uniform(35, 55)) * (kind == "corner"))


def _in_a_room(mount: Mount, rng: Generator) -> Radar:
    """What does not depend on the detector."""
    spread = partial(_log_uniform, rng)
    return Radar(
        mount,
        field_of_view_deg=rng.uniform(125, 165),
        max_range_m=rng.uniform(7, 10),
        range_step_m=spread(0.035, 0.11),
        elevation_gain=float(np.clip(rng.normal(1, 0.08), 0.8, 1.2)),
        limb_gain=spread(0.12, 1.4),
        steady_m=spread(0.002, 0.04),
        self_shadow=spread(0.5, 4),
        clutter=spread(0.05, 5),
        ghosts=spread(0.08, 3),
        mirror=_sometimes(rng, 0.25, 0.06, 0.6),
        reflectors=int(spread(2, 16)),
        fans=int(rng.random() < 0.12),
        curtains=int(rng.random() < 0.12),
        furniture_height_m=rng.uniform(0.2, 0.7) if rng.random() < 0.1 else 0.0,
        roominess=spread(0.3, 1.3),
    )


def _tracking(radar: Radar, rng: Generator) -> Radar:
    spread = partial(_log_uniform, rng)
    limit = spread(0.9, 2) if rng.random() < 0.1 else spread(2, 8)
    return replace(
        radar,
        frame_rate_hz=spread(4, 10) if rng.random() < 0.08 else rng.uniform(10, 22),
        doppler_limit_mps=limit,
        doppler_step_mps=spread(0.04, 0.11),
        azimuth_step_deg=spread(0.4, 1.6),
        elevation_step_deg=spread(0.7, 3.5),
        beam_deg=spread(1.7, 3.5),
        gain_db=rng.uniform(-5, 7),
        masking=_sometimes(rng, 0.5, 0.02, 0.3),
        patch_level=rng.uniform(0.25, 0.6),
        density=_sometimes(rng, 0.3, 0.25, 1) or 1.0,
        max_points=int(rng.choice([150, 150, 250, 500])),
        removes_static=rng.random() < 0.92,
        still_speed=spread(0.1, 0.5) if rng.random() < 0.15 else spread(0.6, 2.5),
        snr_in_db=rng.random() < 0.2,
        angle_noise=spread(0.5, 1.8),
        elevation_noise_deg=_sometimes(rng, 0.3, 1, 5),
        wild_share=_sometimes(rng, 0.5, 0.003, 0.06),
        reach_m=rng.uniform(4, 6),
    )


def _out_of_box(radar: Radar, rng: Generator) -> Radar:
    spread = partial(_log_uniform, rng)
    limit = spread(0.3, 1.3) if rng.random() < 0.5 else spread(1.3, 6)
    range_peaks = rng.random() < 0.6
    return replace(
        radar,
        cells="doppler",
        frame_rate_hz=float(rng.choice([spread(5, 10), 10, 20, rng.uniform(10, 20), rng.uniform(20, 40)])),
        doppler_limit_mps=limit,
        doppler_step_mps=limit / float(rng.choice([8, 8, 16, 32])),
        azimuth_step_deg=spread(0.8, 2),
        elevation_step_deg=spread(0.3, 3.5),
        gain_db=rng.uniform(-2, 9),
        masking=_sometimes(rng, 0.8, 0.02, 0.5),
        patch_level=float(rng.choice([0.05, 0.3, 1.0])),
        range_peaks=range_peaks,
        density=1.0 if range_peaks else spread(0.25, 1),
        removes_static=rng.random() < 0.45,
        still_speed=spread(0.2, 1.5),
        leakage=_sometimes(rng, 0.25, 0.01, 0.3),
        snr_in_db=rng.random() < 0.8,
        angle_noise=spread(0.5, 2.2),
        elevation_noise_deg=spread(1.5, 16),
        wild_share=_sometimes(rng, 0.6, 0.005, 0.08),
        reach_m=rng.uniform(3, 5),
    )


def _leaky(radar: Radar, rng: Generator) -> Radar:
    limit = _log_uniform(rng, 0.7, 2.5)
    return replace(
        _out_of_box(radar, rng),
        doppler_limit_mps=limit,
        doppler_step_mps=limit / float(rng.choice([8, 16])),
        gain_db=rng.uniform(0, 9),
        masking=_sometimes(rng, 0.5, 0.01, 0.1),
        patch_level=_log_uniform(rng, 0.03, 0.3),
        range_peaks=rng.random() < 0.3,
        density=rng.uniform(0.6, 1),
        max_points=250,
        removes_static=False,
        reflectors=int(rng.integers(6, 25)),
        leakage=rng.uniform(0.3, 1),
    )


def _coarse(radar: Radar, rng: Generator) -> Radar:
    return replace(
        _out_of_box(radar, rng),
        frame_rate_hz=_log_uniform(rng, 2.5, 8),
        elevation_step_deg=rng.uniform(7, 18),
        elevation_noise_deg=_log_uniform(rng, 0.5, 8),
        removes_static=rng.random() < 0.8,
        still_speed=_log_uniform(rng, 0.04, 0.8),
        reports_doppler=rng.random() < 0.4,
        range_peaks=rng.random() < 0.3,
        density=rng.uniform(0.5, 1),
        masking=_log_uniform(rng, 0.05, 0.5),
        limb_gain=_log_uniform(rng, 0.04, 1),
        angle_noise=_log_uniform(rng, 0.3, 1.5),
        reach_m=rng.uniform(3, 4),
    )


_DRAW_DETECTOR = {"tracking": _tracking, "out_of_box": _out_of_box, "leaky": _leaky, "coarse": _coarse}


def _in_frame(radar: Radar, frame: str, rng: Generator) -> Radar:
    if frame == "sensor":
        return replace(radar, output="sensor")
    if frame == "stated":
        return radar
    true, error = radar.mount, 1.0 if frame == "misstated" else rng.uniform(0, 1)
    assumed = Mount(
        max(0.3, true.height_m + error * rng.normal(0, 0.4)),
        min(90.0, true.tilt_deg + error * rng.uniform(-15, 15)),
        true.azimuth_deg * int(rng.integers(2)),
    )
    return replace(radar, assumed_mount=assumed, declares_mount=frame == "misstated")


def _logged(radar: Radar, rng: Generator) -> Radar:
    return replace(
        radar,
        reports_doppler=radar.reports_doppler and rng.random() < 0.95,
        lost_share=_sometimes(rng, 0.2, 0.01, 0.2),
        gaps_per_minute=_sometimes(rng, 0.12, 0.5, 4),
        clock_jitter=_sometimes(rng, 0.3, 0.1, 0.9),
        logs_empty_frames=rng.random() < 0.7,
    )
