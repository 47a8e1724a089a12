"""Who is a person, and who has left.

A candidate becomes a person once it has gathered enough evidence: support that is not explained as a ghost
of another track. What is so explained counts against it, as doubt.
"""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import PAUSE_S, Array
from mmhar.tracking.motion import (
    PROVEN_S,
    STRIDE_M,
    apart_m,
    aside_m,
    is_travelling,
    is_walking,
    squared_distance,
    support_of,
)
from mmhar.tracking.records import ENDED, ENTERED, FALLEN, MAX_PEOPLE, SEATED

LOOK_BACK_S = 10.0  # A person's stay starts at most this long before they are confirmed.

# Entering.
BIRTH_S = 0.22  # The evidence that a candidate needs to become a person...
_DOUBT_COST = 1.7  # ...plus this multiple of its doubt.
_RESUME_S = 0.11  # What it needs to be taken for someone who was lost nearby.
_GOING_DOWN_M, _SHORTEST_FALL_S = 0.55, 0.55
_FALLER_S = 0.12  # What it needs, with its doubt, while it goes down.
_OUTSHONE, _LINGERING_S = 0.3, 5.0  # With under this share of a pair's points, after this long...
_LINGERER_S = 0.6  # ...it needs this much more.
_FEWEST_MOVERS = 2
_CANDIDATE_FADE_S = 3.3
_PERSON_FADE_S = 2.5
_CANDIDATE_SILENCE_S = 2.0

# Merging, and finding again.
_SAME_BODY = 1.4  # In a body's standard deviations.
_CROWDED_S = 0.65  # Two people on one body for this long are one.
_PASSING_M_S = 0.7
_BLIND_M = 0.6  # Passing this near, a person is lost among the antenna's echoes.
_LOST_REACH_M = 1.2

# Leaving.
_DOUBTFUL = 0.6  # With this multiple of their evidence in doubt, a person is not waited for...
_RETRACT = 0.82  # ...and with this, they were a ghost...
_BEYOND_DOUBT_S = 6.0  # ...unless they have this much credit.
_SOLID_S = 0.35  # With less credit they may never have been a person.
_SUSPECT = 0.1  # The share of doubt that matters in someone not yet well seen.
_SEAT_DROP_M = 0.2  # How far below their trail sitting down brings someone.
_EDGE_SLOPE = 1.2  # Past 50 degrees to the side, the radar's view fades.
_GHOST_HOLD_S = 5.0
_WALKER_HOLD_S = 15.0
_EDGE_HOLD_S = 120.0
_UNSURE_HOLD_S = 900.0
_STILL_HOLD_S = 12 * 3600.0


@helper
def judge(
    tracks: Array,
    slot: int,
    live: Array,
    trust: float,
    gap: float,
    clock: Any,
    changes: Array,
    logged: int,
) -> int:
    """Weigh a track's evidence, then merge, end or confirm it."""
    track = tracks[slot]
    on_top, outshone, people = False, False, 0
    lost, lost_distance = -1, math.inf
    track.shadowed = 0.0
    for other_slot in live:
        other = tracks[other_slot]
        if other_slot == slot or not other.serial:
            continue
        people += other.person > 0
        outshone |= other.person > 0 and track.lead[other_slot] < _OUTSHONE
        apart, aside = apart_m(track, other), aside_m(track, other)
        if other.person and aside < 0.5 and other.x**2 + other.y**2 < track.x**2 + track.y**2:
            track.shadowed = 1.0
        passing = (
            track.person > 0 and (track.vx - other.vx) ** 2 + (track.vy - other.vy) ** 2 > _PASSING_M_S**2
        )
        if not passing and squared_distance(other, track.x, track.y, track.z) < _SAME_BODY**2:
            on_top |= _rank(other, other_slot) > _rank(track, slot)
        if other.person and apart < min(_reach(other, track), lost_distance):
            lost, lost_distance = other_slot, apart

    support = support_of(track.mass, clock) * clock.period
    # A person's record fades only while they are seen, so that going still does not wear it away.
    fade = math.exp(-support / _PERSON_FADE_S if track.person else -gap / _CANDIDATE_FADE_S)
    track.evidence = track.evidence * fade + support * trust
    track.doubt = track.doubt * fade + support * (1 - trust)
    track.credit += support * trust
    track.crowded = track.crowded + min(gap, 0.5) if on_top else 0.0

    if not track.person:
        if on_top or track.silence > _CANDIDATE_SILENCE_S or track.roaming > 2 * PAUSE_S:
            track.serial = 0
        elif clock.movers and track.movers < _FEWEST_MOVERS:
            pass  # Furniture flickers as people pass, but it has no Doppler.
        elif lost >= 0 and track.evidence > _RESUME_S + _DOUBT_COST * track.doubt:
            _resume(tracks[lost], track)
        elif track.evidence > _needed_s(track, outshone) and people < MAX_PEOPLE:
            clock.people += 1
            track.person, track.born = clock.people, max(track.born, clock.time - LOOK_BACK_S)
            return _log(changes, logged, ENTERED, track, clock.time)
        return logged
    ghostly = (
        track.rest != FALLEN and track.credit < _BEYOND_DOUBT_S and track.doubt > _RETRACT * track.evidence
    )
    if ghostly or track.crowded > _CROWDED_S or track.silence > _patience_s(track):
        logged = _log(changes, logged, ENDED, track, clock.time)
        track.serial = 0
    return logged


@helper
def _rank(track: Any, slot: int) -> tuple[bool, bool, float, int]:
    """Of two tracks on one body, the higher lives on."""
    return track.person > 0, track.rest == FALLEN, track.credit, -slot


@helper
def _needed_s(candidate: Any, outshone: bool) -> float:
    """The evidence that makes a candidate a person."""
    # Less is asked of someone who is going down: a fall is brief, and costs the most to miss.
    if candidate.z < candidate.top_z - _GOING_DOWN_M and candidate.watched > _SHORTEST_FALL_S:
        return _FALLER_S + candidate.doubt
    # A wall's image of someone who exercises can look like a person now and then, if given long enough.
    lingering = outshone and candidate.watched > _LINGERING_S
    return BIRTH_S + _DOUBT_COST * candidate.doubt + _LINGERER_S * lingering


@helper
def _patience_s(track: Any) -> float:
    """How long a person is kept with no points."""
    if track.rest == FALLEN:
        return _STILL_HOLD_S
    if track.credit < _SOLID_S or track.doubt > _DOUBTFUL * track.evidence + _SOLID_S:
        return _GHOST_HOLD_S
    at_edge = abs(track.x) > _EDGE_SLOPE * track.y
    # Fading out of view can look like sitting down, but for the drop.
    if track.rest == SEATED and not (at_edge and _just_walked(track)):
        return _STILL_HOLD_S
    if is_travelling(track):
        return min(3 + 0.5 * track.credit, _WALKER_HOLD_S)
    if track.credit < PROVEN_S and track.doubt > _SUSPECT * track.credit:
        return _WALKER_HOLD_S
    # Whoever has only just walked up and is gone may have stopped, or gone through a door or out of view.
    if at_edge:
        return _WALKER_HOLD_S if _just_walked(track) else _EDGE_HOLD_S
    return _UNSURE_HOLD_S if _just_walked(track) else _STILL_HOLD_S


@helper
def _just_walked(track: Any) -> bool:
    return track.walked_m > STRIDE_M and track.dropped_m < _SEAT_DROP_M


@helper
def _reach(person: Any, candidate: Any) -> float:
    """How far from a person who was lost a candidate can be, and still be them."""
    if person.rest == FALLEN:  # Someone coming to help must not be taken for them.
        return 0.0
    if person.roaming > 1.0 and person.strength < 0.3 * candidate.strength:
        return person.roaming
    too_near = person.x**2 + person.y**2 < _BLIND_M**2
    if person.strength < 0.25 * candidate.strength and (too_near or _just_walked(person)):
        return _LOST_REACH_M + 1.2 * min(person.silence, 3.0) * is_walking(person)
    return 0.0


@helper
def _resume(person: Any, candidate: Any) -> None:
    person.x, person.y, person.z, person.top_z = candidate.x, candidate.y, candidate.z, candidate.z
    person.trail_x, person.trail_y, person.trail_z = candidate.trail_x, candidate.trail_y, candidate.trail_z
    person.vx, person.vy, person.doppler = candidate.vx, candidate.vy, candidate.doppler
    person.p_pp, person.p_pv, person.p_vv = candidate.p_pp, candidate.p_pv, candidate.p_vv
    person.strength, person.seen = candidate.strength, candidate.seen
    person.silence = person.roaming = 0.0
    candidate.serial = 0


@helper
def _log(changes: Array, logged: int, kind: int, track: Any, now: float) -> int:
    change = changes[logged]
    change.kind, change.serial, change.person = kind, track.serial, track.person
    change.time, change.born, change.seen, change.movement = now, track.born, track.seen, track.movement
    return logged + 1
