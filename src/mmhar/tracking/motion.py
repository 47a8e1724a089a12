"""Where each track is and how it moves: a constant-velocity Kalman filter, and trails that lag behind it."""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import PAUSE_S

STRIDE_M = 0.6
PROVEN_S = 2.1  # With this much credit, someone has been well seen.

# A body, as standard deviations along and across the line of sight.
_BODY_ALONG_M = 0.32
_BODY_ACROSS_M = 0.25
_ANGLE_NOISE = 0.019  # Radians; widens the body with range.
_DOUBT_SHARE = 0.6  # Of the position's variance, which widens it too.
_HEIGHT_GATE_M = 1.7

# What a point costs a track, besides its squared distance.
_QUIET_COST = 2.5  # For a person who gave no points just now, so that a neighbour cannot drag them off.
_QUIET_STRENGTH = 0.03  # As a share of the density.
_CANDIDATE_COST = 2.5

# The filter.
_ACCELERATION = 0.47  # Process noise, m^2 / s^3.
_TURNING = 2.5  # More of it for someone on their way, who may turn about.
_CENTRE_NOISE = 0.003  # m^2
_POINT_NOISE = 0.028
_FADING_NOISE = 0.008  # For a frame with far fewer points than usual.
_JUMP_NOISE = 0.05  # For each squared standard deviation by which the points are off centre.
_HALT_S = 0.1  # Silence after which someone who is not walking has stopped.
_HALT_FADE_S = 0.15
_STILL_VARIANCE = 0.02
_SIGHTING = 0.1  # The strength below which a silent person's points are taken for strays.
_WANDER_S = 10.0  # After a longer pause in capture, a person may turn up anywhere.

_HALF_SUPPORT = 0.8  # Points in a frame that count half, plus this next share of the density.
_DENSITY_SHARE = 0.3
_STRENGTH_FADE_S = 0.41

_TRAIL_S, _HEIGHT_TRAIL_S, _LONG_TRAIL_S = 0.3, 1.0, 1.5
_SETTLING_S = 5.0
_WALKING_M_S = 0.33
_DROP_M = 0.35  # How far below their trail a fall brings someone.


@helper
def predict(track: Any, gap: float, density: float) -> None:
    if gap > PAUSE_S:
        # Some files leave out empty frames, so a short pause may only mean that nobody moved.
        track.roaming += gap * (gap > _WANDER_S or not track.person or is_walking(track))
        track.vx = track.vy = 0.0
    if gap <= PAUSE_S or track.credit < PROVEN_S:
        track.silence += gap
    dt = min(gap, 0.5)
    track.x += track.vx * dt
    track.y += track.vy * dt
    if track.mass == 0:  # Coasting says nothing about their pace.
        track.trail_x += track.vx * dt
        track.trail_y += track.vy * dt
    track.p_pp = min(track.p_pp + 2 * dt * track.p_pv + dt * dt * track.p_vv, 0.1)
    track.p_vv = min(track.p_vv + (_ACCELERATION + _TURNING * min(track.came_m, 1.0) ** 2) * dt, 1.0)
    track.p_pv += dt * track.p_vv
    # Radars lose what stops moving: silence mostly means a halt.
    if track.silence > (0.25 + track.shadowed if is_walking(track) else _HALT_S):
        fade = math.exp(-dt / _HALT_FADE_S)
        track.vx *= fade
        track.vy *= fade
        track.p_pp = min(track.p_pp, _STILL_VARIANCE)
    track.p_pv = min(track.p_pv, 0.8 * math.sqrt(track.p_pp * track.p_vv))
    quiet = 1 / (1 + track.mass / (_QUIET_STRENGTH * density + 1e-9))
    track.handicap = _QUIET_COST * quiet if track.person else _CANDIDATE_COST
    aim(track)
    track.mass = track.pull = track.sum_x = track.sum_y = track.sum_z = track.sum_doppler = 0.0


@helper
def aim(track: Any) -> None:
    distance = math.sqrt(track.x**2 + track.y**2) + 1e-9
    track.ux, track.uy = track.x / distance, track.y / distance
    doubt = _DOUBT_SHARE * track.p_pp
    track.along = 1 / (_BODY_ALONG_M**2 + doubt)
    track.across = 1 / ((_BODY_ACROSS_M + _ANGLE_NOISE * distance) ** 2 + doubt)


@helper
def squared_distance(track: Any, x: float, y: float, z: float) -> float:
    """From the body's centre, in standard deviations."""
    if abs(z - track.z) > _HEIGHT_GATE_M:
        return math.inf
    dx, dy = x - track.x, y - track.y
    along, across = dx * track.ux + dy * track.uy, dx * track.uy - dy * track.ux
    return along * along * track.along + across * across * track.across


@helper
def apart_m(track: Any, other: Any) -> float:
    return math.sqrt((track.x - other.x) ** 2 + (track.y - other.y) ** 2)


@helper
def aside_m(track: Any, other: Any) -> float:
    """How far `other` stands from the line of sight to `track`."""
    return abs(other.x * track.uy - other.y * track.ux)


@helper
def correct(track: Any, gap: float, clock: Any) -> None:
    period = clock.period
    track.strength *= math.exp(-gap / _STRENGTH_FADE_S)
    track.strength += track.mass * period / _STRENGTH_FADE_S
    clock.density = max(clock.density, track.strength)
    if track.mass < 0.05 or (track.person and track.silence > 0.5 and track.strength < _SIGHTING):
        track.mass = 0.0
        return
    support = support_of(track.mass, clock)
    centre_x, centre_y = track.sum_x / track.pull, track.sum_y / track.pull
    noise = _CENTRE_NOISE + (_POINT_NOISE + _FADING_NOISE * track.strength) / track.mass
    if track.person:
        noise += _JUMP_NOISE * squared_distance(track, centre_x, centre_y, track.z)
    position_gain, velocity_gain = track.p_pp / (track.p_pp + noise), track.p_pv / (track.p_pp + noise)
    dx, dy = centre_x - track.x, centre_y - track.y
    track.x += position_gain * dx
    track.y += position_gain * dy
    track.vx += velocity_gain * dx
    track.vy += velocity_gain * dy
    track.p_vv -= velocity_gain * track.p_pv
    track.p_pp *= 1 - position_gain
    track.p_pv *= 1 - position_gain
    quick, slow = min(support * period / 0.15, 1.0), min(support * period / 0.5, 1.0)
    track.z += quick * (track.sum_z / track.pull - track.z)
    track.doppler += quick * (track.sum_doppler / track.pull - track.doppler)
    track.top_z += (1.0 if track.z > track.top_z else 0.08) * slow * (track.z - track.top_z)
    presence = min(2 * support, 1.0) * period
    track.trail_x += presence / (_TRAIL_S + period) * (track.x - track.trail_x)
    track.trail_y += presence / (_TRAIL_S + period) * (track.y - track.trail_y)
    track.trail_z += presence / _HEIGHT_TRAIL_S * (track.z - track.trail_z)
    catch_up = 1 - math.exp(-max(track.silence, gap) / _LONG_TRAIL_S)
    track.from_x += catch_up * (track.x - track.from_x)
    track.from_y += catch_up * (track.y - track.from_y)
    track.came_m = math.sqrt((track.x - track.from_x) ** 2 + (track.y - track.from_y) ** 2)
    track.walked_m = max(track.came_m, track.walked_m * (1 - presence / _SETTLING_S))
    track.dropped_m = 0.0 if is_walking(track) else max(track.dropped_m, track.trail_z - track.z)
    track.silence, track.seen = 0.0, clock.time
    track.roaming *= 1 - slow


@helper
def support_of(mass: float, clock: Any) -> float:
    """How surely a frame shows a body. It saturates, so that dense and sparse radars behave alike."""
    return mass / (mass + _HALF_SUPPORT + _DENSITY_SHARE * min(clock.density, 40.0))


@helper
def is_travelling(track: Any) -> bool:
    """As of their last points: on the move, and further than sitting down takes anyone."""
    pace = math.sqrt((track.x - track.trail_x) ** 2 + (track.y - track.trail_y) ** 2) / _TRAIL_S
    return pace > _WALKING_M_S and track.came_m > STRIDE_M


@helper
def is_walking(track: Any) -> bool:
    return is_travelling(track) and track.z > track.trail_z - _DROP_M
