"""The one probability that each track is a person who is there.

Points bring the judge's verdicts, which are averaged into the track's log odds. Silence lowers the odds: at
once for someone who was walking out, and very slowly for someone who had settled in plain view.
"""

import math
from typing import Any

from mmhar.kernels import helper
from mmhar.recording import Array
from mmhar.tracking import cues
from mmhar.tracking.kalman import FALL_M, ROOTED_M, STRIDE_M, WALKING_MPS, pace
from mmhar.tracking.room import walks

LOOK_BACK_S = 10.0  # A person's stay starts at most this long before they are confirmed.

_SUREST = 9.0  # No verdict counts for more than these log odds.
_TENTATIVE_MEMORY = 0.25  # Of a person's.
_FAR_M = (5.3, 6.5)  # Between these ranges, radars for rooms lose sight of people.
_EDGE_WIDTH_RAD = 0.15
_SETTLING_S = (4.0, 12.0)
_MOST_DOUBT = 3.0
_VISIBILITY_MEMORY_S = 120.0


@helper
def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, rising to 1 at `high`."""
    return min(max((value - low) / (high - low), 0.0), 1.0)


@helper
def stride_share(distance_m: float) -> float:
    """How surely someone who has covered this distance was walking."""
    return ramp(distance_m, 0.5 * STRIDE_M, 1.5 * STRIDE_M)


@helper
def is_due(track: Any, scene: Any) -> bool:
    """Whether to ask for a verdict now. Those on a track that has long been known change slowly."""
    wait_s = min(0.06 + 0.15 * track.seen_s, 0.43)
    return track.hit.mass > 0 and track.hits > 1 and scene.time - track.judged > wait_s


@helper
def heed(track: Any, verdict: float, scene: Any, settings: Any) -> None:
    """Average a verdict into a track's log odds, by the support that it had since the last."""
    verdict = min(max(verdict, -_SUREST), _SUREST)
    if track.strayed_m < ROOTED_M:
        verdict -= min(track.seen_s / settings.rooted_s, settings.most_rooted)
        verdict -= settings.nuisance_cost * track.hit.nuisance / (track.hit.nuisance + track.hit.mass)
    growth = settings.judging_growth * (1.0 if track.person else _TENTATIVE_MEMORY)
    memory_s = min(settings.judging_s + growth * track.support_s, settings.longest_judging_s)
    track.log_odds += (1 - math.exp(-track.unjudged_s / memory_s)) * (verdict - track.log_odds)
    track.verdict, track.unjudged_s, track.judged = verdict, 0.0, scene.time


@helper
def departure(track: Any, is_split: bool, plan: Array, scene: Any, settings: Any) -> float:
    """The chance that a person has walked off, if these points turn out to be their last."""
    walking = ramp(pace(track), 0.5 * WALKING_MPS, 2 * WALKING_MPS) * stride_share(track.came_m)
    aside = ramp(walks.off_axis(track, scene) - settings.edge_rad, -_EDGE_WIDTH_RAD, _EDGE_WIDTH_RAD)
    log_odds = settings.departure_base + settings.departure_pace * walking
    log_odds += settings.departure_walked * stride_share(track.walked_m)
    log_odds += settings.departure_edge * max(aside, ramp(track.slant_m, *_FAR_M))
    log_odds += settings.departure_door * walks.door(plan, track)
    log_odds += settings.departure_split * is_split
    log_odds -= settings.departure_drop * ramp(track.dropped_m, 0.1, FALL_M + 0.1)
    log_odds -= settings.departure_settled * ramp(scene.time - track.moved, *_SETTLING_S)
    return 1 / (1 + math.exp(-log_odds))


@helper
def doubt(track: Any, scene: Any, settings: Any) -> float:
    """The odds that a track which falls silent was never a person: what is not one does so readily."""
    glimpsed = math.exp(-min(track.seen_s, track.seen - track.born) / settings.glimpse_s)
    solo = cues.dominance(track) * min(3 * track.most_strength / scene.density, 1.0) * (1 - glimpsed**3)
    needed = settings.doubt_at + settings.brief_doubt * glimpsed - settings.solo_credit * solo
    return min(math.exp(settings.doubt_power * (needed - track.log_odds)), _MOST_DOUBT)


@helper
def log_odds_now(track: Any, scene: Any, settings: Any) -> float:
    """The log odds that a track is a person who is there now."""
    if track.silence == 0:
        return track.log_odds
    setting_in = 1 - math.exp(-track.absence / settings.leaving_s)
    gone = track.departure * setting_in
    never = setting_in * doubt(track, scene, settings) + (1 - setting_in) * math.exp(-track.log_odds)
    power = settings.silence_power + settings.visible_power * scene.visibility
    silent = (1 + track.absence / settings.silence_s) ** -power
    return math.log((1 - gone) * silent / (gone + never) + 1e-300)


@helper
def learn_visibility(person: Any, scene: Any) -> None:
    """Note whether someone who keeps still is giving points."""
    if person.came_m < STRIDE_M:
        seen = 1.0 if person.silence < 1.0 else 0.0
        scene.visibility += scene.period / _VISIBILITY_MEMORY_S * (seen - scene.visibility)
