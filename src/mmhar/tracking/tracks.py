"""The tracker's compiled core: one frame moves every track through predict, assign, correct and judge.

A track starts as a candidate at an unclaimed cluster. It becomes a person once it has gathered enough
evidence that is not explained as a reflection of someone else. Everything stands in this one file because
Numba's cache does not notice edits to a kernel's callees in other files.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from mmhar.recording import DOPPLER, PAUSE_S, Array, X, Y, Z
from mmhar.tracking.clutter import MOVEMENT, WEIGHT

MAX_TRACKS = 24
MAX_PEOPLE = 16
ENTERED, ENDED = 0, 1
LOOK_BACK_S = 10.0  # A person's stay starts at most this long before they are confirmed.

TRACK = np.dtype(
    [
        ("serial", "i8"),  # 0 in a free slot
        ("person", "i8"),  # 0 for a candidate
        *((name, "f8") for name in ("x", "y", "z", "vx", "vy", "doppler")),
        # The Kalman covariance is the same along x and y: position, cross and velocity terms.
        *((name, "f8") for name in ("p_pp", "p_pv", "p_vv")),
        ("born", "f8"),
        ("seen", "f8"),
        ("silence", "f8"),  # Seconds of capture without a point.
        ("roaming", "f8"),  # Metres the person may have gone unseen.
        ("strength", "f8"),  # Recent weight of points a frame.
        ("evidence", "f8"),  # Fading seconds of support that no other track explains.
        ("credit", "f8"),  # The same, never fading.
        ("doubt", "f8"),  # Seconds of support that another track does explain.
        ("crowded", "f8"),  # Seconds spent on top of another person.
        ("stride_x", "f8"),  # Smoothed velocity, and height, as of the last points.
        ("stride_y", "f8"),
        ("slow_z", "f8"),
        ("movement", "f8"),
        # Scratch for one frame: the line of sight, the body's size about it, and sums over its points.
        *((name, "f8") for name in ("ux", "uy", "along", "across")),
        *((name, "f8") for name in ("mass", "pull", "sum_x", "sum_y", "sum_z", "sum_doppler")),
    ]
)
CLOCK = np.dtype([("time", "f8"), ("period", "f8"), ("serials", "i8"), ("people", "i8")])
CHANGE = np.dtype(
    [
        *((name, "i8") for name in ("kind", "serial", "person")),
        *((name, "f8") for name in ("time", "born", "seen", "movement")),
    ]
)

_BODY_ALONG_M = 0.27  # A body's spread along the line of sight, as a standard deviation.
_BODY_ACROSS_M = 0.2
_ANGLE_NOISE = 0.03  # Radians; widens the body with range.
_HEIGHT_GATE_M = 1.7
_GATE = 3.0  # In standard deviations, for a point alone.
_CLUSTER_GATE = 4.5  # For a point whose cluster touches the body.
_CORE = 2.0  # Points farther out may start a neighbour.
_ACCELERATION = 3.0  # Process noise, m^2 / s^3.
_STRAY_WEIGHT = 0.4
_BIRTH_S = 0.22
_EVIDENCE_FADE_S = 4.0
_STRENGTH_FADE_S = 0.5
_GHOST_RATIO = 0.25  # Weaker than this beside a possible source, a track earns nothing...
_PEER_RATIO = 0.7  # ...and from here it earns in full.
_NEIGHBOUR_M = 1.1  # Nearer than this to a person, it may be their legs or arms.
_SAME_BODY = 1.7  # In standard deviations.
_CANDIDATE_SILENCE_S = 2.0
_WALKING_M_S = 0.4
_LEFT_AFTER_S = 3.0
_SOLID_S = 0.6  # With this much credit, a person who goes still is kept.
_STILL_HOLD_S = 12 * 3600.0


@njit(cache=True, nogil=True)
def follow(
    points: Array,
    offsets: Array,
    times: Array,
    clusters: Array,
    sensor_height: float,
    tracks: Array,
    clocks: Array,
    changes: Array,
    serials: Array,
    people: Array,
) -> int:
    """Step `tracks` through the frames. Fills each point's track and person; returns the changes logged."""
    clock = clocks[0]
    logged = 0
    sizes, claims = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    slots, distances = np.empty(len(points), np.int64), np.empty(len(points))
    live = np.empty(MAX_TRACKS, np.int64)
    for frame in range(len(times)):
        start, stop, now = offsets[frame], offsets[frame + 1], times[frame]
        gap, clock.time = now - clock.time, now
        if 0 < gap < 0.35:
            clock.period += 0.2 * (gap - clock.period)
        count = 0
        for slot in range(MAX_TRACKS):
            if tracks[slot].serial:
                _predict(tracks[slot], gap)
                live[count] = slot
                count += 1
        frame_points, frame_clusters = points[start:stop], clusters[start:stop]
        _assign(frame_points, frame_clusters, tracks, live[:count], sizes, claims, slots, distances)
        for index in range(stop - start):
            serials[start + index] = people[start + index] = 0
            if slots[index] >= 0:
                owner = tracks[slots[index]]
                serials[start + index], people[start + index] = owner.serial, owner.person
                owner.movement += frame_points[index, MOVEMENT]
        for slot in live[:count]:
            _correct(tracks[slot], gap, clock.period, now)
        for slot in live[:count]:
            logged = _judge(tracks, slot, live[:count], gap, clock, sensor_height, changes, logged)
        _seed(frame_points, frame_clusters, sizes, slots, distances, tracks, clock, serials[start:stop])
    return logged


@njit(cache=True, nogil=True)
def _predict(track: Any, gap: float) -> None:
    if gap > PAUSE_S:
        track.roaming += gap
        track.vx = track.vy = 0.0
    else:
        track.silence += gap
    dt = min(gap, 0.5)
    track.x += track.vx * dt
    track.y += track.vy * dt
    track.p_pp = min(track.p_pp + 2 * dt * track.p_pv + dt * dt * track.p_vv, 0.1)
    track.p_pv = min(track.p_pv + dt * track.p_vv, 0.2)
    track.p_vv = min(track.p_vv + _ACCELERATION * dt, 1.0)
    if track.silence > 0.25:  # Radars lose what stops moving, so silence mostly means a halt.
        fade = math.exp(-dt / 0.4)
        track.vx *= fade
        track.vy *= fade
    _aim(track)
    track.mass = track.pull = track.sum_x = track.sum_y = track.sum_z = track.sum_doppler = 0.0


@njit(cache=True, nogil=True)
def _aim(track: Any) -> None:
    distance = math.sqrt(track.x**2 + track.y**2) + 1e-9
    track.ux, track.uy = track.x / distance, track.y / distance
    track.along = 1 / (_BODY_ALONG_M**2 + 0.3 * track.p_pp)
    track.across = 1 / ((_BODY_ACROSS_M + _ANGLE_NOISE * distance) ** 2 + 0.3 * track.p_pp)


@njit(cache=True, nogil=True, inline="always")
def _squared_distance(track: Any, x: float, y: float, z: float) -> float:
    """From the body's centre, in standard deviations."""
    if abs(z - track.z) > _HEIGHT_GATE_M:
        return math.inf
    dx, dy = x - track.x, y - track.y
    along, across = dx * track.ux + dy * track.uy, dx * track.uy - dy * track.ux
    return along * along * track.along + across * across * track.across


@njit(cache=True, nogil=True)
def _assign(
    points: Array,
    clusters: Array,
    tracks: Array,
    live: Array,
    sizes: Array,
    claims: Array,
    slots: Array,
    distances: Array,
) -> None:
    """Give each point to a track. Going point by point divides a cluster that holds two people."""
    for index in range(len(points)):
        sizes[index] = claims[index] = 0
    for index in range(len(points)):
        sizes[clusters[index]] += 1
    for index in range(len(points)):
        x, y, z, doppler = points[index, X], points[index, Y], points[index, Z], points[index, DOPPLER]
        weight = points[index, WEIGHT] * (_STRAY_WEIGHT if sizes[clusters[index]] == 1 else 1.0)
        best = nearest_person = -1
        best_cost = person_cost = distances[index] = person_distance = math.inf
        for slot in live:
            track = tracks[slot]
            squared = _squared_distance(track, x, y, z)
            if squared > _CLUSTER_GATE**2:
                continue
            # Doppler tells apart people who cross; a silent track yields to one that is being seen.
            cost = squared + min(3 * (doppler - track.doppler) ** 2, 3.0) + 2 * min(track.silence, 1.0)
            if not track.person:
                # Candidates drift to the densest spot nearby, so one on a known body merges into it.
                _gather(track, x, y, z, doppler, weight, squared, 0.0)
                cost += 6.0
            elif cost < person_cost:
                nearest_person, person_cost, person_distance = slot, cost, squared
            if cost < best_cost:
                best, best_cost, distances[index] = slot, cost, squared
        if nearest_person >= 0:
            _gather(tracks[nearest_person], x, y, z, doppler, weight, person_distance, 0.02)
        slots[index] = best
        if distances[index] < _CORE**2:
            claims[clusters[index]] |= 1 << best
    for index in range(len(points)):
        if (
            slots[index] >= 0
            and distances[index] > _GATE**2
            and not claims[clusters[index]] >> slots[index] & 1
        ):
            slots[index] = -1


@njit(cache=True, nogil=True)
def _gather(
    track: Any, x: float, y: float, z: float, doppler: float, weight: float, squared: float, floor: float
) -> None:
    if squared > _GATE**2:
        return
    nearness = math.exp(-0.25 * squared) + floor
    track.mass += weight * min(1.5 * nearness, 1.0)
    pull = weight * nearness * (0.4 + min(abs(doppler), 1.0))  # In a fall, follow the trunk, not the feet.
    track.pull += pull
    track.sum_x += pull * x
    track.sum_y += pull * y
    track.sum_z += pull * z
    track.sum_doppler += pull * doppler


@njit(cache=True, nogil=True)
def _correct(track: Any, gap: float, period: float, now: float) -> None:
    track.strength *= math.exp(-gap / _STRENGTH_FADE_S)
    track.strength += track.mass * period / _STRENGTH_FADE_S
    if track.mass < 0.05:
        return
    support = _support(track.mass)
    noise = 0.006 + 0.05 / track.mass + 0.01 * track.strength / track.mass
    position_gain, velocity_gain = track.p_pp / (track.p_pp + noise), track.p_pv / (track.p_pp + noise)
    dx, dy = track.sum_x / track.pull - track.x, track.sum_y / track.pull - track.y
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
    track.stride_x += slow * (track.vx - track.stride_x)
    track.stride_y += slow * (track.vy - track.stride_y)
    track.slow_z += 0.25 * slow * (track.z - track.slow_z)
    track.silence, track.seen = 0.0, now
    track.roaming *= 1 - slow


@njit(cache=True, nogil=True, inline="always")
def _support(mass: float) -> float:
    """How surely a frame shows a body. It saturates, so that dense and sparse radars behave alike."""
    return mass / (mass + 1.5)


@njit(cache=True, nogil=True)
def _independence(track: Any, other: Any, sensor_height: float) -> float:
    """From 0, where `track` looks like a reflection or a limb of `other`, to 1."""
    flat, other_flat = math.sqrt(track.x**2 + track.y**2), math.sqrt(other.x**2 + other.y**2)
    slant = math.sqrt(flat**2 + (track.z - sensor_height) ** 2)
    other_slant = math.sqrt(other_flat**2 + (other.z - sensor_height) ** 2)
    ratio = track.strength / (other.strength + 1e-9)
    if max(flat - other_flat, slant - other_slant) < -0.4:  # No reflection arrives before its source.
        ratio *= 4
    if abs(track.z - other.z) > 1.4:  # Not on the same floor: a wrong elevation, or the ceiling.
        ratio *= 0.4
    if abs(track.doppler) > 1.5 * abs(other.doppler) + 0.25:  # Nor does it move much faster.
        ratio *= 2
    return min(max((ratio - _GHOST_RATIO) / (_PEER_RATIO - _GHOST_RATIO), 0.0), 1.0)


@njit(cache=True, nogil=True)
def _is_walking(track: Any) -> bool:
    went_down = track.z < track.slow_z - 0.3
    return track.stride_x**2 + track.stride_y**2 > _WALKING_M_S**2 and not went_down


@njit(cache=True, nogil=True)
def _judge(
    tracks: Array,
    slot: int,
    live: Array,
    gap: float,
    clock: Any,
    sensor_height: float,
    changes: Array,
    logged: int,
) -> int:
    """Weigh a track's evidence, then merge, end or confirm it."""
    track = tracks[slot]
    trust, on_top, people = 1.0, False, 0
    lost, lost_distance = -1, math.inf
    for other_slot in live:
        other = tracks[other_slot]
        if other_slot == slot or not other.serial:
            continue
        people += other.person > 0
        apart = math.sqrt((track.x - other.x) ** 2 + (track.y - other.y) ** 2)
        if track.mass > 0:
            independence = _independence(track, other, sensor_height)
            if other.person and apart < _NEIGHBOUR_M and other.silence < 0.3:
                independence *= 0.5
            trust = min(trust, independence)
        if _squared_distance(other, track.x, track.y, track.z) < _SAME_BODY**2:
            senior = other.credit > track.credit or (other.credit == track.credit and other_slot < slot)
            on_top |= (other.person > 0 and not track.person) or (
                senior and (other.person > 0 or not track.person)
            )
        if other.person and apart < min(_reach(other, track), lost_distance):
            lost, lost_distance = other_slot, apart

    support = _support(track.mass) * clock.period
    track.evidence = track.evidence * math.exp(-gap / _EVIDENCE_FADE_S) + support * trust
    track.credit += support * trust
    track.doubt += support * (1 - trust)
    track.crowded = track.crowded + min(gap, 0.5) if on_top else 0.0

    if not track.person:
        if on_top or track.silence > _CANDIDATE_SILENCE_S or track.roaming > 2 * PAUSE_S:
            track.serial = 0
        elif lost >= 0 and track.evidence > 0.6 * _BIRTH_S:
            _resume(tracks[lost], track)
        elif track.evidence > _BIRTH_S + 0.25 * min(track.doubt, 2.0) and people < MAX_PEOPLE:
            clock.people += 1
            track.person, track.born = clock.people, max(track.born, clock.time - LOOK_BACK_S)
            return _log(changes, logged, ENTERED, track, clock.time)
        return logged
    solid = track.credit > _SOLID_S and not _is_walking(track)
    if track.crowded > 1.5 or track.silence > (_STILL_HOLD_S if solid else _LEFT_AFTER_S):
        logged = _log(changes, logged, ENDED, track, clock.time)
        track.serial = 0
    return logged


@njit(cache=True, nogil=True)
def _reach(person: Any, candidate: Any) -> float:
    """How far from a person who was lost a candidate can be, and still be them."""
    if person.roaming > 1.0 and person.strength < 0.3 * candidate.strength:
        return person.roaming
    if person.strength < 0.2 * candidate.strength and person.silence > 0.15 and _is_walking(person):
        return 1.2 + 1.2 * person.silence
    return 0.0


@njit(cache=True, nogil=True)
def _resume(person: Any, candidate: Any) -> None:
    person.x, person.y, person.z, person.slow_z = candidate.x, candidate.y, candidate.z, candidate.z
    person.vx, person.vy, person.doppler = candidate.vx, candidate.vy, candidate.doppler
    person.p_pp, person.p_pv, person.p_vv = candidate.p_pp, candidate.p_pv, candidate.p_vv
    person.strength, person.seen = candidate.strength, candidate.seen
    person.silence = person.roaming = 0.0
    candidate.serial = 0


@njit(cache=True, nogil=True)
def _log(changes: Array, logged: int, kind: int, track: Any, now: float) -> int:
    change = changes[logged]
    change.kind, change.serial, change.person = kind, track.serial, track.person
    change.time, change.born, change.seen, change.movement = now, track.born, track.seen, track.movement
    return logged + 1


@njit(cache=True, nogil=True)
def _seed(
    points: Array,
    clusters: Array,
    sizes: Array,
    slots: Array,
    distances: Array,
    tracks: Array,
    clock: Any,
    serials: Array,
) -> None:
    """Start candidates at points that lie in no track's core, those of large clusters first."""
    for _ in range(3):
        seed, seed_score = -1, 0.0
        for index in range(len(points)):
            score = points[index, WEIGHT] ** 2 * sizes[clusters[index]]
            if distances[index] > _CORE**2 and points[index, WEIGHT] > 0.2 and score > seed_score:
                seed, seed_score = index, score
        if seed < 0:
            return
        free, least = -1, 0.25 * _BIRTH_S
        for slot in range(MAX_TRACKS):
            worth = tracks[slot].evidence + 0.01 * tracks[slot].strength if tracks[slot].serial else -1.0
            if worth < least and not (tracks[slot].serial and tracks[slot].person):
                free, least = slot, worth
        if free < 0:
            return
        track = tracks[free]
        clock.serials += 1
        track.serial, track.person = clock.serials, 0
        track.x, track.y, track.doppler = points[seed, X], points[seed, Y], points[seed, DOPPLER]
        track.z = track.slow_z = points[seed, Z]
        track.p_pp, track.p_pv, track.p_vv = 0.1, 0.0, 0.5
        track.born = track.seen = clock.time
        track.vx = track.vy = track.stride_x = track.stride_y = track.silence = track.roaming = 0.0
        track.strength = track.evidence = track.credit = track.doubt = track.crowded = track.movement = 0.0
        _aim(track)
        for index in range(len(points)):
            if _squared_distance(track, points[index, X], points[index, Y], points[index, Z]) < _GATE**2:
                distances[index] = 0.0
                if slots[index] < 0:
                    serials[index] = track.serial
