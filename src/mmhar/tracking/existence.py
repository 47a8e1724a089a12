"""The one probability that each track is a person who is there, and what follows from it.

Points bring the judge's verdicts, which are averaged into the track's log odds. Silence lowers the odds: at
once for someone who was walking out, and very slowly for someone who had settled in plain view.
"""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import PAUSE_S, Array
from mmhar.tracking import cues, kalman
from mmhar.tracking.kalman import FALL_M, ROOTED_M, STRIDE_M, WALKING_MPS, pace, squared_distance
from mmhar.tracking.records import ENDED, ENTERED, MAX_PEOPLE
from mmhar.tracking.room import walks

LOOK_BACK_S = 10.0  # A person's stay starts at most this long before they are confirmed.

_SUREST = 9.0  # No verdict counts for more than these log odds.
_FAR_M = (5.3, 6.5)  # Between these ranges, radars for rooms lose sight of people.
_SPLIT_M, _SPLIT_S = 1.2, 3.0
_MOST_DOUBT = 3.0
_PASSING_MPS = 0.7
_HANDOVER_S, _SETTLED_S = 1.0, (3.0, 8.0)
_LONGEST_SEARCH_S = 3.0
_VISIBILITY_MEMORY_S = 120.0


@helper
def is_due(track: Any, scene: Any) -> bool:
    """Whether to ask for a verdict now. Those on a track that has long been known change slowly."""
    wait_s = min(0.08 + 0.15 * track.seen_s, 0.45)
    return track.hit.mass > 0 and track.hits > 1 and scene.time - track.judged > wait_s - 0.02


@helper
def heed(track: Any, verdict: float, scene: Any, settings: Any) -> None:
    """Average a verdict into a track's log odds, by the support that it had since the last."""
    verdict = min(max(verdict, -_SUREST), _SUREST)
    if track.strayed_m < ROOTED_M:
        verdict -= min(track.seen_s / settings.rooted_s, settings.most_rooted)
        verdict -= settings.nuisance_cost * track.hit.nuisance / (track.hit.nuisance + track.hit.mass)
    memory_s = settings.judging_s + settings.judging_growth * track.support_s * (
        1.0 if track.person else 0.25
    )
    gain = 1 - math.exp(-track.unjudged_s / min(memory_s, settings.longest_judging_s))
    track.log_odds += gain * (verdict - track.log_odds)
    track.verdict, track.unjudged_s, track.judged = verdict, 0.0, scene.time


@helper
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@helper
def _departure(track: Any, is_split: bool, plan: Array, scene: Any, settings: Any) -> float:
    """The chance that a person has walked off, if these points turn out to be their last."""
    walking = _ramp(pace(track), 0.5 * WALKING_MPS, 2 * WALKING_MPS) * _ramp(
        track.came_m, 0.3, 1.5 * STRIDE_M
    )
    edge = _ramp(walks.off_axis(track, scene), settings.edge_rad - 0.15, settings.edge_rad + 0.15)
    edge = max(edge, _ramp(track.slant_m, *_FAR_M))
    log_odds = settings.departure_base + settings.departure_pace * walking
    log_odds += settings.departure_walked * _ramp(track.walked_m, 0.3, 1.5 * STRIDE_M)
    log_odds += settings.departure_edge * edge + settings.departure_door * walks.door(plan, track)
    log_odds += settings.departure_split * is_split
    log_odds -= settings.departure_drop * _ramp(track.dropped_m, 0.1, FALL_M + 0.1)
    return 1 / (1 + math.exp(-log_odds))


@helper
def _doubt(track: Any, scene: Any, settings: Any) -> float:
    """The odds that a track which falls silent was never a person: what is not one does so readily."""
    glimpsed = math.exp(-min(track.seen_s, track.seen - track.born) / settings.glimpse_s)
    solo = cues.dominance(track) * min(3 * track.most_strength / scene.density, 1.0)
    needed = (
        settings.doubt_at + settings.brief_doubt * glimpsed - settings.solo_credit * solo * (1 - glimpsed**3)
    )
    return min(math.exp(settings.doubt_power * (needed - track.log_odds)), _MOST_DOUBT)


@helper
def existence(track: Any, scene: Any, settings: Any) -> float:
    """The log odds that a track is a person who is there now."""
    if track.silence == 0:
        return track.log_odds
    setting_in = 1 - math.exp(-track.absence / settings.leaving_s)
    gone = track.departure * setting_in
    doubt = setting_in * _doubt(track, scene, settings)
    power = settings.silence_power + settings.visible_power * scene.visibility
    silent = (1 + track.absence / settings.silence_s) ** -power
    return math.log(
        (1 - gone) * silent / (gone + doubt + (1 - setting_in) * math.exp(-track.log_odds)) + 1e-300
    )


@helper
def review(
    tracks: Array, slot: int, live: Array, gap: float, plan: Array, changes: Array, scene: Any, settings: Any
) -> None:
    """Confirm, merge or end a track, or find in it someone who was lost."""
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
        track.departure = _departure(track, _is_split(tracks, slot, live, scene), plan, scene, settings)
    if track.came_m < STRIDE_M:
        seen = 1.0 if track.silence < 1.0 else 0.0
        scene.visibility += scene.period / _VISIBILITY_MEMORY_S * (seen - scene.visibility)
    track.merging_s = track.merging_s + min(gap, 0.5) if covered else 0.0
    if track.merging_s > settings.merge_s or existence(track, scene, settings) < settings.end_at:
        if track.silence > 1.0 and track.log_odds > settings.doubt_at:
            walks.note_exit(plan, track)
        _log(changes, ENDED, track, scene, settings)
        track.serial = 0


@helper
def _is_split(tracks: Array, slot: int, live: Array, scene: Any) -> bool:
    """Whether a younger person has only just appeared beside this one, and so may be the same."""
    track = tracks[slot]
    for other_slot in live:
        other = tracks[other_slot]
        is_new = (
            other.serial > 0 and other.person > 0 and other.born > max(track.born + 1, scene.time - _SPLIT_S)
        )
        if is_new and math.hypot(other.born_x - track.x, other.born_y - track.y) < _SPLIT_M:
            return True
    return False


@helper
def _is_lost(person: Any, track: Any, settings: Any) -> bool:
    faded = person.strength < settings.lost_share * track.strength * person.haste**2
    return faded or person.verdict < settings.end_at / 2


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
                stretch = _stretch(other, track, scene, settings)
                if stretch < least:
                    lost, least = other_slot, stretch
    if lost >= 0:
        person = tracks[lost]
        person.departure = 0.0
        person.strayed_m = max(person.strayed_m, kalman.apart_m(person, track))
        person.movement, person.verdict = person.movement + track.movement, track.verdict
        kalman.take_over(person, track)
        kalman.aim(person, scene, settings)
        track.serial = 0
    elif (
        track.log_odds * (1 + track.seen_s / settings.confirm_halving_s) > settings.confirm_at
        and people < MAX_PEOPLE
    ):
        scene.people += 1
        track.person, track.born = scene.people, max(track.born, scene.time - LOOK_BACK_S)
        _log(changes, ENTERED, track, scene, settings)


@helper
def _stretch(person: Any, track: Any, scene: Any, settings: Any) -> float:
    """The way from a silent person to a new track, as a share of how far they can have gone unseen."""
    moving = max(person.departure, _ramp(person.came_m, 0.3, 1.5 * STRIDE_M) * (person.dropped_m < FALL_M))
    unseen_s = min(person.absence, _LONGEST_SEARCH_S)
    reach = settings.reach_m + moving * person.haste * (
        settings.mover_reach_m + settings.reach_mps * unseen_s
    )
    reach += settings.handover_m * math.exp(-max(track.born - person.seen, 0.0) / _HANDOVER_S)
    reach += settings.settled_reach_m * _ramp(person.absence, *_SETTLED_S)
    # Whoever walked up to someone who was lying there is not them.
    way = math.sqrt((person.x - track.born_x) ** 2 + (person.y - track.born_y) ** 2)
    return min(way, kalman.apart_m(person, track) + track.strayed_m * (1 - moving)) / (
        reach + person.paused_s
    )


@helper
def _log(changes: Array, kind: int, track: Any, scene: Any, settings: Any) -> None:
    change, now = changes[scene.changes], scene.time
    scene.changes += 1
    change.kind, change.serial, change.person = kind, track.serial, track.person
    change.time, change.born, change.seen, change.movement = now, track.born, track.seen, track.movement
    change.x, change.y, change.z = track.x, track.y, track.z
    change.stayed = (1 - track.departure) / (1 + _doubt(track, scene, settings))
