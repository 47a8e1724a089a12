"""The settings of a simulated radar."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import MAX_POINTS_PER_FRAME, Array, Mount

_STEEPEST_ON_A_WALL_DEG = 60.0
_LIMITS = {
    "frame_rate_hz": (1, 60),
    "doppler_limit_mps": (0.1, 50),
    "doppler_step_mps": (0.005, 2),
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
    "reach_m": (3, 6),
    "still_speed": (0.01, 10),
    "limb_gain": (0.01, 10),
    "steady_m": (0, 1),
    "masking": (0, 1),
    "self_shadow": (0, 20),
    "elevation_noise_deg": (0, 45),
    "elevation_gain": (0.5, 1.5),
    "wild_share": (0, 1),
    "mirror": (0, 1),
    "reflectors": (0, 100),
    "leakage": (0, 1),
    "fans": (0, 10),
    "curtains": (0, 10),
    "lost_share": (0, 0.9),
    "gaps_per_minute": (0, 30),
    "clock_jitter": (0, 1),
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
    reach_m: float = 6.0  # How far from the sensor people go.
    declares_mount: bool = True  # If not, points in the room's frame come with no mount, as in most files.
    reports_doppler: bool = True
    range_peaks: bool = False  # Keep only the cells that are peaks in range: TI's peak grouping.
    still_speed: float = 1.0  # A multiple of the speed that the static filter hides; 0.1 sees breathing.
    masking: float = 0.0  # A cell needs this share of its body's strongest, which raises the CFAR threshold.
    limb_gain: float = 1.0  # The limbs' echoes against the trunk's; less makes a body more compact.
    steady_m: float = 0.0  # How far a part of a body moves before its echo changes; 0 for every frame.
    self_shadow: float = 0.0  # Loss in nepers a metre along a body seen end on, as from above.
    elevation_noise_deg: float = 0.0  # Added to each weak point, as by an antenna with two rows.
    elevation_gain: float = 1.0  # Measured over true elevation: an uncalibrated antenna is not at 1.
    wild_share: float = 0.0  # Of points, whose angles and Doppler are anything at all.
    mirror: float = 0.0  # The share of power that one bare wall reflects; 0 for no such wall.
    reflectors: int = 0  # Fixed echoes of furniture and walls, which flicker as people pass.
    leakage: float = 1.0  # The share of a fixed echo's cells beside zero Doppler that is reported.
    fans: int = 0
    curtains: int = 0
    lost_share: float = 0.0  # Of frames, which the log misses singly.
    gaps_per_minute: float = 0.0  # Stretches of 0.3 to 8 s that the log misses.
    clock_jitter: float = 0.0  # How late a frame's time may be, as a share of the frame period.
    logs_empty_frames: bool = True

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
    def looks_down(self) -> bool:
        """Whether it hangs from the ceiling, with people all around beneath it."""
        return self.mount.tilt_deg > _STEEPEST_ON_A_WALL_DEG

    @property
    def position(self) -> Array:
        """In the room."""
        return np.array([0.0, 0.0, self.mount.height_m])

    @property
    def reported_mount(self) -> Mount | None:
        """The mount that turns this radar's measurements into its output; None if there is none."""
        return None if self.output == "sensor" else self.assumed_mount or self.mount

    def reported(self, xyz: Array) -> Array:
        """Turn (n, 3) sensor coordinates into this radar's output."""
        return self.reported_mount.to_room(xyz) if self.reported_mount else xyz


DEFAULT_RADAR = Radar()
# The three sensors of the `daily` set, as estimated from their points. All were told "2 m up, 15 down".
DAILY_RADARS = tuple(
    Radar(mount, assumed_mount=Mount(2.0, 15.0), gain_db=gain_db)
    for mount, gain_db in ((Mount(1.3, 6.0), 1.0), (Mount(1.7, 5.0), -1.5), (Mount(1.9, 26.0), 0.0))
)
