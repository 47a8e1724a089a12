"""What the judge is told of a track: its habits, and how it stands to the tracks that could be its source.

Both are averaged over the last second and over the track's whole life. An image moves when its source does,
lies behind it and is never seen alone; a limb shares its source's cluster; a fan never goes anywhere.
"""

import math
from typing import Any

import numpy as np

from mmhar.kernels import helper
from mmhar.recording import Array
from mmhar.tracking.kalman import apart_m, radial_speed
from mmhar.tracking.records import HABITS, LIFELONG, MAX_TRACKS, RECENT, RELATIONS
from mmhar.tracking.room.walks import off_axis

SOURCES = 5  # The likeliest sources are enough.
_TRAITS, _CONTRASTS = 17, 22
OWN_CUES, SOURCE_CUES = _TRAITS + 2 * HABITS, _CONTRASTS + 2 * RELATIONS
# One track at one moment.
CASE = np.dtype(
    [
        *((name, "f8") for name in ("time", "x", "y", "z", "seen_s", "support_s")),
        # Its strength, and that against the strongest lately; its share of all points; the share of its own
        # that are not background.
        *((name, "f8") for name in ("strength", "relative_strength", "dominance", "foreground")),
        *((name, "i8") for name in ("serial", "person", "source_count")),
        ("own", "f4", OWN_CUES),
        ("sources", "f4", (SOURCES, SOURCE_CUES)),
    ]
)

_MEMORY_S = (1.0, 30.0)
# The habits and relations that are looked up by name.
_LOG_MASS, _SPEED, _DOPPLER, _SHARE_OF_ALL, _FOREGROUND = range(5)
_SHARE, _ALONE = range(2)


@helper
def forget(tracks: Array, slot: int) -> None:
    """Clear what was known of the last track in `slot`. So far, everyone else was seen without this one."""
    for span in (RECENT, LIFELONG):
        for habit in range(HABITS):
            tracks[slot].habits[span, habit] = 0.0
        for other in range(MAX_TRACKS):
            if tracks[other].serial:
                for relation in range(RELATIONS):
                    tracks[slot].relations[other, span, relation] = 0.0
                    tracks[other].relations[slot, span, relation] = relation <= _ALONE


@helper
def dominance(track: Any) -> float:
    """A track's share of all tracked points over its life. What is seen alone is nobody's image."""
    return track.habits[LIFELONG, _SHARE_OF_ALL]


@helper
def observe(tracks: Array, slot: int, live: Array, scene: Any) -> None:
    """Add a frame in which a track was seen to its habits and relations."""
    track = tracks[slot]
    recent = min(scene.period / min(track.seen_s, _MEMORY_S[RECENT]), 1.0)
    lifelong = min(scene.period / min(track.seen_s, _MEMORY_S[LIFELONG]), 1.0)
    _average(track.habits, _habits(track, scene), recent, lifelong)
    for other in live:
        if other != slot and tracks[other].hits:
            _average(track.relations[other], _relations(track, tracks[other], other), recent, lifelong)


@helper(fastmath=True)
def _average(means: Array, values: tuple[float, ...], recent: float, lifelong: float) -> None:
    for index in range(len(values)):
        means[RECENT, index] += recent * (values[index] - means[RECENT, index])
        means[LIFELONG, index] += lifelong * (values[index] - means[LIFELONG, index])


@helper(fastmath=True)
def _habits(track: Any, scene: Any) -> tuple[float, ...]:
    hit = track.hit
    doppler, log_mass = hit.doppler / hit.mass, math.log(hit.mass + 0.1)
    before = track.habits[RECENT]
    settled = track.hits > 1
    return (
        log_mass,
        math.sqrt(math.sqrt(hit.doppler_squared / hit.mass)),
        _squashed(doppler),
        hit.mass / scene.mass,
        hit.mass / hit.count,  # How little of it is background.
        hit.still / hit.mass,
        hit.stray / hit.mass,
        hit.repeated / hit.mass,
        _squashed(2 * _spread(hit.doppler, hit.doppler_squared, hit.mass)),
        _spread(hit.along, hit.along_squared, hit.mass),
        _spread(hit.across, hit.across_squared, hit.mass),
        math.sqrt(hit.up_squared / hit.mass),
        _squashed(abs(doppler - track.doppler) + abs(_squashed(doppler) - before[_DOPPLER]) * settled),
        _likeness(doppler, radial_speed(track)),  # Whether it goes where its Doppler says.
        abs(log_mass - before[_LOG_MASS]) * settled,
        # People change what they do; a machine does not.
        abs(before[_LOG_MASS] - track.habits[LIFELONG, _LOG_MASS]),
        abs(before[_SPEED] - track.habits[LIFELONG, _SPEED]),
        min(abs(track.z - track.trail_z), 0.6),
    )


@helper(fastmath=True)
def _relations(track: Any, other: Any, other_slot: int) -> tuple[float, ...]:
    mass, other_mass = track.hit.mass, other.hit.mass
    both = 1.0 if other_mass > 0 else 0.0
    swell = (mass - track.strength) / (mass + track.strength)
    other_swell = (other_mass - other.strength) / (other_mass + other.strength + 1e-9)
    return (
        mass / (mass + other_mass),
        mass / (mass + 8 * max(other_mass, other.strength)),  # Near 1 only when it is seen alone.
        both * _likeness(track.doppler, other.doppler),
        both * _squashed(2 * (abs(track.doppler) - abs(other.doppler))),
        both * min(max((other.slant_m - track.slant_m) / 0.4, -1.0), 1.0),
        both / (1 + apart_m(track, other) ** 2),
        float(track.hit.touching >> other_slot & 1),
        swell * other_swell,
    )


@helper
def describe(tracks: Array, slot: int, live: Array, scene: Any, case: Any) -> None:
    """Fill `case` with all that the judge is told of a track."""
    track = tracks[slot]
    case.time, case.x, case.y, case.z, case.serial = scene.time, track.x, track.y, track.z, track.serial
    case.person, case.seen_s, case.support_s = track.person, track.seen_s, track.unjudged_s
    case.strength, case.relative_strength = track.strength, track.strength / (scene.density + 1e-9)
    case.dominance, case.foreground = dominance(track), track.habits[LIFELONG, _FOREGROUND]
    _fill(case.own, _traits(track, scene), track.habits)
    taken = case.source_count = 0
    while case.source_count < SOURCES:
        source, best = -1, 0.0
        for other_slot in live:
            other = tracks[other_slot]
            if other_slot != slot and other.serial and other.hits and not taken >> other_slot & 1:
                score = (other.strength + 0.2 * (other.person > 0) - 0.03) / (0.5 + apart_m(track, other))
                if score > best:
                    source, best = other_slot, score
        if source < 0:
            return
        taken |= 1 << source
        contrasts = _contrasts(track, tracks[source], slot, scene)
        _fill(case.sources[case.source_count], contrasts, track.relations[source])
        case.source_count += 1


@helper
def _fill(cues: Array, values: tuple[float, ...], means: Array) -> None:
    for index in range(len(values)):
        cues[index] = values[index]
    for span in range(2):
        for index in range(means.shape[1]):
            cues[len(values) + span * means.shape[1] + index] = means[span, index]


@helper(fastmath=True)
def _traits(track: Any, scene: Any) -> tuple[float, ...]:
    return (
        math.log(track.strength + 0.02),
        math.sqrt(track.strength / (scene.density + 1e-9)),
        math.log(min(track.seen_s, 50.0)),
        1 / track.hits,
        math.sqrt(track.most_strength / (scene.density + 1e-9)),
        _squashed(track.walked_m),
        min(track.seen_s / (min(scene.time - track.born, 3 * track.seen_s + 10) + 1e-9), 1.0),
        _squashed(math.sqrt(track.vx**2 + track.vy**2)),
        _squashed(track.came_m),
        _squashed(track.strayed_m),
        _squashed(track.top_z - track.z),
        _squashed(abs(track.z - scene.usual_z)),
        min(track.flat_m, 8.0),
        off_axis(track, scene),
        float(scene.has_doppler),
        math.log(scene.period),
        _squashed(track.absence),
    )


@helper(fastmath=True)
def _contrasts(track: Any, other: Any, slot: int, scene: Any) -> tuple[float, ...]:
    own, theirs, seen_from_it = track.habits, other.habits, other.relations[slot]
    return (
        _squashed(track.slant_m - other.slant_m),
        _squashed(track.flat_m - other.flat_m),
        _squashed(apart_m(track, other)),
        min(apart_m(track, other), 1.2),
        _squashed(abs(other.x * track.uy - other.y * track.ux)),  # How far off the same line of sight.
        _squashed(abs(track.z - other.z)),
        _squashed(track.top_z - other.top_z),
        track.strength / (track.strength + other.strength + 1e-9),
        track.seen_s / (track.seen_s + other.seen_s),
        _squashed(own[LIFELONG, _LOG_MASS] - theirs[LIFELONG, _LOG_MASS]),
        own[RECENT, _SPEED] - theirs[RECENT, _SPEED],
        _squashed(math.sqrt((track.vx - other.vx) ** 2 + (track.vy - other.vy) ** 2)),
        seen_from_it[RECENT, _SHARE],
        seen_from_it[LIFELONG, _SHARE],
        theirs[LIFELONG, _SHARE_OF_ALL],
        math.log(other.strength + 0.02),
        _squashed(other.came_m),
        min(math.sqrt((track.born_x - other.born_x) ** 2 + (track.born_y - other.born_y) ** 2), 2.0),
        track.most_strength / (track.most_strength + other.most_strength + 1e-9),
        _squashed(other.silence),
        min(other.flat_m, 8.0),
        _squashed(0.5 * other.log_odds),
    )


@helper(fastmath=True)
def _squashed(value: float) -> float:
    return value / (1 + 0.5 * abs(value))


@helper(fastmath=True)
def _spread(total: float, squares: float, mass: float) -> float:
    return math.sqrt(max(squares / mass - (total / mass) ** 2, 0.0))


@helper(fastmath=True)
def _likeness(speed: float, other_speed: float) -> float:
    """1 for equal speeds, -1 for opposite ones, and 0 where either is too slow to tell."""
    return 2 * speed * other_speed / (speed**2 + other_speed**2 + 0.02)
