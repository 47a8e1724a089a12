"""The tracker's compiled core: one frame moves every track through predict, assign, correct and judge.

A track starts as a candidate at an unclaimed cluster. It becomes a person once it has gathered enough
evidence that is not explained as a reflection of someone else. Everything stands in this one file because
Numba's cache does not notice edits to a kernel's callees in other files. The constants were chosen by a
search over real, composed and simulated scenes; docs/results.md says which.
"""

import math
from typing import Any

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import DOPPLER, PAUSE_S, Array, X, Y, Z
from mmhar.tracking.clutter import MOVEMENT, WEIGHT
from mmhar.tracking.records import FALLEN, ON_FOOT, SEATED

MAX_TRACKS = 24
MAX_PEOPLE = 16
ENTERED, ENDED = 0, 1
LOOK_BACK_S = 10.0  # A person's stay starts at most this long before they are confirmed.

# A body, as standard deviations along and across the line of sight.
_BODY_ALONG_M = 0.32
_BODY_ACROSS_M = 0.25
_ANGLE_NOISE = 0.019  # Radians; widens the body with range.
_DOUBT_SHARE = 0.6  # Of the position's variance, which widens it too.
_DOWN_M = 0.59  # Someone this far below their usual height is sitting or lying.
_HEIGHT_GATE_M = 1.7

# Distances from a body's centre, in those standard deviations.
_INNER = 1.5  # A cluster that reaches this near touches the body.
_CORE = 2.4  # Points farther out may start a neighbour.
_GATE = 2.7  # For a point alone.
_CLUSTER_GATE = 3.8  # For a point whose cluster touches the body.
_SAME_BODY = 1.8

# What a point costs a track, besides its squared distance.
_DOPPLER_COST = 2.8
_MOST_DOPPLER_COST = 2.2
_QUIET_COST = 2.5  # For a person who gave no points just now, so that a neighbour cannot drag them off.
_QUIET_STRENGTH = 0.03  # As a share of the density.
_CANDIDATE_COST = 2.5
_YOUNG_COST = 5.6  # On top, before a candidate may keep points that lie near a person.
_MATURE_S = 0.013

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
_PERSON_FOCUS = 0.11  # How fast a point's pull falls with its squared distance.
_CANDIDATE_FOCUS = 1.5
_SLOW_PULL = 0.66  # The pull of a still point; one at 1 m/s has 1 more.
_STRAY_WEIGHT = 0.2  # For a cluster of one point.
_SIGHTING = 0.1  # The strength below which a silent person's points are taken for strays.

# Evidence.
_BIRTH_S = 0.22  # What a candidate needs to become a person...
_DOUBT_COST = 0.18  # ...plus this share of its doubt.
_FEWEST_MOVERS = 2
_HALF_SUPPORT = 0.8  # Points in a frame that count half, plus this next share of the density.
_DENSITY_SHARE = 0.3
_EVIDENCE_FADE_S = 16.0
_STRENGTH_FADE_S = 0.41
_GHOST_RATIO = 0.069  # Weaker than this beside a possible source, a track earns nothing...
_PEER_SPAN = 1.2  # ...and from this much more it earns in full.
# A credit multiplies a track's strength against a possible source; `_independence` says when.
_NEARER_M = 0.19
_NEARER_CREDIT = 2.1
_FAR_BEHIND_M = 2.5
_FAR_BEHIND_CREDIT = 0.5
_BESIDE_M = 1.8
_BESIDE_CREDIT = 1.2
_OTHER_LEVEL_M = 1.4
_OTHER_LEVEL_CREDIT = 0.48
_FASTER_CREDIT = 3.6
_STAYING_CREDIT = 3.4
_SOURCE_POWER = 0.82  # Ghosts grow more slowly than their source.
_IN_LINE_ASIDE_M = 0.57
_IN_LINE_M = 0.77
_IN_LINE_CREDIT = 0.15
_LIMB_M = 1.9
_LIMB_CREDIT = 0.22

# Leaving.
_CANDIDATE_SILENCE_S = 2.0
_CROWDED_S = 0.73  # Two people on one body for this long are one.
_PASSING_M_S = 0.7
_DOUBTFUL = 1.0  # Nor are they waited for with this multiple of their credit in doubt.
_SWAY_M_S = 0.15
_SOLID_S = 0.3  # With less credit they may never have been a person.
_WANDER_S = 10.0  # After a longer pause in capture, a person may turn up anywhere.
_PROVEN_S = 2.1  # With less credit, and this next multiple of it in doubt, a person was a ghost.
_RETRACT = 4.8
_BLIND_M = 0.6  # Passing this near, a person is lost among the antenna's echoes.
_LOST_REACH_M = 1.2
_TRAIL_S, _HEIGHT_TRAIL_S, _LONG_TRAIL_S = 0.3, 1.0, 1.5
_SETTLING_S = 5.0
_STRIDE_M = 0.6
_WALKING_M_S = 0.33
_SEAT_DROP_M, _DROP_M = 0.2, 0.35  # How far below their trail sitting and falling bring someone.
_EDGE_SLOPE = 1.2  # Past 50 degrees to the side, the radar's view fades.
_GHOST_HOLD_S = 3.0
_WALKER_HOLD_S = 15.0
_PAUSED_HOLD_S = 120.0
_UNSURE_HOLD_S = 900.0
_STILL_HOLD_S = 12 * 3600.0


@kernel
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
    pulled, slots = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    distances = np.empty(len(points))
    live = np.empty(MAX_TRACKS, np.int64)
    for frame in range(len(times)):
        start, stop, now = offsets[frame], offsets[frame + 1], times[frame]
        gap, clock.time = now - clock.time, now
        if 0 < gap < 0.35:
            clock.period += 0.2 * (gap - clock.period)
        clock.density *= math.exp(-min(gap, PAUSE_S) / 600)
        count = 0
        for slot in range(MAX_TRACKS):
            if tracks[slot].serial:
                _predict(tracks[slot], gap, clock.density)
                live[count] = slot
                count += 1
        frame_points, frame_clusters = points[start:stop], clusters[start:stop]
        _assign(frame_points, frame_clusters, tracks, live[:count], sizes, claims, pulled, slots, distances)
        for index in range(stop - start):
            serials[start + index] = people[start + index] = 0
            moves = frame_points[index, DOPPLER] != 0
            clock.movers += moves
            if slots[index] >= 0:
                owner = tracks[slots[index]]
                serials[start + index], people[start + index] = owner.serial, owner.person
                owner.movement += frame_points[index, MOVEMENT]
                owner.movers += moves
        for slot in live[:count]:
            _correct(tracks[slot], gap, clock)
        for slot in live[:count]:
            logged = _judge(tracks, slot, live[:count], gap, clock, sensor_height, changes, logged)
        _seed(frame_points, frame_clusters, sizes, slots, distances, tracks, clock, serials[start:stop])
    return logged


@kernel
def _predict(track: Any, gap: float, density: float) -> None:
    if gap > PAUSE_S:
        # Some files leave out empty frames, so a short pause may only mean that nobody moved.
        track.roaming += gap * (gap > _WANDER_S or not track.person or _is_walking(track))
        track.vx = track.vy = 0.0
    if gap <= PAUSE_S or track.credit < _PROVEN_S:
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
    if track.silence > (
        0.25 + track.shadowed if _is_walking(track) else _HALT_S
    ):  # Radars lose what stops moving: silence mostly means a halt.
        fade = math.exp(-dt / _HALT_FADE_S)
        track.vx *= fade
        track.vy *= fade
        track.p_pp = min(track.p_pp, _STILL_VARIANCE)
    track.p_pv = min(track.p_pv, 0.8 * math.sqrt(track.p_pp * track.p_vv))
    quiet = 1 / (1 + track.mass / (_QUIET_STRENGTH * density + 1e-9))
    track.handicap = _QUIET_COST * quiet if track.person else _CANDIDATE_COST
    _aim(track)
    track.mass = track.pull = track.sum_x = track.sum_y = track.sum_z = track.sum_doppler = 0.0


@kernel
def _aim(track: Any) -> None:
    distance = math.sqrt(track.x**2 + track.y**2) + 1e-9
    track.ux, track.uy = track.x / distance, track.y / distance
    doubt = _DOUBT_SHARE * track.p_pp
    track.along = 1 / (_BODY_ALONG_M**2 + doubt)
    track.across = 1 / ((_BODY_ACROSS_M + _ANGLE_NOISE * distance) ** 2 + doubt)


@kernel(inline="always")
def _is_down(track: Any) -> bool:
    return track.z < track.top_z - _DOWN_M


@kernel(inline="always")
def _squared_distance(track: Any, x: float, y: float, z: float) -> float:
    """From the body's centre, in standard deviations."""
    if abs(z - track.z) > _HEIGHT_GATE_M:
        return math.inf
    dx, dy = x - track.x, y - track.y
    along, across = dx * track.ux + dy * track.uy, dx * track.uy - dy * track.ux
    return along * along * track.along + across * across * track.across


@kernel
def _assign(
    points: Array,
    clusters: Array,
    tracks: Array,
    live: Array,
    sizes: Array,
    claims: Array,
    pulled: Array,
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
        best = owner = -1
        best_cost = owner_cost = distances[index] = math.inf
        for slot in live:
            track = tracks[slot]
            squared = _squared_distance(track, x, y, z)
            if squared > _CLUSTER_GATE**2:
                continue
            distances[index] = min(distances[index], squared)
            if squared < _INNER**2:
                claims[clusters[index]] |= 1 << slot
            # Doppler tells apart people who cross; a silent track yields to one that is being seen.
            cost = squared + min(_DOPPLER_COST * (doppler - track.doppler) ** 2, _MOST_DOPPLER_COST)
            cost += track.handicap
            if not track.person:
                # Candidates drift to the densest spot nearby, so one on a known body merges into it.
                _gather(track, points[index], weight, squared, _CANDIDATE_FOCUS)
            if cost < best_cost:
                best, best_cost = slot, cost
            cost += _YOUNG_COST * (not track.person and track.evidence < _MATURE_S)
            if cost < owner_cost:
                owner, owner_cost = slot, cost
        slots[index], pulled[index] = owner, best
    for index in range(len(points)):
        x, y, z, touched = points[index, X], points[index, Y], points[index, Z], claims[clusters[index]]
        if slots[index] < 0:
            continue
        track = tracks[pulled[index]]
        squared = _squared_distance(track, x, y, z)
        if track.person and (squared < _CORE**2 or touched >> pulled[index] & 1):
            weight = points[index, WEIGHT] * (_STRAY_WEIGHT if sizes[clusters[index]] == 1 else 1.0)
            _gather(track, points[index], weight, squared, _PERSON_FOCUS)
        if not touched >> slots[index] & 1 and _squared_distance(tracks[slots[index]], x, y, z) > _GATE**2:
            slots[index] = -1


@kernel(inline="always")
def _gather(track: Any, point: Array, weight: float, squared: float, focus: float) -> None:
    nearness = max(1 - 0.25 * focus * squared, 0.0) ** 4  # Like a Gaussian, but cheaper and with an edge.
    track.mass += weight * min(1.5 * nearness, 1.0)
    pull = weight * nearness * (_SLOW_PULL + min(abs(point[DOPPLER]), 1.0))  # In a fall, follow the trunk.
    track.pull += pull
    track.sum_x += pull * point[X]
    track.sum_y += pull * point[Y]
    track.sum_z += pull * point[Z]
    track.sum_doppler += pull * point[DOPPLER]


@kernel
def _correct(track: Any, gap: float, clock: Any) -> None:
    period = clock.period
    track.strength *= math.exp(-gap / _STRENGTH_FADE_S)
    track.strength += track.mass * period / _STRENGTH_FADE_S
    clock.density = max(clock.density, track.strength)
    if track.mass < 0.05 or (track.person and track.silence > 0.5 and track.strength < _SIGHTING):
        track.mass = 0.0
        return
    support = _support(track.mass, clock)
    centre_x, centre_y = track.sum_x / track.pull, track.sum_y / track.pull
    noise = _CENTRE_NOISE + (_POINT_NOISE + _FADING_NOISE * track.strength) / track.mass
    if track.person:
        noise += _JUMP_NOISE * _squared_distance(track, centre_x, centre_y, track.z)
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
    track.dropped_m = 0.0 if _is_walking(track) else max(track.dropped_m, track.trail_z - track.z)
    track.has_walked = max(track.has_walked, track.came_m > _STRIDE_M)
    track.silence, track.seen = 0.0, clock.time
    track.roaming *= 1 - slow


@kernel(inline="always")
def _support(mass: float, clock: Any) -> float:
    """How surely a frame shows a body. It saturates, so that dense and sparse radars behave alike."""
    return mass / (mass + _HALF_SUPPORT + _DENSITY_SHARE * min(clock.density, 40.0))


@kernel
def _independence(track: Any, other: Any, sensor_height: float) -> float:
    """From 0, where `track` looks like a reflection or a limb of `other`, to 1."""
    flat, other_flat = math.sqrt(track.x**2 + track.y**2), math.sqrt(other.x**2 + other.y**2)
    slant = math.sqrt(flat**2 + (track.z - sensor_height) ** 2)
    other_slant = math.sqrt(other_flat**2 + (other.z - sensor_height) ** 2)
    ratio = track.strength / (other.strength + 1e-9) ** _SOURCE_POWER
    if other.vx**2 + other.vy**2 > 0.2 and track.vx**2 + track.vy**2 < 0.1:  # A walker's image walks too.
        ratio *= _STAYING_CREDIT
    apart = math.sqrt((track.x - other.x) ** 2 + (track.y - other.y) ** 2)
    if max(flat - other_flat, slant - other_slant) < -_NEARER_M:  # No reflection arrives before its source.
        ratio *= _NEARER_CREDIT
    if flat > other_flat + _FAR_BEHIND_M:  # Where the far wall's image lies.
        ratio *= _FAR_BEHIND_CREDIT
    if abs(track.z - other.z) > _OTHER_LEVEL_M:  # Not on the same floor: a wrong elevation, or the ceiling.
        ratio *= _OTHER_LEVEL_CREDIT
    elif apart < _BESIDE_M:  # Walls throw their images farther.
        ratio *= _BESIDE_CREDIT
    if abs(track.doppler) > 1.5 * abs(other.doppler) + 0.25:  # Nor does a reflection move much faster.
        ratio *= _FASTER_CREDIT
    independence = min(max((ratio - _GHOST_RATIO) / _PEER_SPAN, 0.0), 1.0)
    if other.person and _is_down(other) and apart < _LIMB_M and track.top_z < other.top_z - _DOWN_M:
        independence *= _LIMB_CREDIT  # Low beside someone who went down: their legs.
    if (
        other.person
        and apart < _IN_LINE_M
        and abs(other.x * track.uy - other.y * track.ux) < _IN_LINE_ASIDE_M
    ):
        independence *= _IN_LINE_CREDIT  # Just before or behind someone: their head as they bend.
    return independence


@kernel
def _is_travelling(track: Any) -> bool:
    """As of their last points: on the move, and further than sitting down takes anyone."""
    pace = math.sqrt((track.x - track.trail_x) ** 2 + (track.y - track.trail_y) ** 2) / _TRAIL_S
    return pace > _WALKING_M_S and track.came_m > _STRIDE_M


@kernel(inline="always")
def _is_walking(track: Any) -> bool:
    return _is_travelling(track) and track.z > track.trail_z - _DROP_M


@kernel
def _patience_s(track: Any) -> float:
    """How long a person is kept with no points."""
    if track.rest == FALLEN:
        return _STILL_HOLD_S
    if track.credit < _SOLID_S or track.doubt > _DOUBTFUL * track.evidence + _SOLID_S:
        return _GHOST_HOLD_S
    if track.rest == SEATED:
        return _STILL_HOLD_S
    if _is_travelling(track):
        return min(_GHOST_HOLD_S + 0.5 * track.credit, _WALKER_HOLD_S)
    if track.credit < _PROVEN_S and track.doubt > 0.1 * track.credit:
        return _WALKER_HOLD_S
    # Whoever has only just walked up and is gone may have stopped, or gone through a door or out of view.
    if abs(track.x) > _EDGE_SLOPE * track.y:
        return (
            _WALKER_HOLD_S if _just_walked(track) else _PAUSED_HOLD_S if track.has_walked else _UNSURE_HOLD_S
        )
    return _UNSURE_HOLD_S if _just_walked(track) else _STILL_HOLD_S


@kernel(inline="always")
def _just_walked(track: Any) -> bool:
    return track.walked_m > _STRIDE_M and track.dropped_m < _SEAT_DROP_M


@kernel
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
    track.shadowed = 0.0
    for other_slot in live:
        other = tracks[other_slot]
        if other_slot == slot or not other.serial:
            continue
        people += other.person > 0
        apart = math.sqrt((track.x - other.x) ** 2 + (track.y - other.y) ** 2)
        if track.mass > 0 and trust > 0 and other.strength > 0.05:
            trust = min(trust, _independence(track, other, sensor_height))
        aside = abs(other.x * track.uy - other.y * track.ux)
        if other.person and aside < 0.5 and other.x**2 + other.y**2 < track.x**2 + track.y**2:
            track.shadowed = 1.0
        passing = (
            track.person > 0 and (track.vx - other.vx) ** 2 + (track.vy - other.vy) ** 2 > _PASSING_M_S**2
        )
        if not passing and _squared_distance(other, track.x, track.y, track.z) < _SAME_BODY**2:
            senior = (other.rest == FALLEN, other.credit, slot) > (
                track.rest == FALLEN,
                track.credit,
                other_slot,
            )
            on_top |= (other.person > 0 and not track.person) or (
                senior and (other.person > 0 or not track.person)
            )
        if other.person and apart < min(_reach(other, track), lost_distance):
            lost, lost_distance = other_slot, apart

    support = _support(track.mass, clock) * clock.period
    # A person's record fades only while they are seen, so that going still does not wear it away.
    fade = math.exp(-(4 * support if track.person else gap) / _EVIDENCE_FADE_S)
    track.evidence = track.evidence * fade + support * trust
    track.doubt *= fade if track.person else 1.0
    track.credit += support * trust
    if not track.person or abs(track.doppler) > _SWAY_M_S:  # Swaying beside a walker is no ghost's way.
        track.doubt += support * (1 - trust)
    track.crowded = track.crowded + min(gap, 0.5) if on_top else 0.0

    if not track.person:
        if on_top or track.silence > _CANDIDATE_SILENCE_S or track.roaming > 2 * PAUSE_S:
            track.serial = 0
        elif clock.movers and track.movers < _FEWEST_MOVERS:
            pass  # Furniture flickers as people pass, but it has no Doppler.
        elif lost >= 0 and track.evidence > 0.6 * _BIRTH_S:
            _resume(tracks[lost], track)
        elif track.evidence > _BIRTH_S + _DOUBT_COST * min(track.doubt, 2.0) and people < MAX_PEOPLE:
            clock.people += 1
            track.person, track.born = clock.people, max(track.born, clock.time - LOOK_BACK_S)
            return _log(changes, logged, ENTERED, track, clock.time)
        return logged
    ghostly = track.rest != FALLEN and track.credit < _PROVEN_S and track.doubt > _RETRACT * track.evidence
    if ghostly or track.crowded > _CROWDED_S or track.silence > _patience_s(track):
        logged = _log(changes, logged, ENDED, track, clock.time)
        track.serial = 0
    return logged


@kernel
def _reach(person: Any, candidate: Any) -> float:
    """How far from a person who was lost a candidate can be, and still be them."""
    if person.rest == FALLEN:  # Someone coming to help must not be taken for them.
        return 0.0
    if person.roaming > 1.0 and person.strength < 0.3 * candidate.strength:
        return person.roaming
    too_near = person.x**2 + person.y**2 < _BLIND_M**2
    if person.strength < 0.25 * candidate.strength and (too_near or _just_walked(person)):
        return _LOST_REACH_M + 1.2 * min(person.silence, 3.0) * _is_walking(person)
    return 0.0


@kernel
def _resume(person: Any, candidate: Any) -> None:
    person.x, person.y, person.z, person.top_z = candidate.x, candidate.y, candidate.z, candidate.z
    person.trail_x, person.trail_y, person.trail_z = candidate.trail_x, candidate.trail_y, candidate.trail_z
    person.vx, person.vy, person.doppler = candidate.vx, candidate.vy, candidate.doppler
    person.p_pp, person.p_pv, person.p_vv = candidate.p_pp, candidate.p_pv, candidate.p_vv
    person.strength, person.seen = candidate.strength, candidate.seen
    person.silence = person.roaming = 0.0
    candidate.serial = 0


@kernel
def _log(changes: Array, logged: int, kind: int, track: Any, now: float) -> int:
    change = changes[logged]
    change.kind, change.serial, change.person = kind, track.serial, track.person
    change.time, change.born, change.seen, change.movement = now, track.born, track.seen, track.movement
    return logged + 1


@kernel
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
        track.serial, track.person, track.movers, track.rest = clock.serials, 0, 0, ON_FOOT
        track.x, track.y, track.doppler = points[seed, X], points[seed, Y], points[seed, DOPPLER]
        track.from_x, track.from_y = track.trail_x, track.trail_y = track.x, track.y
        track.z = track.top_z = track.trail_z = points[seed, Z]
        track.p_pp, track.p_pv, track.p_vv = 0.1, 0.0, 0.5
        track.born = track.seen = clock.time
        track.vx = track.vy = track.came_m = track.walked_m = track.has_walked = track.dropped_m = (
            track.shadowed
        ) = track.silence = track.roaming = 0.0
        track.strength = track.evidence = track.credit = track.doubt = track.crowded = track.movement = 0.0
        _aim(track)
        for index in range(len(points)):
            if _squared_distance(track, points[index, X], points[index, Y], points[index, Z]) < _GATE**2:
                distances[index] = 0.0
                if slots[index] < 0:
                    serials[index] = track.serial
