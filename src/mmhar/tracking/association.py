"""Dealing a frame's points out among the tracks, and starting tentative tracks at those left over."""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import DOPPLER, Array, X, Y, Z
from mmhar.tracking import cues, kalman
from mmhar.tracking.background import STILL_MPS
from mmhar.tracking.columns import MOVEMENT, WEIGHT
from mmhar.tracking.kalman import squared_distance
from mmhar.tracking.records import MAX_TRACKS

SEEDS_PER_FRAME = 4
_LIGHTEST_SEED = 0.1
_START_LOG_ODDS = -2.0


@helper
def associate(
    points: Array, clusters: Array, work: Array, tracks: Array, live: Array, scene: Any, settings: Any
) -> None:
    """Give each point to a track. Going point by point divides a cluster that holds two people."""
    slack = settings.lunge_hz * scene.period
    for slot in live:
        _clear(tracks[slot].hit)
    for index in range(len(points)):
        work[index].size = work[index].touching = 0
    for index in range(len(points)):
        work[clusters[index]].size += 1
    for index in range(len(points)):
        _choose(points[index], work[index], work[clusters[index]], tracks, live, slack, settings)
    for index in range(len(points)):
        point, own, cluster = points[index], work[index], work[clusters[index]]
        if own.owner < 0:
            continue
        track = tracks[own.nearest]
        squared = squared_distance(track, point[X], point[Y])
        if squared < (settings.seed_gate + slack) ** 2 or cluster.touching >> own.nearest & 1:
            _measure(track, point, own, cluster, squared, settings)
        if own.owner != own.nearest:
            squared = squared_distance(tracks[own.owner], point[X], point[Y])
        if squared < (settings.gate + slack) ** 2 or cluster.touching >> own.owner & 1:
            tracks[own.owner].movement += point[MOVEMENT]
        else:
            own.owner = -1


@helper
def _choose(
    point: Array, own: Any, cluster: Any, tracks: Array, live: Array, slack: float, settings: Any
) -> None:
    """Find the track that a point best fits, and its owner: the same, unless that is an unlikely one."""
    nearest = owner = -1
    least = least_owning = distance = math.inf
    for slot in live:
        track = tracks[slot]
        squared = squared_distance(track, point[X], point[Y])
        if squared > (settings.cluster_gate + slack) ** 2 or abs(point[Z] - track.z) > settings.body_height_m:
            continue
        distance = min(distance, squared)
        if squared < settings.touch_gate**2:
            cluster.touching |= 1 << slot
        # Doppler tells apart people who cross.
        unlike = settings.doppler_cost * (point[DOPPLER] - track.doppler) ** 2
        cost = squared + track.cost + min(unlike, settings.most_doppler_cost)
        if cost < least:
            nearest, least = slot, cost
        if not track.person:
            # Pulled by all points near it, a tentative track on a known body drifts in and merges.
            weight = point[WEIGHT] * (settings.stray_weight if cluster.size == 1 else 1.0)
            _pull(track.hit, point, weight * _nearness(squared, settings.tentative_focus), settings)
            cost += settings.unlikely_cost * (track.log_odds < settings.resume_at - 1)
        if cost < least_owning:
            owner, least_owning = slot, cost
    own.nearest, own.owner, own.distance = nearest, owner, distance


@helper
def _nearness(squared: float, focus: float) -> float:
    """Like a Gaussian, but cheaper and with an edge."""
    return max(1 - 0.25 * focus * squared, 0.0) ** 4


@helper
def _pull(hit: Any, point: Array, weight: float, settings: Any) -> None:
    pull = weight * (settings.slow_pull + min(abs(point[DOPPLER]), 1.0))  # In a fall, follow the trunk.
    hit.pull += pull
    hit.x += pull * point[X]
    hit.y += pull * point[Y]
    hit.z += pull * point[Z]


@helper
def _measure(track: Any, point: Array, own: Any, cluster: Any, squared: float, settings: Any) -> None:
    hit, doppler = track.hit, point[DOPPLER]
    nearness = _nearness(squared, settings.person_focus)
    count = settings.stray_weight if cluster.size == 1 else 1.0
    if track.person:
        _pull(hit, point, count * point[WEIGHT] * nearness, settings)
    count *= min(1.5 * nearness, 1.0)
    weight = count * point[WEIGHT]
    dx, dy, up = point[X] - track.x, point[Y] - track.y, point[Z] - track.z
    along, across = dx * track.ux + dy * track.uy, dx * track.uy - dy * track.ux
    hit.count += count
    hit.mass += weight
    hit.nuisance += weight * own.nuisance
    hit.doppler += weight * doppler
    hit.doppler_squared += weight * doppler**2
    hit.still += weight * (abs(doppler) <= STILL_MPS)
    hit.stray += weight * (cluster.size == 1)
    hit.repeated += weight * own.repeated
    hit.along += weight * along
    hit.along_squared += weight * along**2
    hit.across += weight * across
    hit.across_squared += weight * across**2
    hit.up += weight * up
    hit.up_squared += weight * up**2
    hit.touching |= cluster.touching


@helper
def _clear(hit: Any) -> None:
    hit.mass = hit.count = hit.pull = hit.x = hit.y = hit.z = hit.doppler = hit.doppler_squared = 0.0
    hit.still = hit.stray = hit.repeated = hit.along = hit.along_squared = 0.0
    hit.across = hit.across_squared = hit.up = hit.up_squared = 0.0
    hit.nuisance, hit.touching = 0.0, 0


@helper
def seed_tracks(
    points: Array, clusters: Array, work: Array, tracks: Array, serials: Array, scene: Any, settings: Any
) -> None:
    """Start tentative tracks at points that lie on no track's body, those of large clusters first."""
    for _ in range(SEEDS_PER_FRAME):
        seed, best = -1, 0.0
        for index in range(len(points)):
            weight = points[index, WEIGHT]
            score = weight**2 * work[clusters[index]].size
            if work[index].distance > settings.seed_gate**2 and weight > _LIGHTEST_SEED and score > best:
                seed, best = index, score
        slot = _free_slot(tracks, best) if seed >= 0 else -1
        if slot < 0:
            return
        track, point = tracks[slot], points[seed]
        scene.serials += 1
        track.serial, track.person, track.hits = scene.serials, 0, 0
        track.born = track.seen = track.judged = scene.time
        track.log_odds, track.stride_count, track.came_in = _START_LOG_ODDS, 0, 0
        track.seen_s = track.unjudged_s = track.merging_s = track.movement = track.departure = 0.0
        track.stride[3] = 0.0
        kalman.start(track, point[X], point[Y], point[Z], point[DOPPLER], scene, settings)
        cues.forget(tracks, slot)
        for index in range(len(points)):
            near = squared_distance(track, points[index, X], points[index, Y]) < settings.gate**2
            if near and abs(points[index, Z] - track.z) < settings.body_height_m:
                work[index].distance = 0.0
                if work[index].owner < 0:
                    serials[index] = track.serial


@helper
def _free_slot(tracks: Array, score: float) -> int:
    """A free slot, or else that of the faintest tentative track, if a seed with this score outshines it."""
    faintest, least = -1, 0.1 * score
    for slot in range(MAX_TRACKS):
        track = tracks[slot]
        if not track.serial:
            return slot
        if not track.person and track.silence > 0 and track.strength < least:
            faintest, least = slot, track.strength
    return faintest
