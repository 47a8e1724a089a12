"""Where each track is and how it moves: a constant-velocity Kalman filter, and trails that lag behind it."""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import PAUSE_S

STRIDE_M = 0.6  # Sitting down takes nobody farther.
ROOTED_M = 1.3  # What never strays farther from where it was first seen may be a thing.
WALKING_MPS = 0.33
FALL_M = 0.35  # How far below their trail a fall brings someone.

_START_VARIANCE, _STILL_VARIANCE, _SPEED_VARIANCE = 0.1, 0.02, 2.0  # m^2, m^2 and (m/s)^2
_FASTEST_MPS = 5.0
_HALT_S, _HALT_FADE_S = 0.1, 0.15
_WANDER_S = 10.0  # After a longer pause in capture, even someone who was still may turn up anywhere.
_SILENT_SHARE = 0.03  # Of the scene's density.
_FAINTEST_HIT = 0.03
_WAKING_S = 0.15  # Support that cuts an absence to a third.
_STRENGTH_FADE_S, _TRAIL_S, _HEIGHT_TRAIL_S, _LONG_TRAIL_S, _SETTLING_S = 0.4, 0.3, 1.0, 1.5, 5.0


@helper
def start(track: Any, x: float, y: float, z: float, doppler: float, scene: Any, settings: Any) -> None:
    """Put a new track at a point."""
    track.x = track.from_x = track.trail_x = track.born_x = x
    track.y = track.from_y = track.trail_y = track.born_y = y
    track.z = track.top_z = track.trail_z = z
    track.p_pp, track.p_pv, track.p_vv = _START_VARIANCE, 0.0, 0.5 + 0.25 * min(doppler**2, 4.0)
    track.doppler, track.vx, track.vy, track.haste = doppler, 0.0, 0.0, 1.0
    track.moved = scene.time
    track.came_m = track.walked_m = track.dropped_m = track.strayed_m = 0.0
    track.silence = track.absence = track.paused_s = track.strength = track.hit.mass = 0.0
    track.most_strength = track.support_s = 0.0
    aim(track, scene, settings)


@helper
def take_over(person: Any, track: Any) -> None:
    """Move a person who was lost to where a new track has found them."""
    person.x, person.y, person.z, person.top_z = track.x, track.y, track.z, track.top_z
    person.trail_x, person.trail_y, person.trail_z = track.trail_x, track.trail_y, track.trail_z
    person.vx, person.vy, person.doppler = track.vx, track.vy, track.doppler
    person.p_pp, person.p_pv, person.p_vv = track.p_pp, track.p_pv, track.p_vv
    person.strength, person.seen, person.hit.mass = track.strength, track.seen, track.hit.mass
    person.haste = max(person.haste, track.haste)
    person.silence = person.absence = person.paused_s = 0.0


@helper
def predict(track: Any, gap: float, scene: Any, settings: Any) -> None:
    """Carry a track on to the next frame, and shape its gate."""
    walking = is_walking(track)
    if gap > PAUSE_S:
        # Some files leave out empty frames, so a short pause may only mean that nobody moved.
        track.paused_s += gap * (gap > _WANDER_S or walking)
        track.vx = track.vy = 0.0
    track.silence += min(gap, PAUSE_S)
    track.absence += min(gap, PAUSE_S)
    dt = min(gap, 0.5)
    track.x += track.vx * dt
    track.y += track.vy * dt
    if track.hit.mass == 0:  # Coasting says nothing about their pace.
        track.trail_x += track.vx * dt
        track.trail_y += track.vy * dt
    agility = track.haste**3
    noise = settings.acceleration + settings.turning * min(track.came_m, 2.0) ** 2
    track.p_pp = min(track.p_pp + 2 * dt * track.p_pv + dt * dt * track.p_vv, _START_VARIANCE * agility)
    track.p_vv = min(track.p_vv + noise * agility * dt, _SPEED_VARIANCE * agility)
    track.p_pv += dt * track.p_vv
    # Radars lose what stops moving: silence mostly means a halt.
    if track.silence > scene.period + (settings.coast_s if walking else _HALT_S):
        fade = math.exp(-dt / _HALT_FADE_S)
        track.vx *= fade
        track.vy *= fade
        track.p_pp = min(track.p_pp, _STILL_VARIANCE)
    track.p_pv = min(track.p_pv, 0.8 * math.sqrt(track.p_pp * track.p_vv))
    silent = 1 / (1 + track.hit.mass / (_SILENT_SHARE * scene.density + 1e-9))
    track.cost = settings.silent_cost * silent if track.person else settings.tentative_cost
    aim(track, scene, settings)


@helper
def aim(track: Any, scene: Any, settings: Any) -> None:
    """Turn a track's gate to its line of sight."""
    track.flat_m = math.sqrt(track.x**2 + track.y**2) + 1e-9
    track.slant_m = math.sqrt(track.flat_m**2 + (track.z - scene.sensor_height) ** 2)
    track.ux, track.uy = track.x / track.flat_m, track.y / track.flat_m
    growth = settings.gate_growth * track.p_pp
    track.along = 1 / (settings.body_along_m**2 + growth)
    track.across = 1 / ((settings.body_across_m + settings.angle_noise_rad * track.flat_m) ** 2 + growth)


@helper
def squared_distance(track: Any, x: float, y: float) -> float:
    """From the body's axis, in standard deviations."""
    dx, dy = x - track.x, y - track.y
    along, across = dx * track.ux + dy * track.uy, dx * track.uy - dy * track.ux
    return along * along * track.along + across * across * track.across


@helper
def apart_m(track: Any, other: Any) -> float:
    """The distance between two tracks, seen from above."""
    return math.sqrt((track.x - other.x) ** 2 + (track.y - other.y) ** 2)


@helper
def update(track: Any, gap: float, scene: Any, settings: Any) -> None:
    """Correct a track by the frame's points. If they are too few to trust, the frame becomes a miss."""
    hit = track.hit
    track.strength *= math.exp(-gap / _STRENGTH_FADE_S)
    track.strength += hit.mass * scene.period / _STRENGTH_FADE_S
    track.most_strength = max(track.most_strength, track.strength)
    scene.density = max(scene.density, track.strength)
    asleep = track.person > 0 and track.silence > 0.5 and track.strength < settings.sighting
    if hit.mass < _FAINTEST_HIT or hit.pull < 1e-6 or asleep:
        hit.mass = 0.0
        return
    x, y = hit.x / hit.pull, hit.y / hit.pull
    noise = settings.centre_noise + (settings.point_noise + settings.fading_noise * track.strength) / hit.mass
    if track.person:
        noise += settings.jump_noise * squared_distance(track, x, y) / track.haste**2
    position_gain, velocity_gain = track.p_pp / (track.p_pp + noise), track.p_pv / (track.p_pp + noise)
    dx, dy = x - track.x, y - track.y
    track.x += position_gain * dx
    track.y += position_gain * dy
    track.vx += velocity_gain * dx
    track.vy += velocity_gain * dy
    track.p_vv -= velocity_gain * track.p_pv
    track.p_pp *= 1 - position_gain
    track.p_pv *= 1 - position_gain
    support_s = support(track, scene) * scene.period
    track.z += min(support_s / 0.15, 1.0) * (hit.z / hit.pull - track.z)
    track.doppler += min(support_s / 0.1, 1.0) * (hit.doppler / hit.mass - track.doppler)
    if scene.has_doppler:
        _heed_doppler(track, min(support_s * settings.doppler_pull_hz, 1.0), scene)
    _trail(track, support_s, scene)
    # Only a long way covered counts as speed, since a fall is as quick.
    speed = min(math.sqrt(track.vx**2 + track.vy**2), 1.5 * track.came_m, _FASTEST_MPS)
    track.haste = max(speed / settings.brisk_mps, track.haste * (1 - scene.period / _SETTLING_S), 1.0)
    track.hits += 1
    track.seen_s += scene.period
    track.support_s += support_s
    track.unjudged_s += support_s
    track.absence *= math.exp(-support_s / _WAKING_S)
    track.paused_s *= math.exp(-support_s / _WAKING_S)
    track.silence, track.seen = 0.0, scene.time


@helper
def _heed_doppler(track: Any, gain: float, scene: Any) -> None:
    level = track.flat_m / track.slant_m if scene.mounted else 1.0
    miss = track.hit.doppler / track.hit.mass - level * radial_speed(track)
    change = gain * level * miss / (1 + miss**4)  # Doppler that is far off has wrapped around.
    track.vx += change * track.ux
    track.vy += change * track.uy


@helper
def _trail(track: Any, support_s: float, scene: Any) -> None:
    sure_s = min(2 * support_s, scene.period)
    track.top_z += (
        (1.0 if track.z > track.top_z else 0.08) * min(support_s / 0.5, 1.0) * (track.z - track.top_z)
    )
    track.trail_x += sure_s / (_TRAIL_S + scene.period) * (track.x - track.trail_x)
    track.trail_y += sure_s / (_TRAIL_S + scene.period) * (track.y - track.trail_y)
    track.trail_z += sure_s / _HEIGHT_TRAIL_S * (track.z - track.trail_z)
    catch_up = min(sure_s / scene.period * track.silence / _LONG_TRAIL_S, 0.5)
    track.from_x += catch_up * (track.x - track.from_x)
    track.from_y += catch_up * (track.y - track.from_y)
    track.came_m = math.sqrt((track.x - track.from_x) ** 2 + (track.y - track.from_y) ** 2)
    if track.came_m > 0.5 * STRIDE_M:
        track.moved = scene.time
    track.walked_m = max(track.came_m, track.walked_m * (1 - sure_s / _SETTLING_S))
    track.dropped_m = 0.0 if is_walking(track) else max(track.dropped_m, track.trail_z - track.z)
    if track.hits < 3:  # Its first point may have been anywhere on the body.
        track.born_x, track.born_y = track.x, track.y
    strayed = (track.trail_x - track.born_x) ** 2 + (track.trail_y - track.born_y) ** 2
    track.strayed_m = max(track.strayed_m, math.sqrt(strayed))


@helper
def support(track: Any, scene: Any) -> float:
    """How surely a frame shows a body, from 0 to 1. It saturates, so dense and sparse radars act alike."""
    return track.hit.mass / (track.hit.mass + 0.5 + 0.15 * min(scene.density, 40.0))


@helper
def radial_speed(track: Any) -> float:
    """Metres a second away from the sensor, seen from above."""
    return track.vx * track.ux + track.vy * track.uy


@helper
def pace(track: Any) -> float:
    """Metres a second, as of their last points."""
    return math.sqrt((track.x - track.trail_x) ** 2 + (track.y - track.trail_y) ** 2) / _TRAIL_S


@helper
def is_walking(track: Any) -> bool:
    """As of their last points: on their way, and upright."""
    return track.came_m > STRIDE_M and pace(track) > WALKING_MPS and track.z > track.trail_z - FALL_M
