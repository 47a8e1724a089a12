"""The settings of a simulated radar."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import MAX_POINTS_PER_FRAME, Mount

_LIMITS = {
    "frame_rate_hz": (1, 60),
    "doppler_limit_mps": (0.1, 50),
    "doppler_step_mps": (0.01, 2),
    "range_step_m": (0.02, 0.5),
    "azimuth_step_deg": (0.25, 15),
    "elevation_step_deg": (0.1, 30),
    "beam_deg": (0.5, 20),
    "field_of_view_deg": (30, 170),
    "max_range_m": (2, 20),
    "gain_db": (-30, 30),
    "patch_level": (0.01, 1),
    "density": (0, 1),
    "max_points": (1, MAX_POINTS_PER_FRAME),
    "angle_noise": (0, 10),
    "clutter": (0, 100),
    "ghosts": (0, 100),
    "furniture_height_m": (0, 2),
    "roominess": (0.1, 10),
}


@dataclass(frozen=True)
class Radar:
    """A sensor and its surroundings. The defaults fit an IWR6843AOP running TI's People Tracking."""

    mount: Mount = Mount(1.7, 10.0)  # noqa: RUF009 (a Mount is frozen)
    output: Literal["room", "sensor"] = "room"  # The frame that points are reported in.
    assumed_mount: Mount | None = None  # A wrong mount to reach the room's frame by; None uses the true one.
    frame_rate_hz: float = 1 / 0.055
    doppler_limit_mps: float = 4.45  # Faster echoes wrap around.
    doppler_step_mps: float = 0.0696
    range_step_m: float = 0.0632
    azimuth_step_deg: float = 0.75
    elevation_step_deg: float = 2.4
    beam_deg: float = 2.4  # The standard deviation of one echo's smear in azimuth.
    field_of_view_deg: float = 140.0
    max_range_m: float = 7.8
    # What a point is a cell of. People Tracking searches range and azimuth, which gives dense patches;
    # the out-of-box demo searches range and Doppler, which gives few, scattered points.
    cells: Literal["azimuth", "doppler"] = "azimuth"
    gain_db: float = 0.0  # More gives more points, from further away and from stiller bodies.
    patch_level: float = 0.4  # A cell needs this share of the peak at its range; 1 keeps peaks only.
    density: float = 1.0  # The share of detected cells that is reported.
    max_points: int = 150  # A frame's budget, shared by everyone.
    removes_static: bool = True  # Whether what does not move is filtered out, still people included.
    snr_in_db: bool = False
    angle_noise: float = 1.0  # This and the next two are multiples of the fitted level.
    clutter: float = 1.0
    ghosts: float = 1.0
    furniture_height_m: float = 0.0  # Echoes from below this height are mostly blocked.
    roominess: float = 1.0  # A multiple of the usual space between people and the side walls.

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"a radar's {name} must be from {low} to {high}, not {getattr(self, name)}")
        if not (0.1 <= self.mount.height_m <= 6 and abs(self.mount.tilt_deg) <= 90):
            raise InputError("a radar's height must be from 0.1 to 6 m, and its tilt within 90 degrees")
        if self.output not in ("room", "sensor") or self.cells not in ("azimuth", "doppler"):
            raise InputError("a radar's output is room or sensor, and its cells are azimuth or doppler")
        if self.doppler_step_mps > self.doppler_limit_mps:
            raise InputError("a radar's doppler_step_mps cannot exceed its doppler_limit_mps")

    @property
    def reported_mount(self) -> Mount | None:
        """The mount that turns this radar's measurements into its output; None if there is none."""
        return None if self.output == "sensor" else self.assumed_mount or self.mount


DEFAULT_RADAR = Radar()
# The three sensors of the `daily` set, as estimated from their points. All were told "2 m up, 15 down".
DAILY_RADARS = tuple(
    Radar(mount, assumed_mount=Mount(2.0, 15.0), gain_db=gain_db)
    for mount, gain_db in ((Mount(1.3, 6.0), 1.0), (Mount(1.7, 5.0), -1.5), (Mount(1.9, 26.0), 0.0))
)


def random_radar(rng: Generator) -> Radar:
    """One of a wide spread of sensors, mounts and rooms, for training."""

    def spread(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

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
