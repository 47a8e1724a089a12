"""Dealing a frame's points out among the tracks, and starting candidates at those left over."""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import DOPPLER, Array, X, Y, Z
from mmhar.tracking.clutter import WEIGHT
from mmhar.tracking.ghosts import forget
from mmhar.tracking.motion import aim, squared_distance
from mmhar.tracking.presence import BIRTH_S
from mmhar.tracking.records import MAX_TRACKS, ON_FOOT

# Distances from a body's centre, in its standard deviations.
_INNER = 1.5  # A cluster that reaches this near touches the body.
_CORE = 2.4  # Points farther out may start a neighbour.
_GATE = 2.7  # For a point alone.
_CLUSTER_GATE = 3.8  # For a point whose cluster touches the body.

# What a point costs a track, besides its squared distance and the track's handicap.
_DOPPLER_COST = 2.8
_MOST_DOPPLER_COST = 2.2
_YOUNG_COST = 5.6  # Before a candidate may keep points that lie near a person.
_MATURE_S = 0.013

_PERSON_FOCUS = 0.11  # How fast a point's pull falls with its squared distance.
_CANDIDATE_FOCUS = 1.5
_SLOW_PULL = 0.66  # The pull of a still point; one at 1 m/s has 1 more.
_STRAY_WEIGHT = 0.2  # For a cluster of one point.


@helper
def assign(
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
            squared = squared_distance(track, x, y, z)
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
        squared = squared_distance(track, x, y, z)
        if track.person and (squared < _CORE**2 or touched >> pulled[index] & 1):
            weight = points[index, WEIGHT] * (_STRAY_WEIGHT if sizes[clusters[index]] == 1 else 1.0)
            _gather(track, points[index], weight, squared, _PERSON_FOCUS)
        if not touched >> slots[index] & 1 and squared_distance(tracks[slots[index]], x, y, z) > _GATE**2:
            slots[index] = -1


@helper
def _gather(track: Any, point: Array, weight: float, squared: float, focus: float) -> None:
    nearness = max(1 - 0.25 * focus * squared, 0.0) ** 4  # Like a Gaussian, but cheaper and with an edge.
    track.mass += weight * min(1.5 * nearness, 1.0)
    pull = weight * nearness * (_SLOW_PULL + min(abs(point[DOPPLER]), 1.0))  # In a fall, follow the trunk.
    track.pull += pull
    track.sum_x += pull * point[X]
    track.sum_y += pull * point[Y]
    track.sum_z += pull * point[Z]
    track.sum_doppler += pull * point[DOPPLER]


@helper
def seed_candidates(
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
        free, least = -1, 0.25 * BIRTH_S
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
        track.vx = track.vy = track.came_m = track.walked_m = track.dropped_m = 0.0
        track.shadowed = track.silence = track.roaming = track.mass = 0.0
        track.strength = track.evidence = track.credit = track.doubt = track.crowded = track.movement = 0.0
        aim(track)
        forget(tracks, free)
        for index in range(len(points)):
            if squared_distance(track, points[index, X], points[index, Y], points[index, Z]) < _GATE**2:
                distances[index] = 0.0
                if slots[index] < 0:
                    serials[index] = track.serial
