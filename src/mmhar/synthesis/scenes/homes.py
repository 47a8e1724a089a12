"""Life in a room with walls, doors, seats and a bed."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.synthesis.bodies.moves import FALLS, MOVES
from mmhar.synthesis.bodies.postures import hold, hold_until
from mmhar.synthesis.mocap.library import Motions
from mmhar.synthesis.radar.observation import observe
from mmhar.synthesis.radar.settings import DEFAULT_RADAR, Radar
from mmhar.synthesis.scene import MAX_DURATION_S, Scene
from mmhar.synthesis.scenes import staging
from mmhar.synthesis.scenes.floor_plan import FloorPlan
from mmhar.synthesis.scenes.household import SITUATIONS, Household

# Those after which nobody is on the floor.
SAFE_MOVES = tuple(name for name in MOVES if name not in (*FALLS, "sink", "sink_from_chair", "lie_down"))
EPISODES = (*MOVES, "fall", *SITUATIONS, "leave")
AFTERMATHS = {"still": 0.55, "struggle": 0.25, "get_up": 0.2}
_ALREADY_THERE_SHARE = 0.55
_MOST_VISITS = 120  # Each has a path as long as the scene.


def simulate_home(
    duration_s: float,
    rng: Generator,
    radar: Radar = DEFAULT_RADAR,
    people: int = 1,
    moves: Collection[str] = tuple(MOVES),
    stay_s: float | None = None,
    motions: Motions | None = None,
) -> Scene:
    """Up to `people` at once, or none, who do any of `moves` and come and go by the doors.

    A visit lasts about `stay_s`, by default the scene's duration. Whoever comes back is a new person.
    """
    staging.check_size(duration_s, people or 1, staging.SHORTEST_LONG_SCENE_S)
    staging.check_names(moves, MOVES)
    shortest_s = max(1.0, duration_s / _MOST_VISITS)
    if stay_s is not None and not stay_s >= shortest_s:
        raise InputError(f"a stay must last at least {shortest_s:g} s in a scene this long, not {stay_s:g}")
    home = Household(FloorPlan.draw(radar, rng), rng, moves, motions)
    _live(home, people, duration_s, stay_s or duration_s)
    return _observed(home, duration_s, radar)


def simulate_episode(
    name: str,
    rng: Generator,
    radar: Radar = DEFAULT_RADAR,
    before_s: float = 3.0,
    after_s: float = 5.0,
    others: int = 0,
    aftermath: str | None = None,
    motions: Motions | None = None,
) -> Scene:
    """One of EPISODES, after at least `before_s` of everyday life, and followed by `after_s`.

    `fall` is any of FALLS. With a posture or `in_bed`, the person is so from first to last. Whoever ends on
    the floor goes on with one of AFTERMATHS, drawn if not named. `others` go about SAFE_MOVES meanwhile.
    """
    staging.check_names([name], EPISODES)
    staging.check_names([aftermath] if aftermath else [], AFTERMATHS)
    staging.check_people(1 + others)
    if not (before_s >= 0 and after_s >= 0 and before_s + after_s <= MAX_DURATION_S):
        raise InputError(f"the time before and after must be from 0 to {MAX_DURATION_S:g} s in all")
    name = str(rng.choice(list(FALLS))) if name == "fall" else name
    home = Household(FloorPlan.draw(radar, rng), rng, SAFE_MOVES, motions)
    while not home.cast:
        home.add(0.0, _first_seen(name, before_s, rng))
        if not home.cast:
            home.plan = FloorPlan.draw(radar, rng)
    if name in SITUATIONS:
        duration_s = max(before_s + after_s, 1.0)
    else:
        _act(home, name, before_s)
        duration_s = home.cast[0].end_s + after_s
        if home.cast[0].situation == "lying":
            _follow_up(home, aftermath or _draw(AFTERMATHS, rng), duration_s)
    if not home.cast[0].has_left:
        hold_until(home.cast[0], duration_s)
    _live(home, others, duration_s, 2 * duration_s)
    return _observed(home, duration_s, radar)


def _draw(chances: dict[str, float], rng: Generator) -> str:
    return str(rng.choice(list(chances), p=list(chances.values())))


def _first_seen(name: str, before_s: float, rng: Generator) -> str | None:
    """The situation that an episode opens in; None to walk in."""
    if name in SITUATIONS:
        return name
    if before_s > 4 and rng.random() > _ALREADY_THERE_SHARE:
        return None
    return "standing" if before_s > 10 or name == "leave" else MOVES[name].starts_from


def _act(home: Household, name: str, before_s: float) -> None:
    while home.cast[0].end_s < before_s - 8:
        home.carry_on(0, rest_s=3.0)
    if name == "leave":
        hold_until(home.cast[0], before_s)
        for _ in range(20):
            if not home.cast[0].has_left:
                home.leave(0)
        return
    home.get_into(0, MOVES[name].starts_from)
    if home.cast[0].situation == "standing" and home.cast[0].end_s < before_s - 4:
        home.insist(0, "walk")
    hold_until(home.cast[0], before_s)
    home.insist(0, name)


def _follow_up(home: Household, aftermath: str, end_s: float) -> None:
    while aftermath != "still" and home.cast[0].end_s < end_s and home.cast[0].situation == "lying":
        hold(home.cast[0], home.rng.uniform(0.5, 4))
        home.insist(0, aftermath)


def _live(home: Household, people: int, duration_s: float, stay_s: float) -> None:
    """Plan `people` more lives to the end. Whoever's plan ends first plans on."""
    rng, rest_s = home.rng, float(np.clip(duration_s / 12, 3, 60))
    leaving_s: dict[int, float] = {}  # For each person in the room.
    arrivals_s: list[float] = []

    def admit(time_s: float, situation: str | None) -> None:
        index = home.add(time_s, situation)
        if index is None:
            arrivals_s.append(time_s + 1.0)
        else:
            leaving_s[index] = time_s + stay_s * rng.uniform(0.4, 1.4)

    for _ in range(people):
        if rng.random() < _ALREADY_THERE_SHARE:
            situation = _draw(SITUATIONS, rng)
            admit(
                0.0, "standing" if situation == "lying" and "lie_down" not in home.repertoire else situation
            )
        else:
            arrivals_s.append(rng.uniform(0, min(0.25 * duration_s, 20)))
    while True:
        arrival_s = min(arrivals_s, default=np.inf)
        end_s, index = min(((home.cast[index].end_s, index) for index in leaving_s), default=(np.inf, 0))
        if min(arrival_s, end_s) >= duration_s:
            return
        if arrival_s < end_s:
            arrivals_s.remove(arrival_s)
            admit(arrival_s, None)
        elif end_s < leaving_s[index]:
            home.carry_on(index, rest_s)
        else:
            home.leave(index)
            if home.cast[index].has_left:
                del leaving_s[index]
                arrivals_s.append(home.cast[index].end_s + stay_s * rng.uniform(0.2, 1))


def _observed(home: Household, duration_s: float, radar: Radar) -> Scene:
    scene = observe(home.cast, duration_s, radar, home.rng, home.plan.walls)
    return replace(scene, doors=np.array([[*door.place, 0.0] for door in home.plan.doors]))
