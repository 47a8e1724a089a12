"""Confirming, merging and ending tracks, and finding again someone who was lost."""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import PAUSE_S, Array
from mmhar.tracking import existence, kalman
from mmhar.tracking.kalman import FALL_M, apart_m, squared_distance
from mmhar.tracking.records import ENDED, ENTERED, MAX_PEOPLE
from mmhar.tracking.room import walks

_SPLIT_M, _SPLIT_S = 1.2, 3.0
_PASSING_MPS = 0.7
_HANDOVER_S, _LONGEST_SEARCH_S, _LONG_SILENCE_S = 1.0, 3.0, (3.0, 8.0)


@helper
def review(
    tracks: Array, slot: int, live: Array, gap: float, plan: Array, changes: Array, scene: Any, settings: Any
) -> None:
    """Decide what becomes of a track after a frame."""
    track = tracks[slot]
    covered = _is_covered(tracks, slot, live, settings)
    if not track.person:
        patience_s = min(2.5 * scene.period + 0.25 * track.hits + 0.1, PAUSE_S)
        if covered or track.silence >= patience_s:
            track.serial = 0
        elif track.hit.mass > 0 and track.log_odds > min(settings.resume_at, 0.0):
            _admit(tracks, slot, live, changes, scene, settings)
        return
    if track.hit.mass > 0:
        is_split = _is_split(tracks, slot, live, scene)
        track.departure = existence.departure(track, is_split, plan, scene, settings)
    existence.learn_visibility(track, scene)
    track.merging_s = track.merging_s + min(gap, 0.5) if covered else 0.0
    if track.merging_s > settings.merge_s or existence.log_odds_now(track, scene, settings) < settings.end_at:
        if track.silence > 1.0 and track.log_odds > settings.doubt_at:
            walks.note_exit(plan, track)
        _log(changes, ENDED, track, scene, settings)
        track.serial = 0


@helper
def _is_split(tracks: Array, slot: int, live: Array, scene: Any) -> bool:
    """Whether a younger person has only just appeared beside this one, and so may be the same."""
    track = tracks[slot]
    since = max(track.born + 1, scene.time - _SPLIT_S)
    for other_slot in live:
        other = tracks[other_slot]
        is_new = other.serial > 0 and other.person > 0 and other.born > since
        if is_new and math.hypot(other.born_x - track.x, other.born_y - track.y) < _SPLIT_M:
            return True
    return False


@helper
def _is_covered(tracks: Array, slot: int, live: Array, settings: Any) -> bool:
    """Whether a track that outranks this one is on the same body."""
    track = tracks[slot]
    for other_slot in live:
        other = tracks[other_slot]
        if other_slot == slot or not other.serial or abs(other.z - track.z) > settings.body_height_m:
            continue
        if squared_distance(other, track.x, track.y) < settings.merge_gate**2:
            passing = (track.vx - other.vx) ** 2 + (track.vy - other.vy) ** 2 > _PASSING_MPS**2
            if not (passing and track.person) and _rank(other) > _rank(track):
                return True
    return False


@helper
def _rank(track: Any) -> tuple[bool, float, int]:
    return track.person > 0, min(track.seen_s, 10.0) * math.sqrt(track.strength + 1e-3), -track.serial


@helper
def _admit(tracks: Array, slot: int, live: Array, changes: Array, scene: Any, settings: Any) -> None:
    """Take a likely track for the nearest person who was lost, or else, if it is sure, for a newcomer."""
    track = tracks[slot]
    lost, least, people = -1, 1.0, 0
    for other_slot in live:
        other = tracks[other_slot]
        if other.serial and other.person:
            people += 1
            if track.log_odds > settings.resume_at and _is_lost(other, track, settings):
                stretch = _stretch(other, track, settings)
                if stretch < least:
                    lost, least = other_slot, stretch
    needed = settings.confirm_at / (1 + track.seen_s / settings.confirm_halving_s)
    if lost >= 0:
        person = tracks[lost]
        person.strayed_m = max(person.strayed_m, apart_m(person, track))
        person.departure, person.verdict = 0.0, track.verdict
        person.movement += track.movement
        kalman.take_over(person, track)
        kalman.aim(person, scene, settings)
        track.serial = 0
    elif track.log_odds > needed and people < MAX_PEOPLE:
        scene.people += 1
        track.person, track.born = scene.people, max(track.born, scene.time - existence.LOOK_BACK_S)
        _log(changes, ENTERED, track, scene, settings)


@helper
def _is_lost(person: Any, track: Any, settings: Any) -> bool:
    """Whether a person's own track has faded beside a new one, or has come to look like nobody."""
    faded = person.strength < settings.lost_share * track.strength * person.haste**2
    return faded or person.verdict < settings.end_at / 2


@helper
def _stretch(person: Any, track: Any, settings: Any) -> float:
    """The way from a silent person to a new track, as a share of how far they can have gone unseen."""
    moving = max(person.departure, existence.stride_share(person.came_m) * (person.dropped_m < FALL_M))
    onward_m = settings.mover_reach_m + settings.reach_mps * min(person.absence, _LONGEST_SEARCH_S)
    reach = settings.reach_m + moving * person.haste * onward_m + person.paused_s
    reach += settings.handover_m * math.exp(-max(track.born - person.seen, 0.0) / _HANDOVER_S)
    reach += settings.settled_reach_m * existence.ramp(person.absence, *_LONG_SILENCE_S)
    # It is where the track began that counts: whoever walked up to someone lying there is not them.
    way = math.hypot(person.x - track.born_x, person.y - track.born_y)
    return min(way, apart_m(person, track) + track.strayed_m * (1 - moving)) / reach


@helper
def _log(changes: Array, kind: int, track: Any, scene: Any, settings: Any) -> None:
    change, now = changes[scene.changes], scene.time
    scene.changes += 1
    change.kind, change.serial, change.person = kind, track.serial, track.person
    change.time, change.born, change.seen, change.movement = now, track.born, track.seen, track.movement
    change.x, change.y, change.z = track.x, track.y, track.z
    change.stayed = (1 - track.departure) / (1 + existence.doubt(track, scene, settings))
