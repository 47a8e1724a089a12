"""Finding a sensor's mount from people who walk: they stay level, at about one height above the floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmhar.recording import PAUSE_S, Array, Mount, Recording, X, Y, Z
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.room.learned import LearnedRoom, Walkers
from mmhar.tracking.room.walks import STRIDE_S, WALKER_HEIGHT_M
from mmhar.tracking.tracker import Tracker

ENOUGH_WALKING_S, _AMPLE_WALKING_S = 10.0, 30.0
_LEAST_SPREAD_M = 0.3  # The standard deviation of walkers' distance ahead.
_MOST_ERROR_DEG = 3.0
_STARTS = (Mount(0.0), Mount(2.5, 90.0))
_ROUNDS = 3
_LOOKED_DOWN_ON_M = 0.2  # Seen from straight above, a body's points are this much higher than from the side.
_CEILING_DEG, _UPWARD_DEG = 65.0, -8.0
_LOWEST_M = 0.4
_ECHO_M = 0.4
_TILT_SLACK_DEG, _HEIGHT_SLACK_M = 6.0, 0.45
_BETWEEN_RECORDINGS_S = 10 * PAUSE_S
_FIXED_WEIGHT = 0.05


@dataclass(frozen=True)
class Calibration:
    """`mount` is None after too little walking. Places are in its frame, if there is one."""

    mount: Mount | None
    stated: Mount | None
    room: LearnedRoom
    fixed_echoes: Array  # (n, 2): the places of points that are background
    findings: dict[str, str]  # A sentence for the user, by the name of what was found.


def calibrate(recordings: Sequence[Recording]) -> Calibration:
    """The mount that levels the walkers in recordings from one sensor, in the sensor's or the file's axes."""
    stated = recordings[0].mount
    azimuth_deg = stated.azimuth_deg if stated else 0.0
    whole = _joined([one.mounted(Mount(0.0)) for one in recordings])
    # Tracks are sound only when the mount is roughly right, so both usual kinds are tried.
    fits = [_fit(whole, replace(start, azimuth_deg=azimuth_deg)) for start in _STARTS]
    mount, room, echoes = min(fits, key=lambda fit: _tilt_error_deg(fit[1].floor))
    if shortage := _shortage(room):
        room, echoes = _survey(whole.mounted(stated or Mount(0.0)))
        return Calibration(None, stated, room, echoes, {"too_little_walking": shortage})
    return Calibration(mount, stated, room, echoes, _findings(mount, stated, room, whole))


def _fit(recording: Recording, mount: Mount) -> tuple[Mount, LearnedRoom, Array]:
    for round_ in range(_ROUNDS):
        walkers = _survey(recording.mounted(mount))[0].floor
        if walkers.count < 2:
            break
        mount = _levelled(mount, walkers, roughly=round_ == 0)
    mount = Mount(round(max(mount.height_m, 0.0), 2), round(mount.tilt_deg, 1), mount.azimuth_deg)
    return mount, *_survey(recording.mounted(mount))


def _tilt_error_deg(walkers: Walkers) -> float:
    """The standard error of the slope of the line that walkers follow."""
    along, up = walkers.ahead_squared - walkers.ahead**2, walkers.up_squared - walkers.up**2
    if walkers.count * STRIDE_S < ENOUGH_WALKING_S or along < _LEAST_SPREAD_M**2:
        return math.inf
    return math.degrees(math.sqrt(max(up, 0.0) / (along * walkers.count)))


def _joined(recordings: Sequence[Recording]) -> Recording:
    pieces, start = [], 0.0
    for one in recordings:
        pieces.append(replace(one, times=one.times - one.times[:1] + start))
        start += one.duration_s + _BETWEEN_RECORDINGS_S
    return Recording.concatenate(pieces)


def _survey(recording: Recording) -> tuple[LearnedRoom, Array]:
    tracker = Tracker()
    points = tracker.push(recording, recording.times).points
    return LearnedRoom.of(tracker.snapshot()), points[points[:, WEIGHT] < _FIXED_WEIGHT, :2]


def _levelled(mount: Mount, walkers: Walkers, roughly: bool) -> Mount:
    """`mount`, corrected by the line that walkers follow under it."""
    along, up = walkers.ahead_squared - walkers.ahead**2, walkers.up_squared - walkers.up**2
    product = walkers.product - walkers.ahead * walkers.up
    # The main axis suits any tilt; once near level, the noise is all in z, which regression allows for.
    angle = math.atan2(2 * product, along - up) / 2 if roughly else math.atan2(product, along)
    above_m = (mount.height_m - walkers.up) * math.cos(angle) + walkers.ahead * math.sin(angle)
    if mount.tilt_deg + math.degrees(angle) < -_CEILING_DEG:  # Nobody hangs a sensor under people's feet.
        angle, above_m = angle + math.pi, -above_m
    if not roughly and above_m > 0:
        slant_m = math.hypot(above_m, walkers.ahead) + 1e-9
        lean = _LOOKED_DOWN_ON_M * above_m * walkers.ahead / slant_m**3
        angle += lean
        above_m += lean * walkers.ahead + _LOOKED_DOWN_ON_M * (above_m / slant_m - 0.5)
    return Mount(
        above_m + WALKER_HEIGHT_M, min(mount.tilt_deg + math.degrees(angle), 90.0), mount.azimuth_deg
    )


def _shortage(room: LearnedRoom) -> str | None:
    advice = "Record one person walking to and fro for a minute, near the sensor and far from it."
    if room.walking_s < ENOUGH_WALKING_S:
        return f"There was too little walking: {room.walking_s:.0f} s of {ENOUGH_WALKING_S:g}. {advice}"
    if _tilt_error_deg(room.floor) > _MOST_ERROR_DEG:
        return f"There was too little walking towards and away from the sensor to show its tilt. {advice}"
    return None


def _findings(mount: Mount, stated: Mount | None, room: LearnedRoom, recording: Recording) -> dict[str, str]:
    findings = {}
    # The antenna's own echo shows where the sensor is in the file's frame.
    column = recording.points[np.hypot(recording.points[:, X], recording.points[:, Y]) < _ECHO_M, Z]
    is_raised = len(column) > 0 and np.median(column) > 2 * _ECHO_M
    if mount.tilt_deg > _CEILING_DEG:
        findings["ceiling"] = "The sensor looks straight down, as from the ceiling."
    elif mount.height_m < _LOWEST_M and not is_raised and (stated or mount.tilt_deg < _UPWARD_DEG):
        findings["upside_down"] = (
            "People walk above the sensor, so the board seems to be upside down. "
            "If it is, turn it over, or read its points with the axes -x,y,-z; then calibrate again."
        )
    if mount.height_m < _LOWEST_M and not stated:
        findings["room_frame"] = (
            "The file's z = 0 is about at the floor or under it. Unless the board is upside down, its points "
            "are in the room's frame already, and this mount only corrects what is left."
        )
    slack_deg = _TILT_SLACK_DEG * math.sqrt(max(_AMPLE_WALKING_S / room.walking_s, 1.0))
    if stated and (
        abs(stated.tilt_deg - mount.tilt_deg) > slack_deg
        or abs(stated.height_m - mount.height_m) > _HEIGHT_SLACK_M
    ):
        findings["mount_disagrees"] = (
            f"The stated mount, {stated.height_m:g} m up and {stated.tilt_deg:g} degrees down, disagrees "
            f"with the walkers, who show {mount.height_m:.1f} m and {mount.tilt_deg:.0f} degrees."
        )
    if room.moves:
        findings["sensor_moved"] = (
            "The sensor seems to have moved during the recording; this is its last mount."
        )
    return findings
